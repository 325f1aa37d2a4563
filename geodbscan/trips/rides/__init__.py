"""Where and when each ride ends, and its fare. Nothing here runs unless rides are wanted.

The steps are those of the pickups, and none of them changes a pickup:

1. `ride_choice` gives each table its `RideColumns`, with the help of `dropoff_columns` and
   `duration_columns`.
2. `ride_columns` reads each batch into `RawRides`. For GPS pings, `traces` fills those in.
3. `ride_cleaning` decides what only a whole table can show, and blanks each bad value.
"""
