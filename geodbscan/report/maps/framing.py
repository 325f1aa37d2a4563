"""Choose a map's main view, and group the stations beyond it into insets."""

from bisect import bisect
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points, distance_m
from geodbscan.plans.results import PlanData
from geodbscan.report import style

#: The main view grows by up to this much each way for stations. More would shrink the centre.
_MOST_GROWTH = 1.12
#: As many as fit under a printed map.
_MOST_INSETS = 4
#: An inset starts with the stations within this many walks of one, and widens until few are needed.
_INSET_WALKS = 6


class Framing(NamedTuple):
    main: style.View
    #: Each inset's view, and the rows of the stations that it is for.
    insets: list[tuple[style.View, Ints]]


def frame_plan(found: PlanData) -> Framing:
    """Views that between them hold every station."""
    dots, walk_m = found.overview.dots, found.summary["walk_m"]
    stations = Points.of(found.tables.stations)
    main = style.first_view(dots.points, dots.trips, walk_m / 2)
    most_m = max(_MOST_GROWTH * max(main.size_m), _INSET_WALKS * walk_m)
    nearest = np.argsort(np.abs(main.to_metres(stations)).max(axis=1), kind="stable")

    def holding(count: int) -> style.View:
        return main.including(stations.take(nearest[:count]), walk_m / 2)

    held = bisect(range(1, len(nearest) + 1), most_m, key=lambda count: max(holding(count).size_m))
    main = holding(held)
    far = np.flatnonzero((np.abs(main.to_metres(stations)) > np.array(main.size_m) / 2).any(axis=1))
    radius_m = _INSET_WALKS * walk_m
    while (groups := _groups(stations, far, radius_m)) is None:
        radius_m *= 1.5
    return Framing(main, [(style.around(stations.take(own), 2 * walk_m), own) for own in groups])


def _groups(stations: Points, rows: Ints, radius_m: float) -> list[Ints] | None:
    """The rows in groups of this radius, or None if that takes too many."""
    groups: list[Ints] = []
    while len(rows):
        if len(groups) == _MOST_INSETS:
            return None
        near = distance_m(stations.take(rows), stations.take(rows[:1])) <= radius_m
        groups.append(rows[near])
        rows = rows[~near]
    return groups
