"""From tables to one clean table of trips, in which each bad row is marked with its reason.

`loading.load_trips` runs the steps:

1. `column_choice` makes a `ReadJob` for each table, which says what columns to read and how.
2. `parsing` turns each batch of rows into `RawRows`, and rejects the plainly faulty ones.
3. `cleaning` adds up the `evidence` of all the batches, decides what no single row can show, and
   makes the final `Rows`.
4. `counts` counts them.

Drop-offs, durations and fares go through the same steps when they are wanted. See `rides`.
"""
