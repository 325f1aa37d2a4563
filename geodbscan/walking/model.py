"""The one interface through which siting and scoring measure a walk."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points


class Reach(NamedTuple):
    """The points within a limit of each of some consecutive sites, as sparse rows."""

    sites: slice
    first: Ints  # where each site's pairs start, and where the last one's end
    point: Ints
    walk_m: Floats


class Nearest(NamedTuple):
    """Each point's nearest station, as an index into the stations, and the walk to it."""

    station: Ints  # -1 where there is no way to any
    walk_m: Floats  # infinite there


class Catchments(Protocol):
    """Some sites and a limit on the walk, ready to be matched with any points."""

    def reach(self, points: Points) -> Iterator[Reach]:
        """Every site and point within the limit of each other, in blocks of bounded size."""

    def most_pairs(self, points: Points) -> int:
        """An upper bound on the pairs that `reach` would give, found without listing them."""


class Walking(Protocol):
    """A way to measure walks: by straight line or by street."""

    @property
    def name(self) -> str:
        """How the output names this measure: "straight line" or "street"."""

    @property
    def walk_m(self) -> float:
        """The longest walk that counts as served."""

    def covers(self, points: Points) -> Flags:
        """Which points a walk can be measured from. With streets, those that are near one."""

    def stand(self, points: Points, limit_m: float = ...) -> tuple[Points, Flags]:
        """The nearest place to each point where a station can stand, and which points have one.

        A point has none if it would move more than `limit_m`. Its position then means nothing.
        """

    def finder(self, stations: Points) -> Callable[[Points], Nearest]:
        """A function that finds each point's nearest station."""

    def catchments(self, sites: Points, limit_m: float) -> Catchments:
        """Prepare to find the points within a limit of these sites."""


def is_served(walk_m: Floats, limit_m: float) -> Flags:
    """Which walks are within the limit, inclusive, with ten nanometres allowed for rounding."""
    return walk_m <= limit_m + 1e-8


#: A trip's access is held as a whole number of these, so that its sums are exact in any order.
FULL_ACCESS = 2**20


def access_of(walk_m: Floats, limit_m: float) -> Floats:
    """Each walk's access: 1 at a station, falling evenly to 0 at the limit."""
    return np.asarray(np.maximum(1 - walk_m / limit_m, 0))


def whole_access(walk_m: Floats, limit_m: float) -> Ints:
    """The same, from 0 to FULL_ACCESS."""
    return np.asarray(np.rint(access_of(walk_m.astype(float), limit_m) * FULL_ACCESS), np.int64)


def goal_value(goal: str, walk_m: Floats, limit_m: float) -> Floats:
    """What each walk within the limit is worth, from 0 to 1, if the goal is access or served."""
    return access_of(walk_m, limit_m) if goal == "access" else np.ones_like(walk_m)
