"""How fast empty cars go, and how long rides take, as the rides themselves show it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import distance_m
from geodbscan.fleet.rides import Rides

KMH_PER_M_S = 3.6
#: A ride that ends nearer than this to its start may be a round trip, and shows no speed.
_LEAST_RIDE_M = 200.0
#: An hour with fewer rides than this takes the speed of the whole day.
_LEAST_RIDES = 20
#: Where the rides do not show them: the time of a ride, and the speed along the straight line.
_ASSUMED_RIDE_S, ASSUMED_KMH = 900.0, 12.0


class Pace(NamedTuple):
    """The speeds and the ride time that a fleet is worked out with.

    Attributes
    ----------
    speeds_m_s, speeds_from
        Along the straight line, for each hour of the day, and a word for where they are from.
    measured_ride_s
        The mean time of a ride, if that is known.
    """

    speeds_m_s: Floats
    speeds_from: str
    measured_ride_s: float | None

    @property
    def ride_s(self) -> float:
        return self.measured_ride_s or _ASSUMED_RIDE_S


def learnt_speeds_m_s(rides: Rides) -> Floats | None:
    """The median straight-line speed of the rides of each hour, or None if no ride shows one."""
    rides = rides.take(rides.has_dropoff & ~np.isnan(rides.duration_s))
    length_m = distance_m(rides.pickups, rides.dropoffs)
    speeds = pd.Series(length_m / rides.duration_s, rides.hour)[length_m >= _LEAST_RIDE_M]
    if speeds.empty:
        return None
    by_hour = speeds.groupby(level=0).agg(["median", "size"]).query(f"size >= {_LEAST_RIDES}")
    return np.array(by_hour["median"].reindex(range(24), fill_value=speeds.median()), float)


def mean_ride_s(rides: Rides) -> float | None:
    """The mean of the known durations, to the second, or None if there are none."""
    known = ~np.isnan(rides.duration_s)
    if not known.any():
        return None
    # Whole seconds add up to the same in any order of rows.
    total_s = np.dot(np.rint(rides.duration_s[known]), rides.trips[known])
    return float(round(total_s / rides.trips[known].sum()))
