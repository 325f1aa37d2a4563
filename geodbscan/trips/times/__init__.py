"""Find the columns of time, read them, and measure the time that the trips cover.

1. `time_columns` chooses a table's columns, with the help of `time_finding`.
2. `time_cells` reads each batch into `RawTimes`, which leave the order of day and month open.
3. `time_checks` decides that order, and whether the times can be used, from the whole table.
4. `time_covered` measures how many days' worth of trips there are.
"""
