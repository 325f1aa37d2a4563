"""Which taxis fit at stations that have only so many bays.

In each hour of a usual week, taxis go to their nearest station. A full one takes the same share
of all who come, and the rest try their next nearest within a walk.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, largest_first, run_starts
from geodbscan._core.sphere import Points, cell_centres, cell_ids
from geodbscan.demand.model import Demand, RowResults
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.evaluation.bays.queueing import BaySizing
from geodbscan.evaluation.time.peaks import weekly_rates
from geodbscan.evaluation.time.timeline import area_of, count_by_time
from geodbscan.trips.counts import TripCounts
from geodbscan.walking.model import Walking, is_served

#: Taxis are summed in cells this many to a walk, so few are put at the wrong station.
_CELLS_A_WALK = 30
#: Siting weighs each move in this many hours of the week: those in which most places are busiest.
_SITING_HOURS = 24
_STEP = "Measuring demand"


class Pairs(NamedTuple):
    """Each station with each cell in its reach."""

    station: Ints
    cell: Ints
    walk_m: Floats


class Fit(NamedTuple):
    """Taxis an hour, by hour."""

    #: By station: those whose nearest it is, and those that it takes in the end.
    nearest: Floats
    taken: Floats
    #: Those that fit nowhere, by their nearest station.
    over: Floats

    @property
    def over_capacity(self) -> Floats:
        """By station, in the hour that is worst for it."""
        return np.asarray(self.over.max(axis=0))


class Capacity(NamedTuple):
    """The taxis that want a station, in small cells. The cells of one place share its hours."""

    points: Points
    #: By cell: its place, and its share of that place's trips.
    place: Ints
    share: Floats
    #: Taxis an hour, by place and hour.
    taxis: Floats
    sizing: BaySizing

    @property
    def hours(self) -> list[int]:
        return list(range(self.taxis.shape[1]))

    def pairs(self, walking: Walking, stations: Points) -> Pairs:
        found = [Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for sites, first, point, walk_m in walking.catchments(stations, walking.walk_m).reach(
            self.points
        ):
            found.append(
                Pairs(np.repeat(np.arange(sites.start, sites.stop), np.diff(first)), point, walk_m)
            )
        return Pairs(*map(np.concatenate, zip(*found, strict=True)))

    def fit(self, pairs: Pairs, room: Floats, hours: Sequence[int]) -> Fit:
        """Fill stations that have `room` for so many taxis an hour, in each of these hours."""
        rounds = _rounds(pairs)
        station, cell = rounds[0]
        by_hour = []
        for wanting in map(self._wanting, hours):
            taken, left = _fill(rounds, room, wanting)
            nearest, over = (np.bincount(station, own[cell], len(room)) for own in (wanting, left))
            by_hour.append((nearest, taken, over))
        return Fit(*np.array(by_hour, float).swapaxes(0, 1))

    def left_over(self, pairs: Pairs, room: Floats, hour: int) -> Floats:
        """By cell, the taxis that find no room in one hour, or have no station in reach."""
        return _fill(_rounds(pairs), room, self._wanting(hour))[1]

    def _wanting(self, hour: int) -> Floats:
        return np.asarray(self.taxis[:, hour][self.place] * self.share)


def _rounds(pairs: Pairs) -> list[tuple[Ints, Ints]]:
    """The station and the cell of each first choice, then of each second one, and so on."""
    order = np.lexsort((pairs.station, pairs.walk_m, pairs.cell))
    station, cell = pairs.station[order], pairs.cell[order]
    starts = np.flatnonzero(run_starts(cell))
    choice = np.arange(len(cell)) - np.repeat(starts, np.diff(starts, append=len(cell)))
    return [(station[choice == n], cell[choice == n]) for n in range(choice.max(initial=0) + 1)]


def _fill(rounds: list[tuple[Ints, Ints]], room: Floats, wanting: Floats) -> tuple[Floats, Floats]:
    """The taxis that each station takes, and those that are left in each cell."""
    left, taken = wanting.copy(), np.zeros(len(room))
    for station, cell in rounds:
        coming = np.bincount(station, left[cell], len(room))
        fitting = np.minimum(coming, np.maximum(room - taken, 0))
        left[cell] *= 1 - (fitting / np.where(coming > 0, coming, 1))[station]
        taken += fitting
    return taken, left


def station_capacity(demand: Demand, taxis: Floats, sizing: BaySizing, walk_m: float) -> Capacity:
    """The served taxis of demand that knows its stations. `taxis` is by station and hour."""
    cells = demand.each(partial(_served_cells, walk_m), _STEP)
    return _capacity(pd.concat(cells), taxis, sizing, walk_m)


def siting_capacity(
    demand: Demand, counts: TripCounts, sizing: BaySizing, walk_m: float
) -> Capacity:
    """All the taxis, before there are stations. A place is a square of one walk, or a zone."""
    if isinstance(demand, SpreadDemand):
        cells, places = _cells(demand.spots, demand.area, walk_m), len(demand.areas.ids)
        timeline = count_by_time(demand.outcomes(), area_of, counts)
    else:
        cells = pd.concat(demand.each(partial(_cells_of_squares, walk_m), _STEP))
        squares, cells["place"] = np.unique(cells["place"], return_inverse=True)
        timeline = count_by_time(demand.outcomes(), partial(_square, squares, walk_m), counts)
        places = len(squares)
    taxis = sizing.taxis(weekly_rates(timeline.counts, places, counts.covered))
    peaks = np.bincount(taxis.argmax(axis=1), taxis.max(axis=1) ** 2)
    hours = largest_first(peaks, min(_SITING_HOURS, int(np.count_nonzero(peaks))))
    return _capacity(cells, taxis[:, hours], sizing, walk_m)


def _cells(spots: Spots, place: Ints, walk_m: float) -> pd.DataFrame:
    """`trips` by `place` and `cell`."""
    cell = cell_ids(spots.points, walk_m / _CELLS_A_WALK)
    table = pd.DataFrame({"place": place, "cell": cell, "trips": spots.trips.astype(np.int64)})
    return table.groupby(["place", "cell"], as_index=False).sum()


def _served_cells(walk_m: float, spots: Spots) -> pd.DataFrame:
    served = spots.take(is_served(spots.walk_m, walk_m))
    return _cells(served, served.station, walk_m)


def _cells_of_squares(walk_m: float, spots: Spots) -> pd.DataFrame:
    return _cells(spots, cell_ids(spots.points, walk_m), walk_m)


def _square(squares: Ints, walk_m: float, outcome: RowResults) -> Ints:
    return np.searchsorted(squares, cell_ids(outcome.rows.points.take(outcome.rows.kept), walk_m))


def _capacity(cells: pd.DataFrame, taxis: Floats, sizing: BaySizing, walk_m: float) -> Capacity:
    cells = cells[cells["trips"] > 0].groupby(["cell", "place"], as_index=False).sum()
    share = cells["trips"] / cells.groupby("place")["trips"].transform("sum")
    points = cell_centres(cells["cell"].to_numpy(), walk_m / _CELLS_A_WALK)
    return Capacity(points, cells["place"].to_numpy(), share.to_numpy(), taxis, sizing)
