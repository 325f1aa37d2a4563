"""Which taxis fit at stations that have only so many bays.

In each hour of an average day, taxis go to their nearest station. A full one takes the same share
of all who come, and the rest try their next nearest within a walk.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from geodbscan._core.arrays import Floats, Ints, run_starts, sum_by_key, sum_parts
from geodbscan._core.sphere import Points, cell_centres, cell_ids
from geodbscan.demand.counts import Counts
from geodbscan.demand.model import Demand, Outcome
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.evaluation.bays import Sizing, most_load
from geodbscan.walking.model import Walking

#: Taxis are summed in cells this many to a walk, so few are put at the wrong station.
_CELLS_A_WALK = 30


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
    #: Those that fit nowhere: by their nearest station, and by cell.
    over: Floats
    over_by_cell: Floats

    @property
    def over_capacity(self) -> Floats:
        """By station, in the hour that is worst for it."""
        return np.asarray(self.over.max(axis=0))


class Capacity(NamedTuple):
    """The taxis that want a station, and the room that stations have."""

    points: Points
    #: Sparse, hours by points: taxis an hour.
    taxis: Any
    dwell_s: float
    #: The bays of a station that has no number of its own.
    max_bays: float

    def bays(self, own: Floats) -> Floats:
        """Each station's most bays, given its own number or NaN. Infinite if it has no limit."""
        return np.where(np.isnan(own), self.max_bays, own)

    def room(self, own: Floats) -> Floats:
        """The taxis an hour that each can take."""
        return np.asarray(most_load(self.bays(own)) * 3600 / self.dwell_s)

    def pairs(self, walking: Walking, stations: Points) -> Pairs:
        found = [Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
        for sites, first, point, walk_m in walking.catchments(stations, walking.walk_m).reach(
            self.points
        ):
            found.append(
                Pairs(np.repeat(np.arange(sites.start, sites.stop), np.diff(first)), point, walk_m)
            )
        return Pairs(*map(np.concatenate, zip(*found, strict=True)))

    def fit(self, pairs: Pairs, room: Floats, hours: Sequence[int] = range(24)) -> Fit:
        order = np.lexsort((pairs.station, pairs.walk_m, pairs.cell))
        station, cell = pairs.station[order], pairs.cell[order]
        starts = np.flatnonzero(run_starts(cell))
        choice = np.arange(len(cell)) - np.repeat(starts, np.diff(starts, append=len(cell)))
        rounds = [
            (station[choice == n], cell[choice == n]) for n in range(choice.max(initial=0) + 1)
        ]
        by_hour = [_fit_hour(rounds, room, self.taxis[[hour]].toarray()[0]) for hour in hours]
        return Fit(*map(np.array, zip(*by_hour, strict=True)))


def _fit_hour(rounds: list[tuple[Ints, Ints]], room: Floats, wanting: Floats) -> Fit:
    """`rounds` hold the station and the cell of first choices, then of second ones, and so on."""
    left, taken = wanting.copy(), np.zeros(len(room))
    for station, cell in rounds:
        coming = np.bincount(station, left[cell], len(room))
        fitting = np.minimum(coming, np.maximum(room - taken, 0))
        left[cell] *= 1 - (fitting / np.where(coming > 0, coming, 1))[station]
        taken += fitting
    (station, cell), over = rounds[0], np.zeros(len(left), np.float32)
    over[cell] = left[cell]
    nearest, unplaced = (np.bincount(station, own[cell], len(room)) for own in (wanting, left))
    return Fit(nearest.astype(float), taken, unplaced.astype(float), over)


def measure_capacity(
    demand: Demand, counts: Counts, sizing: Sizing, max_bays: int | None, walk_m: float
) -> Capacity:
    """Turn trips into taxis an hour, as for bays. Those with no time are spread like the others."""
    side_m = walk_m / _CELLS_A_WALK
    strays = counts.by_stray_date.index.to_numpy("datetime64[D]")
    keys, trips = sum_parts(
        demand.outcomes().each(partial(_by_hour, side_m, strays), "Measuring demand")
    )
    place, hour = np.divmod(keys, 24)
    rate = sizing.stand_share / sizing.sample_share * counts.trips / max(trips.sum(), 1)
    taxis = trips * rate / (counts.covered.by_hour * counts.covered.hour_shares)[hour]
    if isinstance(demand, SpreadDemand):
        spots, totals = demand.spots, np.maximum(demand.recorded.trips, 1)
        cells, cell = np.unique(cell_ids(spots.points, side_m), return_inverse=True)
        shares = csr_array(
            (spots.trips / totals[demand.area], (demand.area, cell)), (len(totals), len(cells))
        )
        table = csr_array((taxis, (hour, place)), (24, len(totals))) @ shares
    else:
        cells, cell = np.unique(place, return_inverse=True)
        table = csr_array((taxis, (hour, cell)), (24, len(cells)))
    return Capacity(cell_centres(cells, side_m), table, sizing.dwell_s, max_bays or np.inf)


def _by_hour(side_m: float, stray_dates: Any, outcome: Outcome) -> tuple[Ints, Ints]:
    """Timed trips by hour and by cell, or by area where the rows know only that."""
    rows, kept = outcome.rows, outcome.rows.kept
    place = cell_ids(rows.points.take(kept), side_m) if outcome.area is None else outcome.area
    time, hour = rows.time[kept], rows.hour[kept]
    timed = (hour >= 0) & ~np.isnat(time) & ~np.isin(time.astype("datetime64[D]"), stray_dates)
    return sum_by_key((place * 24 + hour)[timed], rows.weight[kept][timed])
