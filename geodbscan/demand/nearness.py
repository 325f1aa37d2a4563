"""Refuse a file of stands, districts, streets or the like that is for another place."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags
from geodbscan._core.sphere import Points
from geodbscan._core.units import distance_text
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError
from geodbscan.trips.positions.slips import near

#: At this distance, a file for a whole city still fits the trips of any one of its districts.
_NEAR_M = 50_000


class Nearness(NamedTuple):
    """What at least one trip must be, for a file to belong with the trips.

    Attributes
    ----------
    holds_for
        Says which of some points are so.
    words
        Completes "No trip is ...", as "in any district" does.
    """

    holds_for: Callable[[Points], Flags]
    words: str

    @classmethod
    def to_any(cls, places: Points, what: str) -> "Nearness":
        """Within 50 km of one of these places. `what` names one, as in "a stand"."""
        is_near = partial(near, KDTree(places.vectors()), within_m=_NEAR_M)
        return cls(is_near, f"within {distance_text(_NEAR_M)} of {what}")

    def require(self, demand: Demand, sample: Spots, file: str, flag: str) -> None:
        """Raise an InputError that names the file and its option, unless this holds for a trip.

        The `sample` of the demand nearly always settles it, so it is tried first.
        """
        holds_for_any = partial(_holds_for_any, self.holds_for)
        if holds_for_any(sample) or any(list(demand.each(holds_for_any, "Checking the files"))):
            return
        raise InputError(
            f"No trip is {self.words} in {file}, so the file for {flag} is for another place, has "
            "latitude and longitude swapped, or has the wrong coordinate system."
        )


def _holds_for_any(holds_for: Callable[[Points], Flags], spots: Spots) -> bool:
    return bool(holds_for(spots.points).any())
