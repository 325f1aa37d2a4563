"""The one interface through which siting and scoring measure a walk."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points


class Reach(NamedTuple):
    """The points within a limit of each of some consecutive sites, as sparse rows."""

    sites: slice
    first: Ints  # where each site's pairs start, and where the last one's end
    point: Ints
    walk_m: Floats


class Nearest(NamedTuple):
    station: Ints  # -1 where there is no way to any
    walk_m: Floats  # infinite there


class Catchments(Protocol):
    def reach(self, points: Points) -> Iterator[Reach]:
        """Every site and point within the limit of each other, in blocks of bounded size."""

    def most_pairs(self, points: Points) -> int:
        """How many pairs `reach` could give, without making them."""


class Walking(Protocol):
    @property
    def name(self) -> str:
        """ "straight line" or "street"."""

    @property
    def walk_m(self) -> float:
        """The longest walk that counts as served."""

    def covers(self, points: Points) -> Flags:
        """Where a walk can be measured from."""

    def stand(self, points: Points, limit_m: float = ...) -> tuple[Points, Flags]:
        """The nearest positions where a station can stand, and whether each has one near it."""

    def finder(self, stations: Points) -> Callable[[Points], Nearest]:
        """A function that finds each point's nearest station."""

    def catchments(self, sites: Points, limit_m: float) -> Catchments:
        """Prepare to find the points within a limit of these sites."""


def is_served(walk_m: Floats, limit_m: float) -> Flags:
    """Inclusive, with ten nanometres for rounding."""
    return walk_m <= limit_m + 1e-8
