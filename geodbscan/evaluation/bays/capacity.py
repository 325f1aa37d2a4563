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
_CELLS_PER_WALK = 30
#: Siting weighs each move in this many hours of the week: those in which most places are busiest.
_SITING_HOURS = 24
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

    def pairs(self, walking: Walking, stations: Points) -> StationCells:
        """Match the stations with the cells that lie within a walk of them."""
        blocks = [StationCells(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        catchments = walking.catchments(stations, walking.walk_m)
        for sites, first, cell, walk_m in catchments.reach(self.points):
            station = np.repeat(np.arange(sites.start, sites.stop), np.diff(first))
            blocks.append(StationCells(station, cell, walk_m))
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
        rounds = _rounds(pairs)
        nearest_station, cell = rounds[0]
        by_hour = []
        for hour in hours:
            arriving = self._arriving(hour)
            taken, left = _fill(rounds, room, arriving)
            nearest = np.bincount(nearest_station, arriving[cell], len(room))
            over = np.bincount(nearest_station, left[cell], len(room))
            by_hour.append((nearest, taken, over))
        return StationFill(*np.array(by_hour, float).swapaxes(0, 1))

    def left_over(self, pairs: StationCells, room: Floats, hour: int) -> Floats:
        """By cell, the taxis that find no room in one hour, or have no station in reach."""
        return _fill(_rounds(pairs), room, self._arriving(hour))[1]

    def _arriving(self, hour: int) -> Floats:
        """By cell, the taxis that want a station in this hour."""
        return np.asarray(self.taxis[:, hour][self.place] * self.share)


def _rounds(pairs: StationCells) -> list[tuple[Ints, Ints]]:
    """The station and the cell of each first choice, then of each second one, and so on."""
    order = np.lexsort((pairs.station, pairs.walk_m, pairs.cell))
    station, cell = pairs.station[order], pairs.cell[order]
    starts = np.flatnonzero(run_starts(cell))
    choice = np.arange(len(cell)) - np.repeat(starts, np.diff(starts, append=len(cell)))
    return [(station[choice == n], cell[choice == n]) for n in range(choice.max(initial=0) + 1)]


def _fill(rounds: list[tuple[Ints, Ints]], room: Floats, arriving: Floats) -> tuple[Floats, Floats]:
    """The taxis that each station takes, and those that are left in each cell."""
    left = arriving.copy()
    taken = np.zeros(len(room))
    for station, cell in rounds:
        coming = np.bincount(station, left[cell], len(room))
        fitting = np.minimum(coming, np.maximum(room - taken, 0))
        left[cell] *= 1 - (fitting / np.where(coming > 0, coming, 1))[station]
        taken += fitting
    return taken, left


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
