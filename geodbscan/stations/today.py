"""Today's stands: those that exist, as they are before any closure, move or new station.

A plan's tables always tell what today is. It is the rows of closed.csv, which lists each stand that
closes or moves at the place where it is now, with the plan's existing stands that are not in there.
"""

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats
from geodbscan._core.sphere import Points, distance_m
from geodbscan.inputs.geography.places import Places
from geodbscan.stations.table import Stations
from geodbscan.walking.straight import StraightLine

#: What says which stand a row is. A stand that closed before it was numbered has the number 0.
COLUMNS = ["station", "lat", "lon", "name", "ref"]
#: A shorter move is rounding, such as a spreadsheet's, and nobody's decision.
LEAST_MOVE_M = 1.0


def todays_rows(stations: pd.DataFrame, closed: pd.DataFrame | None) -> pd.DataFrame:
    """The `COLUMNS` of today's stands, from a plan's stations.csv and any closed.csv."""
    stands = stations[stations["existing"]]
    if closed is not None:
        stands = pd.concat([stands[~stands["station"].isin(closed["station"])], closed])
    return stands.reindex(columns=COLUMNS).astype(object).fillna({"station": 0, "ref": ""})


def as_stands(rows: pd.DataFrame) -> Stations:
    """The stands in a table with the `COLUMNS`."""
    places = Places.unnamed(Points.of(rows))
    places = places._replace(names=rows["name"].to_numpy(), refs=rows["ref"].to_numpy())
    return Stations.at(places, station=rows["station"].to_numpy(np.int64), existing=True)


def corrected(today: Stations, table: Stations) -> Stations:
    """Today's stands, after someone has edited the `existing` column of a plan's `table`.

    A row that is newly marked as existing is a stand today, and one that has lost the mark is not.
    """
    numbers = today.numbers[today.numbers > 0]
    is_no_stand = np.isin(today.numbers, table.numbers[~table.existing]) & (today.numbers > 0)
    newly_marked = table.take(table.existing & ~np.isin(table.numbers, numbers))
    return today.take(~is_no_stand).joined(newly_marked)


def with_built(stations: Stations, stands: Stations) -> Stations:
    """The same stations, with each that is where one of these stands is marked as existing."""
    apart_m = StraightLine(LEAST_MOVE_M).finder(stands.points)(stations.points).walk_m
    return stations.changed(existing=stations.existing | (apart_m <= LEAST_MOVE_M))


def not_among(stands: Stations, known: Stations) -> Stations:
    """Those of some stands that match none of the `known` stations by place or ref, unnumbered."""
    apart_m = StraightLine(LEAST_MOVE_M).finder(known.points)(stands.points).walk_m
    has_known_ref = stands.table["ref"].isin(set(known.table["ref"]) - {""}).to_numpy()
    unknown = stands.take((apart_m > LEAST_MOVE_M) & ~has_known_ref)
    return Stations(unknown.changed(station=0).table)


def changes_to(today: Stations, planned: Stations) -> tuple[Flags, Floats]:
    """What a plan does to each of today's stands.

    Parameters
    ----------
    today
        The stands as they are. Those from a plain file of stands have no numbers yet.
    planned
        The plan's stations, all numbered.

    Returns
    -------
    stays
        Whether the stand is still where it is.
    moved_m
        How far it moves, or NaN if it stays or closes.
    """
    stands = planned.take(planned.existing)
    by_number = stands.table.set_index("station").reindex(today.numbers)
    moved_m = distance_m(today.points, Points.of(by_number))
    # A stand with no number cannot have been moved, so it is known by all else about it.
    just_numbered = stands.take(~np.isin(stands.numbers, today.numbers))
    stays = moved_m < LEAST_MOVE_M
    unnumbered = today.numbers == 0
    stays[unnumbered] = _identities(today.take(unnumbered)).isin(_identities(just_numbered))
    return stays, np.where(stays, np.nan, moved_m)


def _identities(stands: Stations) -> pd.MultiIndex:
    """Each stand's position and labels, and its turn among any others that have the same."""
    described = stands.table[["lat", "lon", "name", "ref"]]
    turn = described.groupby(list(described)).cumcount()
    return pd.MultiIndex.from_frame(described.assign(turn=turn))
