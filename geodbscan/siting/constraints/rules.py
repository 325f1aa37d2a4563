"""Where a new station may stand. Centroids, the search and the choice of parameters all ask."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import NO_POINTS, Points, chord_within
from geodbscan.walking.kerbs import Kerbs
from geodbscan.walking.model import Walking
from geodbscan.walking.straight import StraightLine
from geodbscan.walking.streets import OFF_STREET_M

#: With no spacing asked for, a new station still never stands on top of another.
_LEAST_GAP_M = 0.01
#: At most this many pairs of sites that are too close are remembered, in 40 MB.
_KEPT_PAIRS = 10_000_000


class Rule(Protocol):
    """A kind of place that is closed to new stations."""

    @property
    def objection(self) -> str:
        """Completes "Station 5 is ...", with what to do about it."""

    def allows(self, sites: Points) -> Flags:
        """Which of the sites the rule leaves open."""


@dataclass(frozen=True)
class Rules:
    """All that limits where new stations go. `SitingProblem.rules` makes it from the constraints.

    Attributes
    ----------
    walking
        How walks, and so the spacing, are measured.
    closed
        Each kind of place where no new station may stand.
    spacing_m
        The least walk from a new station to any other.
    fixed
        The stations that are in the plan whatever else is chosen.
    kerbs
        With streets, the only places along them that are open.
    """

    walking: Walking
    closed: tuple[Rule, ...] = ()
    spacing_m: float = 0.0
    fixed: Points = NO_POINTS
    kerbs: Kerbs | None = None

    @property
    def centroid_snap_m(self) -> float:
        """How far a centroid may move to reach a street."""
        return max(self.walking.walk_m, OFF_STREET_M)

    def stand(self, points: Points, limit_m: float = OFF_STREET_M) -> tuple[Points, Flags]:
        """Put points on a free kerb, if there are streets, and say which have one within reach."""
        return (self.kerbs or self.walking).stand(points, limit_m)

    def place_given(self, points: Points, limit_m: float = OFF_STREET_M) -> tuple[Points, Flags]:
        """Put the user's own points on a kerb, and say which may have a station there."""
        placed, on_street = self.stand(points, limit_m)
        return placed, on_street & self._are_open(placed)

    def place(self, points: Points, limit_m: float = OFF_STREET_M) -> tuple[Points, Flags]:
        """Put pickups or centroids on a kerb, and say which may have a station there.

        Nobody chose their exact spots, so they move a little further for a kerb that has no bus or
        cycle lane beside it, unless a rule closes that kerb.
        """
        if not self.kerbs:
            return self.place_given(points, limit_m)
        placed, allowed = self.kerbs.stand_clear(points, limit_m)
        closed = np.flatnonzero(allowed & ~self._are_open(placed))
        if len(closed):
            nearest, allowed[closed] = self.place_given(points.take(closed), limit_m)
            placed.lat[closed], placed.lon[closed] = nearest
        return placed, allowed

    def _are_open(self, sites: Points) -> Flags:
        are_open = np.ones(sites.size, bool)
        for rule in self.closed:
            are_open &= rule.allows(sites)
        return are_open

    def clear_of_fixed(self, sites: Points) -> Flags:
        """Which sites keep the spacing from every fixed station."""
        return self.walking.finder(self.fixed)(sites).walk_m >= max(self.spacing_m, _LEAST_GAP_M)

    def crowding(self, sites: Points, stands: int = 0) -> Callable[[int], Ints]:
        """A function that gives the other sites that are closer to one than the spacing.

        The first so many sites are `stands`, which may be as close to each other as they are.
        All pairs at once could be billions, so each site's are found when they are asked for.
        """
        vectors = sites.vectors()
        tree, chord = KDTree(vectors), chord_within(self.spacing_m)

        @lru_cache(max(_KEPT_PAIRS // max(sites.size, 1), 1))
        def too_close(site: int) -> Ints:
            near = np.array(tree.query_ball_point(vectors[site], chord), np.int32)
            near = near[(near != site) & ((near >= stands) | (site >= stands))]
            if len(near) and not isinstance(self.walking, StraightLine):
                catchment = self.walking.catchments(sites.take(np.array([site])), self.spacing_m)
                by_street = [reach.point for reach in catchment.reach(sites.take(near))]
                near = near[np.concatenate([near[:0], *by_street])]
            return np.asarray(near)

        return too_close

    def crowded(self, sites: Points) -> Flags:
        """Which sites are closer than the spacing to another of them."""
        if not self.spacing_m:
            return np.zeros(sites.size, bool)
        too_close = self.crowding(sites)
        return np.array([len(too_close(site)) > 0 for site in range(sites.size)], bool)
