"""Measure how many trips left from today's stands, and how that share falls with the walk."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypedDict

import numpy as np

from geodbscan._core.arrays import Ints, tally
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan.stations.table import Stations
from geodbscan.trips.rows import Rows
from geodbscan.trips.stand_ids import BLANK_IDS, StandIds, recorded_ids
from geodbscan.walking.model import ROUNDING_M, Nearest, Walking, is_served

#: Where each band of walks ends. The last band has no end.
_BAND_ENDS_M = (25, 50, 100, 150, 200, 300, 400, 500)
#: A share of fewer rows than this is mostly chance.
LEAST_SERVED_ROWS = 30


class WalkBand(TypedDict):
    """The trips whose walk to the nearest stand is over `from_m` and at most `to_m`."""

    from_m: int
    to_m: int | None
    trips: int
    #: Those of them that left from a stand, and their share.
    departures: int
    share: float


class StandUse(TypedDict):
    """What the column of --from-stand says of today's stands."""

    #: The trips that left from one of them, and those that name a stand which is not among them.
    trips: int
    unmatched_trips: int
    #: The trips within a walk of a stand, those of them that left from one, and their share.
    #: The share is None if they are too few. All are None if trips are known only by area.
    served: int | None
    served_departures: int | None
    stand_share: float | None
    by_walk: list[WalkBand]


class MatchedIds(NamedTuple):
    """The trips that name a known stand, and those of each other id, most used first."""

    trips: int
    unknown: dict[str, int]


def stand_ids(stations: Stations) -> StandIds:
    """The ids of those stations that are stands. A new station's id is a candidate site's."""
    return StandIds.of(stations.table["ref"].where(stations.existing, ""), stations.points)


def match_ids(rows: Parts[Rows], stands: StandIds) -> MatchedIds:
    """Count the kept trips by whether the stand that they name is one of these."""
    trips: Counter[str] = sum(rows.each(_trips_by_id, "Matching stands"), Counter())
    matched = sum(trips.pop(one, 0) for one in stands.rows_by_id)
    unknown = sorted(trips.keys() - BLANK_IDS, key=lambda one: (-trips[one], one))
    return MatchedIds(matched, {one: trips[one] for one in unknown})


def _trips_by_id(rows: Rows) -> Counter[str]:
    ids, codes = recorded_ids(rows)
    trips: Counter[str] = Counter()
    for one, count in zip(ids, tally(codes, rows.weight[rows.kept], len(ids)), strict=True):
        trips[one] += int(count)
    return trips


def measure_stand_use(
    rows: Parts[Rows], stands: StandIds, matched: MatchedIds, walking: Walking | None
) -> StandUse:
    """Measure the share of trips that left from a stand.

    Trips whose nearest stand has no id are left out, since its departures cannot be told.

    Parameters
    ----------
    rows, stands, matched
        The trips, today's stands, and what `match_ids` found for them.
    walking
        How walks are measured, or None if the trips' positions are too rough to have any.

    Returns
    -------
    StandUse
    """
    use: StandUse = {
        "trips": matched.trips,
        "unmatched_trips": sum(matched.unknown.values()),
        "served": None,
        "served_departures": None,
        "stand_share": None,
        "by_walk": [],
    }
    if walking is None:
        return use
    count = partial(_count, stands, walking.finder(stands.points), walking.walk_m)
    *bands, served = np.sum(list(rows.each(count, "Matching stands")), axis=0).tolist()
    use["served"], use["served_departures"], served_rows = served
    if served_rows >= LEAST_SERVED_ROWS:
        use["stand_share"] = served[1] / served[0]
    starts, ends = (0, *_BAND_ENDS_M), (*_BAND_ENDS_M, None)
    use["by_walk"] = [
        {"from_m": start, "to_m": end, "trips": trips, "departures": left, "share": left / trips}
        for start, end, (trips, left, _) in zip(starts, ends, bands, strict=True)
        if trips
    ]
    return use


def _count(stands: StandIds, find: Callable[[Points], Nearest], walk_m: float, rows: Rows) -> Ints:
    """One part's trips, departures and rows: in each band, and then within the walk."""
    nearest = find(rows.points.take(rows.kept))
    can_tell = np.isin(nearest.station, np.append(stands.rows, -1))
    trips = rows.weight[rows.kept] * can_tell
    columns = trips, trips * (stands.left_from(rows) >= 0), (trips > 0).astype(np.int64)
    band = np.searchsorted(_BAND_ENDS_M, nearest.walk_m - ROUNDING_M)
    served = is_served(nearest.walk_m, walk_m)
    bands = len(_BAND_ENDS_M) + 1
    return np.column_stack([np.append(tally(band, n, bands), n[served].sum()) for n in columns])
