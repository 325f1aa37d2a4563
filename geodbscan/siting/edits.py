"""Change a station table by hand, and refuse a change that cannot be meant."""

from collections.abc import Mapping, Sequence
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
from geodbscan.siting.constraints.rules import Rules
from geodbscan.stations.table import Stations
from geodbscan.walking.streets import OFF_STREET_M

#: A position typed this far from every trip has a wrong digit or sign, or its numbers swapped.
FAR_TYPED_M = 10_000
#: A plan's other stations may lie beyond a filter's area, but not in another region.
FAR_KEPT_M = 100_000


class Edits(NamedTuple):
    """Changes to stations, by their numbers. A position is a latitude and a longitude."""

    drop: Sequence[int] = ()
    move: Mapping[int, tuple[float, float]] = {}
    add: Sequence[tuple[float, float]] = ()


def apply_edits(demand: Demand, base: Stations, edits: Edits, rules: Rules) -> Stations:
    """The base with the edits made. Stations keep their numbers, and added ones take the next."""
    if both := set(edits.drop) & set(edits.move):
        raise InputError(f"Station {min(both)} is given to both --drop and --move. Choose one.")
    dropped = _rows(base, list(edits.drop), "--drop")
    moved = _rows(base, list(edits.move), "--move")
    added = base.size + np.arange(len(edits.add))
    typed = np.append(moved, added)
    wanted = Points(*np.array([*edits.move.values(), *edits.add], float).reshape(-1, 2).T.copy())
    stations = base.joined(Stations.at(Places.unnamed(wanted.take(slice(len(moved), None)))))
    stations = _numbered_in_place(_moved(stations, typed, wanted), added)
    by_hand = np.isin(np.arange(stations.size), typed)
    kept = np.delete(np.arange(stations.size), dropped)
    stations, by_hand = stations.take(kept), by_hand[kept]
    if not stations.size:
        return stations
    _refuse_far(demand, stations, by_hand)
    return _obeying(stations, by_hand, rules)


def _rows(stations: Stations, numbers: list[int], option: str) -> Ints:
    """The rows of the stations with these numbers."""
    rows = {number: row for row, number in enumerate(stations.numbers.tolist())}
    if unknown := [number for number in numbers if number not in rows]:
        known = f"Its {len(rows):,} have numbers from {min(rows)} to {max(rows)}." if rows else ""
        raise InputError(f"The plan has no station {unknown[0]} for {option}. {known}".strip())
    return np.array([rows[number] for number in numbers], np.int64)


def _numbered_in_place(stations: Stations, rows: Ints) -> Stations:
    numbers = stations.numbers.copy()
    numbers[rows] = stations.last_number + 1 + np.arange(len(rows))
    return Stations(stations.table.assign(station=numbers), stations.last_number + len(rows))


def _moved(stations: Stations, rows: Ints, to: Points) -> Stations:
    """Put these rows at new positions, without what belonged to their old ones."""
    table = stations.table.copy()
    table.loc[rows[table["has_made_name"][rows]], "name"] = ""
    table.loc[rows, "lat"], table.loc[rows, "lon"] = to
    table.loc[rows, "hotspot"], table.loc[rows, "moved_m"] = None, np.nan
    return Stations(table, stations.last_number)


def _refuse_far(demand: Demand, stations: Stations, by_hand: Flags) -> None:
    gap_m = np.full(stations.size, np.inf)
    for step in (256, 1):  # A few of the trips settle nearly every station.
        if (open_ := gap_m > FAR_TYPED_M).any():
            gaps = partial(_gaps_m, stations.points.take(open_), step)
            gap_m[open_] = np.min(list(demand.each(gaps, "Checking the stations")), axis=0)
    if len(far := np.flatnonzero(gap_m > np.where(by_hand, FAR_TYPED_M, FAR_KEPT_M))):
        raise InputError(
            f"{_named(stations, far[0])} is far from the trips: {distance_text(gap_m[far[0]])} "
            "from the nearest. Check that its latitude comes first and that no sign or digit is "
            "lost, and that the plan and the trips are of one city."
        )


def _gaps_m(stations: Points, step: int, spots: Spots) -> Floats:
    """From each station to the nearest of every `step`-th of these trips, or infinity."""
    trips = spots.points.take(np.flatnonzero(spots.trips)[::step])
    chords = KDTree(trips.vectors(), balanced_tree=False).query(stations.vectors())[0]
    return np.where(np.isinf(chords), np.inf, chord_to_m(chords))


def _obeying(stations: Stations, by_hand: Flags, rules: Rules) -> Stations:
    """Put the stations that were typed on a street, and hold all new ones to the rules."""

    def refuse(broken: Flags, objection: str) -> None:
        if broken.any():
            station = _named(stations, int(broken.argmax()))
            raise InputError(f"{station} is {objection}. Choose another place for it.")

    placed, on_street = rules.stand(stations.points)
    off_street = f"over {distance_text(OFF_STREET_M)} from every kerb where a rank could be built"
    refuse(by_hand & ~on_street, off_street)
    lat, lon = np.where(by_hand, placed, stations.points)
    stations = stations.changed(lat=lat, lon=lon)
    for rule in rules.closed:
        refuse((by_hand | ~stations.existing) & ~rule.allows(stations.points), rule.objection)
    if by_hand.any():
        crowded = rules.crowded(stations.points)
        refuse(by_hand & crowded, "closer to another station than --spacing allows")
    return stations


def _named(stations: Stations, row: int) -> str:
    number, lat, lon = stations.table.loc[row, ["station", "lat", "lon"]]
    return f"{f'Station {number:.0f}' if number else 'The station'} at {lat:.5f}, {lon:.5f}"
