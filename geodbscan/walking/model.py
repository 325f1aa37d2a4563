"""The one interface through which siting and scoring measure a walk.

`straight.StraightLine` and `streets.Streets` implement it. A trip is served if its walk to the
nearest station is within the limit, and its access is

    access = max(1 - walk / limit, 0)
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points


class PairsInReach(NamedTuple):
    """The pairs of a site and a point within a limit of each other, for some consecutive sites.

    They are held as the rows of a sparse matrix. The pairs of the k-th of these sites are at
    `first[k] : first[k + 1]` in `point` and `walk_m`.

    Attributes
    ----------
    sites
        Which of all the sites these are.
    first
        Where each site's pairs start, and then the number of pairs.
    point, walk_m
        By pair: the point's index, and the walk from it to the site.
    """

    sites: slice
    first: Ints
    point: Ints
    walk_m: Floats


class Nearest(NamedTuple):
    """Each point's nearest station.

    Attributes
    ----------
    station
        An index into the stations, or -1 if there is no way to any.
    walk_m
        The walk to it, or infinity if there is no way.
    """

    station: Ints
    walk_m: Floats


class Catchments(Protocol):
    """Some sites and a limit on the walk, ready to be matched with any points."""

    def reach(self, points: Points) -> Iterator[PairsInReach]:
        """Every site and point within the limit of each other, in blocks of bounded size."""

    def most_pairs(self, points: Points) -> int:
        """An upper bound on the pairs that `reach` would give, found without listing them."""

    def take(self, rows: Ints) -> "Catchments":
        """The catchments of some of the sites. Their paths are not searched for again."""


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
        """Move each point to the nearest place where a station can stand.

        Parameters
        ----------
        points
            The wanted positions.
        limit_m
            The farthest that one may move.

        Returns
        -------
        places : Points
            One for each point. It means nothing where `is_placed` is False.
        is_placed : Flags
            Whether there is such a place within the limit.
        """

    def finder(self, stations: Points) -> Callable[[Points], Nearest]:
        """Prepare a function that gives any points their nearest of these stations, however far."""

    def catchments(self, sites: Points, limit_m: float) -> Catchments:
        """Prepare to find the points within a limit of these sites."""


#: A walk may pass the limit by this much, so that rounding does not lose one that is right at it.
ROUNDING_M = 1e-8


def is_served(walk_m: Floats, limit_m: float) -> Flags:
    """Which walks are within the limit, inclusive."""
    return walk_m <= limit_m + ROUNDING_M


#: An access of 1 on the scale of `whole_access`. Whole numbers add up exactly in any order.
FULL_ACCESS = 2**20


def access_of(walk_m: Floats, limit_m: float) -> Floats:
    """Each walk's access: 1 at a station, falling evenly to 0 at the limit."""
    return np.asarray(np.maximum(1 - walk_m / limit_m, 0))


def whole_access(walk_m: Floats, limit_m: float) -> Ints:
    """Each walk's access as a whole number, from 0 to `FULL_ACCESS`."""
    return np.asarray(np.rint(access_of(walk_m.astype(float), limit_m) * FULL_ACCESS), np.int64)


def goal_value(goal: str, walk_m: Floats, limit_m: float) -> Floats:
    """What each walk adds to the goal of the search.

    Parameters
    ----------
    goal
        "access" or "served".
    walk_m, limit_m
        Walks that are all within the limit, and that limit.

    Returns
    -------
    Floats
        Each walk's access, or 1 for each if the goal is "served".
    """
    return access_of(walk_m, limit_m) if goal == "access" else np.ones_like(walk_m)
