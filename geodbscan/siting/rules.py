"""What the user asks of the stations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import Points
from geodbscan.inputs.layers import NO_PLACES, Places, Polygons
from geodbscan.walking.model import Walking


@dataclass(frozen=True)
class Ground:
    """Where a new station may stand."""

    walking: Walking
    existing: Places = NO_PLACES
    exclude: Polygons | None = None
    spacing_m: float = 0.0

    @property
    def centroid_snap_m(self) -> float:
        """How far a centroid may move to reach a street."""
        return max(self.walking.walk_m, 100.0)

    def place(self, points: Points, *limit_m: float) -> tuple[Points, Flags]:
        """Put points on a street, if there are streets, and say which may then be used."""
        placed, allowed = self.walking.stand(points, *limit_m)
        if self.exclude is not None:
            allowed = allowed & ~self.exclude.hold(placed)
        return placed, allowed

    def clear_of_existing(self, sites: Points, distance_m: float) -> Flags:
        return self.walking.finder(self.existing.points)(sites).walk_m >= distance_m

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


class Centroids(NamedTuple):
    """One station for each hotspot."""

    at_pickup: bool = False
    min_served: int = 0


class Budget(NamedTuple):
    """A number of new stations, or as few as serve a share of the trips."""

    stations: int | None
    cover: float | None = None
    goal: str = "access"
    candidates: Places | None = None
