"""Where a new station may stand. Centroids, the search and the choice of parameters all ask."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.inputs.layers import Polygons
from geodbscan.walking.model import Walking
from geodbscan.walking.streets import OFF_STREET_M

#: With no spacing asked for, a new station still never stands on top of another.
_LEAST_GAP_M = 0.01


class Rule(Protocol):
    """A kind of place that is closed to new stations."""

    @property
    def objection(self) -> str:
        """Completes "Station 5 is ...", with what to do about it."""

    def allows(self, sites: Points) -> Flags:
        """Which of the sites the rule leaves open."""


class OutsideExclusions(NamedTuple):
    polygons: Polygons
    objection: str = "in an area that --exclude closes"

    def allows(self, sites: Points) -> Flags:
        return ~self.polygons.hold(sites)


@dataclass(frozen=True)
class Rules:
    """All that limits where new stations go: the streets, closed places, and other stations."""

    walking: Walking
    closed: tuple[Rule, ...] = ()
    spacing_m: float = 0.0
    #: The stations that are in the plan whatever else is chosen.
    fixed: Points = NO_POINTS

    @property
    def centroid_snap_m(self) -> float:
        """How far a centroid may move to reach a street."""
        return max(self.walking.walk_m, OFF_STREET_M)

    def place(self, points: Points, *limit_m: float) -> tuple[Points, Flags]:
        """Put points on a street, if there are streets, and say which places are then open."""
        placed, allowed = self.walking.stand(points, *limit_m)
        for rule in self.closed:
            allowed = allowed & rule.allows(placed)
        return placed, allowed

    def clear_of_fixed(self, sites: Points) -> Flags:
        """Which sites keep the spacing from every fixed station."""
        return self.walking.finder(self.fixed)(sites).walk_m >= max(self.spacing_m, _LEAST_GAP_M)

    def conflicts(self, sites: Points) -> tuple[Ints, Ints]:
        """For each site, the other sites that are closer than the spacing, as sparse rows."""
        counts, others = np.zeros(sites.size, np.int64), [np.empty(0, np.int32)]
        if self.spacing_m:
            for reach in self.walking.catchments(sites, self.spacing_m).reach(sites):
                site = np.repeat(np.arange(sites.size)[reach.sites], np.diff(reach.first))
                apart = reach.point != site
                counts += np.bincount(site[apart], minlength=sites.size)
                others.append(reach.point[apart])
        return np.append(0, np.cumsum(counts)), np.concatenate(others)
