"""Which taxis fit at stations that have only so many bays.

Taxis are summed in small cells. Each hour of a usual week is then filled in rounds. In the first,
every cell's taxis go to its nearest station. A station that cannot take them all takes the same
share from each cell. In the next round, the rest try their second nearest within a walk, and so on.

A cell has too few trips to show its own hours. It takes those of its *place*: its station, its
zone, or the square of one walk around it.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints, largest_first
from geodbscan._core.compiled import kernel
from geodbscan._core.sphere import Points, cell_centres, cell_ids
from geodbscan._core.workers import slices
from geodbscan.demand.model import Demand, RowResults
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.evaluation.bays.queueing import BaySizing
from geodbscan.evaluation.time.peaks import weekly_rates
from geodbscan.evaluation.time.timeline import area_of, count_by_time
from geodbscan.trips.counts import TripCounts
from geodbscan.walking.model import Catchments, is_served

#: Taxis are summed in cells this many to a walk, so few are put at the wrong station.
_CELLS_PER_WALK = 30
#: Siting weighs each move in this many hours of the week: those in which most places are busiest.
_SITING_HOURS = 24
#: Hours are filled this many at a time, which bounds the memory.
_HOURS_AT_ONCE = 12
_STEP = "Measuring demand"


class StationCells(NamedTuple):
    """Each station with each cell in its reach, as indices, and the walk between them.

    The pairs are in order of station.
    """

    station: Ints
    cell: Ints
    walk_m: Floats


class StationFill(NamedTuple):
    """How the stations fill. Each array is in taxis an hour, and of shape (hours, stations).

    Attributes
    ----------
    nearest
        The taxis whose nearest station it is.
    taken
        Those that it takes in the end, whether its own or its neighbours'.
    over
        Those of `nearest` that fit nowhere.
    """

    nearest: Floats
    taken: Floats
    over: Floats

    @property
    def over_capacity(self) -> Floats:
        """By station, the taxis that fit nowhere in the hour that is worst for it."""
        return np.asarray(self.over.max(axis=0))


class TaxiDemand(NamedTuple):
    """The taxis that want a station, in small cells.

    Attributes
    ----------
    points
        The middle of each cell. A cell that two places share is listed for each.
    place, share
        By cell: the index of its place, and its share of that place's trips.
    taxis
        Taxis an hour, of shape (places, hours).
    sizing
        The assumptions by which trips became taxis.
    """

    points: Points
    place: Ints
    share: Floats
    taxis: Floats
    sizing: BaySizing

    @property
    def hours(self) -> list[int]:
        """Every column of `taxis`. For siting these are only the busiest hours of the week."""
        return list(range(self.taxis.shape[1]))

    def pairs(self, catchments: Catchments, cells: Ints | None = None) -> StationCells:
        """Match some stations' catchments with the cells in them: any, or only these `cells`."""
        cells = np.arange(self.points.size) if cells is None else cells
        blocks = [StationCells(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for sites, first, row, walk_m in catchments.reach(self.points.take(cells)):
            station = np.repeat(np.arange(sites.start, sites.stop), np.diff(first))
            blocks.append(StationCells(station, cells[row], walk_m))
        return StationCells(*map(np.concatenate, zip(*blocks, strict=True)))

    def fit(self, pairs: StationCells, room: Floats, hours: Sequence[int]) -> StationFill:
        """Fill some stations, in each of some hours.

        Parameters
        ----------
        pairs
            The stations' `pairs`.
        room
            The taxis an hour that each station can take, which may be infinite.
        hours
            At least one of `hours`.

        Returns
        -------
        StationFill
            With a row for each of the hours given.
        """
        choices = _choices(pairs, self.points.size)
        batches = (hours[batch] for batch in slices(len(hours), _HOURS_AT_ONCE))
        fills = [self._filled(choices, room, batch)[0] for batch in batches]
        return StationFill(*map(np.concatenate, zip(*fills, strict=True)))

    def left_over(self, pairs: StationCells, room: Floats, hour: int) -> Floats:
        """By cell, the taxis that find no room in one hour, or have no station in reach."""
        return self._filled(_choices(pairs, self.points.size), room, [hour])[1][:, 0]

    def _filled(
        self, choices: "_Choices", room: Floats, hours: Sequence[int]
    ) -> tuple[StationFill, Floats]:
        """The fill in a few hours, and the taxis that are left, by cell and hour."""
        taxis = np.ascontiguousarray(self.taxis[:, hours], float)
        left = np.empty((self.points.size, len(hours)))
        nearest, taken, over, coming = np.zeros((4, len(room), len(hours)))
        by_station = StationFill(nearest, taken, over)
        _fill(choices, (taxis, self.place, self.share), room, left, by_station, coming)
        return StationFill(nearest.T, taken.T, over.T), left


class _Choices(NamedTuple):
    """The stations of cell c, nearest first, are `station[first[c] : first[c + 1]]`."""

    first: Ints
    station: Ints


def _choices(pairs: StationCells, cells: int) -> _Choices:
    first = np.append(0, np.cumsum(np.bincount(pairs.cell, minlength=cells)))
    choices = _Choices(first, np.empty(len(pairs.cell), np.int64))
    _sort_choices(pairs, choices, first[:-1].copy(), np.empty(len(pairs.cell)))
    return choices


@kernel
def _sort_choices(pairs: StationCells, choices: _Choices, end: Ints, walk_m: Floats) -> None:
    """Insert each pair among its cell's choices so far, which stop at `end`. Ties stay in order."""
    first, station = choices
    for pair in range(len(pairs.cell)):
        cell = pairs.cell[pair]
        slot = end[cell]
        end[cell] += 1
        while slot > first[cell] and walk_m[slot - 1] > pairs.walk_m[pair]:
            station[slot], walk_m[slot] = station[slot - 1], walk_m[slot - 1]
            slot -= 1
        station[slot], walk_m[slot] = pairs.station[pair], pairs.walk_m[pair]


@kernel
def _fill(
    choices: _Choices,
    demand: tuple[Floats, Ints, Floats],
    room: Floats,
    left: Floats,
    fill: StationFill,
    coming: Floats,
) -> None:
    """Run the rounds, and write the taxis `left` in each cell and the `fill` of each station.

    `demand` is the `taxis`, `place` and `share` of a `TaxiDemand`. Here the hours are the last axis
    of every array. `fill` and the working space `coming` must start as zeros.
    """
    first, station = choices
    taxis, place, share = demand
    nearest, taken, over = fill
    hours = range(left.shape[1])
    searching = np.empty(len(left), np.uint32)  # The cells that have taxis and a station to try.
    count = 0
    for cell in range(len(left)):
        for hour in hours:
            left[cell, hour] = taxis[place[cell], hour] * share[cell]
        if first[cell] < first[cell + 1]:
            searching[count] = cell
            count += 1
            for hour in hours:
                nearest[station[first[cell]], hour] += left[cell, hour]
    choice = 0
    while count:
        for cell in searching[:count]:
            tried = np.uint32(station[first[cell] + choice])
            for hour in hours:
                coming[tried, hour] += left[cell, hour]
        refused = np.empty_like(coming)  # The share of those that are coming.
        for full in range(len(room)):
            for hour in hours:
                fitting = min(coming[full, hour], max(room[full] - taken[full, hour], 0))
                refused[full, hour] = 1 - fitting / coming[full, hour] if coming[full, hour] else 0
                taken[full, hour] += fitting
                coming[full, hour] = 0
        searched, count = count, 0
        for cell in searching[:searched]:
            tried = np.uint32(station[first[cell] + choice])
            remaining = 0.0
            for hour in hours:
                left[cell, hour] *= refused[tried, hour]
                remaining += left[cell, hour]
            if remaining and first[cell] + choice + 1 < first[cell + 1]:
                searching[count] = cell
                count += 1
            elif remaining:
                for hour in hours:
                    over[station[first[cell]], hour] += left[cell, hour]
        choice += 1


def station_capacity(demand: Demand, taxis: Floats, sizing: BaySizing, walk_m: float) -> TaxiDemand:
    """The taxis that some stations serve, with each station as a place.

    Parameters
    ----------
    demand
        Its spots know their stations.
    taxis
        Taxis an hour, of shape (stations, hours).
    sizing, walk_m
        The assumptions behind `taxis`, and the walking distance.

    Returns
    -------
    TaxiDemand
    """
    cells = demand.each(partial(_served_cells, walk_m), _STEP)
    return _capacity(pd.concat(cells), taxis, sizing, walk_m)


def siting_capacity(
    demand: Demand, counts: TripCounts, sizing: BaySizing, walk_m: float
) -> TaxiDemand:
    """All the taxis, before there are any stations. A place is a square of one walk, or a zone.

    Parameters
    ----------
    demand, counts
        The trips as spots that still match their rows, and their totals.
    sizing, walk_m
        What turns trips into taxis, and the walking distance.

    Returns
    -------
    TaxiDemand
        With only the hours of the week in which the busiest places have their peaks.
    """
    if isinstance(demand, SpreadDemand):
        cells = _cells(demand.spots, demand.area, walk_m)
        timeline = count_by_time(demand.outcomes(), area_of, counts)
        places = len(demand.areas.ids)
    else:
        cells = pd.concat(demand.each(partial(_cells_of_squares, walk_m), _STEP))
        squares, cells["place"] = np.unique(cells["place"], return_inverse=True)
        timeline = count_by_time(
            demand.outcomes(), partial(_square_of_rows, squares, walk_m), counts
        )
        places = len(squares)
    taxis = sizing.taxis(weekly_rates(timeline.counts, places, counts.covered))
    # Each place votes for its peak hour. Squaring gives most say to those likeliest to overflow.
    peaks = np.bincount(taxis.argmax(axis=1), taxis.max(axis=1) ** 2)
    hours = largest_first(peaks, min(_SITING_HOURS, int(np.count_nonzero(peaks))))
    return _capacity(cells, taxis[:, hours], sizing, walk_m)


def _cells(spots: Spots, place: Ints, walk_m: float) -> pd.DataFrame:
    """`trips` by `place` and `cell`."""
    cell = cell_ids(spots.points, walk_m / _CELLS_PER_WALK)
    table = pd.DataFrame({"place": place, "cell": cell, "trips": spots.trips.astype(np.int64)})
    return table.groupby(["place", "cell"], as_index=False).sum()


def _served_cells(walk_m: float, spots: Spots) -> pd.DataFrame:
    served = spots.take(is_served(spots.walk_m, walk_m))
    return _cells(served, served.station, walk_m)


def _cells_of_squares(walk_m: float, spots: Spots) -> pd.DataFrame:
    return _cells(spots, cell_ids(spots.points, walk_m), walk_m)


def _square_of_rows(squares: Ints, walk_m: float, outcome: RowResults) -> Ints:
    """For each kept row, the index of its square among the sorted ids `squares`."""
    return np.searchsorted(squares, cell_ids(outcome.rows.points.take(outcome.rows.kept), walk_m))


def _capacity(cells: pd.DataFrame, taxis: Floats, sizing: BaySizing, walk_m: float) -> TaxiDemand:
    cells = cells[cells["trips"] > 0].groupby(["cell", "place"], as_index=False).sum()
    share = cells["trips"] / cells.groupby("place")["trips"].transform("sum")
    points = cell_centres(cells["cell"].to_numpy(), walk_m / _CELLS_PER_WALK)
    return TaxiDemand(points, cells["place"].to_numpy(), share.to_numpy(), taxis, sizing)
