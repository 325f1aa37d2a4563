"""What the user said about the columns of rides."""

from typing import NamedTuple

from geodbscan.inputs.columns import Column


class RideSettings(NamedTuple):
    """The options of the same names. With None, the columns' names decide.

    `duration` may end in a unit, as in "length=min".
    """

    dropoff_lat: Column | None = None
    dropoff_lon: Column | None = None
    dropoff_time: Column | None = None
    duration: Column | None = None
    fare: Column | None = None


#: The roles under which a table's record names these columns.
RIDE_ROLES = RideSettings._fields
