"""Change a station table by hand, and refuse a change that cannot be meant."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points, chord_to_m
from geodbscan._core.units import distance_text
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError
from geodbscan.inputs.geography.places import Places
from geodbscan.stations.table import Stations

#: A position typed this far from every trip has a wrong digit or sign, or its numbers swapped.
FAR_TYPED_M = 10_000
#: A plan's other stations may lie beyond a filter's area, but not in another region.
FAR_KEPT_M = 100_000
#: Nearly every station is found to be near the trips by looking at one trip in this many.
_QUICK_LOOK_STEP = 256


class Edits(NamedTuple):
    """Changes to stations, by their numbers. A position is a latitude and a longitude."""

    drop: Sequence[int] = ()
    move: Mapping[int, Sequence[float]] = {}
    add: Sequence[Sequence[float]] = ()


class Placed(IntEnum):
    """How a station came by its position, which decides the rules that it is held to."""

    #: It is an existing stand, or stands where an earlier plan had it.
    BEFORE = 0
    #: A copy of a plan's table says that it was on a kerb. If it is no longer, it has been moved.
    ON_A_KERB_BEFORE = 1
    #: It is a new station in a table that no plan made.
    IN_OWN_TABLE = 2
    #: It was just moved or added, by an option or in a plan's table.
    BY_HAND = 3


def apply_edits(base: Stations, placed: Sequence[int], edits: Edits) -> tuple[Stations, Ints]:
    """Drop, move and add stations.

    Parameters
    ----------
    base
        The stations before. They keep their numbers.
    placed
        How the first so many of them were `Placed`. Any others were placed before.
    edits
        An added station takes the next number, and in a plan with phases the next phase. So does a
        row that was added to the base's table with its number left blank.

    Returns
    -------
    stations
        The stations after.
    placed
        How each of them was `Placed`.
    """
    both = set(edits.drop) & set(edits.move)
    if both:
        raise InputError(f"Station {min(both)} is given to both --drop and --move. Choose one.")
    dropped = _rows(base, list(edits.drop), "--drop")
    moved = _rows(base, list(edits.move), "--move")
    numbers = base.last_number + 1 + np.arange(len(edits.add))
    added = Stations.at(Places.unnamed(_points(edits.add)), station=numbers)
    stations = moved_to(base, moved, _points(list(edits.move.values()))).joined(added)
    is_added = np.arange(stations.size) >= base.size
    stations = in_next_phase(stations, is_added | (stations.numbers == 0), stations.last_phase)
    placed_now = np.where(is_added, Placed.BY_HAND, Placed.BEFORE)
    placed_now[: len(placed)] = placed
    placed_now[moved] = Placed.BY_HAND
    kept = np.delete(np.arange(stations.size), dropped)
    return stations.take(kept), placed_now[kept]


def _points(positions: Sequence[Sequence[float]]) -> Points:
    lat, lon = np.array(positions, float).reshape(-1, 2).T.copy()
    return Points(lat, lon)


def _rows(stations: Stations, numbers: list[int], flag: str) -> Ints:
    """The rows of the stations with these numbers."""
    rows = {number: row for row, number in enumerate(stations.numbers.tolist())}
    unknown = [number for number in numbers if number not in rows]
    if unknown:
        known = f"Its {len(rows):,} have numbers from {min(rows)} to {max(rows)}." if rows else ""
        raise InputError(f"The plan has no station {unknown[0]} for {flag}. {known}".strip())
    return np.array([rows[number] for number in numbers], np.int64)


def moved_to(stations: Stations, rows: Ints, to: Points) -> Stations:
    """Put these rows at new positions, without what belonged to their old ones."""
    table = stations.table.copy()
    table.loc[rows[table["has_made_name"][rows]], "name"] = ""
    table.loc[rows, "lat"] = to.lat
    table.loc[rows, "lon"] = to.lon
    for name in ("hotspot", "moved_m", "build_order"):
        table.loc[rows, name] = np.nan
    return Stations(table, stations.last_number)


def in_next_phase(stations: Stations, is_added: Flags, last_phase: int) -> Stations:
    """Put the added new stations that have no phase in the one after the last, unless that is 0."""
    if not last_phase:
        return stations
    phase = stations.table["phase"]
    waiting = is_added & ~stations.existing & phase.isna().to_numpy()
    return stations.changed(phase=phase.mask(waiting, last_phase + 1))


def refuse_far_stations(demand: Demand, stations: Stations, by_hand: Flags) -> None:
    """Raise an InputError if a station is far from every trip. Those placed `by_hand` must be
    within 10 km of one, and the others within 100 km."""
    gap_m = np.full(stations.size, np.inf)
    for step in (_QUICK_LOOK_STEP, 1):
        in_doubt = gap_m > FAR_TYPED_M
        if in_doubt.any():
            gaps = partial(_gaps_m, stations.points.take(in_doubt), step)
            gap_m[in_doubt] = np.min(list(demand.each(gaps, "Checking the stations")), axis=0)
    far = np.flatnonzero(gap_m > np.where(by_hand, FAR_TYPED_M, FAR_KEPT_M))
    if len(far):
        raise InputError(
            f"{stations.label(far[0])} is far from the trips: {distance_text(gap_m[far[0]])} "
            "from the nearest. Check that its latitude comes first and that no sign or digit is "
            "lost, and that the plan and the trips are of one city."
        )


def _gaps_m(stations: Points, step: int, spots: Spots) -> Floats:
    """From each station to the nearest of every `step`-th of these trips, or infinity."""
    trips = spots.points.take(np.flatnonzero(spots.trips)[::step])
    chords = KDTree(trips.vectors(), balanced_tree=False).query(stations.vectors())[0]
    return np.where(np.isinf(chords), np.inf, chord_to_m(chords))
