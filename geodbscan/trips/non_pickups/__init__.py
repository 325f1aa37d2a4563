"""Notice rows that are no pickups: drop-offs, empty legs, cancellations, refunds and copies.

`non_pickup_columns` chooses the columns to look at. Rows that are surely no pickups are rejected
(`cancelled`, `empty_trips`, `refunds`). Where only the user can be sure, the input is refused with
the option that mends it (`row_labels`, `repeated_trips`, `copies`).
"""
