"""Refuse a table that has several rows for each trip: its two ends, or the points of its route.

Rows are grouped by trip id, and by time. The groups with the lowest hashes are judged, each with
all its rows, so the sample is the same however the rows are ordered or cut into parts.
"""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points, chord_to_m
from geodbscan.errors import InputError
from geodbscan.trips.non_pickups.trip_ids import NO_ID
from geodbscan.trips.parsing import Job, RawRows
from geodbscan.trips.rows import KEPT
from geodbscan.trips.times.raw_times import NO_MOMENT

_JUDGED_GROUPS, _LEAST_GROUPS = 100, 10
#: The rows of a larger group are not collected. It is an hour or a day, and not a ride.
_MOST_POINTS = 2000
#: The usual ride is shorter than this. A number that each driver counts anew spans far longer.
_RIDE_MS = 3_600_000
#: A step shorter than this may be GPS noise between the rows of one party.
_MOVED_M = 20
#: A point of a route is so many times nearer to its own route than to another. Among pickups that
#: only share a time, either is as likely to be the nearer.
_NEARER, _NEARER_SHARE = 3, 0.6


class _Groups(NamedTuple):
    """Some groups of rows, by their hashes."""

    sizes: pd.Series
    #: Columns `group`, `lat`, `lon` and `moment`, for the groups that are not too large.
    rows: pd.DataFrame


def refuse_repeated_trips(raw: Parts[RawRows], jobs: list[Job]) -> None:
    """Raise an InputError if most trips have rows in several places."""
    suspects = [job for job in jobs if job.signs.may_repeat_trips]
    if not any(job.signs.trip_id is not None or job.time.columns for job in suspects):
        return
    parts = raw.each(partial(_sample, {job.number for job in suspects}), "Cleaning")
    if not (samples := list(filter(None, parts))):
        return
    by_id, by_time = map(_merged, zip(*samples, strict=True))
    if _are_trips(by_id):
        job = next(job for job in suspects if job.signs.trip_id is not None)
        shared = f"one {job.table.names[job.signs.trip_id or 0]!r}"
    elif _are_routes(by_time):
        job, shared = suspects[0], "one time"
    else:
        return
    raise InputError(
        f"{job.table.name} seems to have a row for each end of a trip or each point of its route: "
        f"rows with {shared} lie in several places. Only a trip's first point is a pickup. Keep "
        "those with --where COLUMN=VALUE, or save them as a file of their own. If every "
        "row is a pickup after all, say so with --all-pickups."
    )


def _sample(tables: Collection[int], raw: RawRows) -> tuple[_Groups, _Groups] | None:
    """A part's lowest groups by id and by time, if it is of one of these tables."""
    if raw.place[0] not in tables:
        return None
    counted = (raw.rejected == KEPT) & raw.wanted
    moment = np.where(raw.clock.hour < 0, NO_MOMENT, raw.clock.moments_ms())
    return (
        _lowest(raw, moment, raw.trip_id, counted & (raw.trip_id != NO_ID)),
        _lowest(raw, moment, moment, counted & (moment != NO_MOMENT)),
    )


def _lowest(raw: RawRows, moment: Ints, keys: Ints, counted: Flags) -> _Groups:
    """Of the groups of `counted` rows that share a key, those with the lowest hashes."""
    rows = np.flatnonzero(counted)
    codes, distinct = pd.factorize(keys[rows])
    # Each file may number its trips from 1.
    hashes = pd.util.hash_array(pd.util.hash_array(distinct) + np.uint64(raw.place[0]))
    sizes = np.bincount(codes, minlength=len(hashes))
    is_low = np.ones(len(hashes), bool)
    if len(hashes) > _JUDGED_GROUPS:
        is_low = hashes < np.partition(hashes, _JUDGED_GROUPS)[_JUDGED_GROUPS]
    taken = (is_low & (sizes <= _MOST_POINTS))[codes]
    lat, lon = raw.points.take(rows[taken])
    table = {"group": hashes[codes[taken]], "lat": lat, "lon": lon, "moment": moment[rows[taken]]}
    return _Groups(pd.Series(sizes[is_low], hashes[is_low]), pd.DataFrame(table))


def _merged(parts: Sequence[_Groups]) -> _Groups:
    """The lowest groups of all parts."""
    sizes = pd.concat([part.sizes for part in parts]).groupby(level=0).sum().iloc[:_JUDGED_GROUPS]
    rows = pd.concat([part.rows for part in parts])
    return _Groups(sizes, rows[rows["group"].isin(sizes.index[sizes <= _MOST_POINTS])])


def _with_places(groups: _Groups, least: int) -> pd.DataFrame:
    """The distinct positions of the groups that have so many, if most do, and otherwise none."""
    places = groups.rows.drop_duplicates(["group", "lat", "lon"])
    places = places[places.groupby("group")["lat"].transform("size") >= least]
    count = places["group"].nunique()
    return places if count >= _LEAST_GROUPS and 2 * count > len(groups.sizes) else places[:0]


def _are_trips(groups: _Groups) -> bool:
    """Whether rows that share an id are in several places, and belong to one ride."""
    if (places := _with_places(groups, 2)).empty:
        return False
    rows = groups.rows[groups.rows["group"].isin(places["group"])]
    # Times that are all midnight are dates.
    timed = rows[rows["moment"] != NO_MOMENT]
    if (timed["moment"] % 86_400_000).any():
        moments = timed.groupby("group")["moment"]
        return bool((moments.max() - moments.min()).median() <= _RIDE_MS)
    return bool((groups.sizes == 2).mean() > 0.9) or _are_routes(groups)


def _are_routes(groups: _Groups) -> bool:
    """Whether each group's points keep together, and away from those of the next group."""
    if (places := _with_places(groups, 3)).empty:
        return False
    trees = [KDTree(Points.of(own).vectors()) for _, own in places.groupby("group")]
    shares = []
    for tree, other in zip(trees, [*trees[1:], trees[0]], strict=True):
        own_m = chord_to_m(tree.query(tree.data, 2)[0][:, 1])
        other_m = chord_to_m(other.query(tree.data)[0])
        moved = own_m > _MOVED_M
        # A cab that waits leaves many points, so a few steps show that it also drove.
        has_driven = moved.mean() > 0.25
        shares.append((_NEARER * own_m < other_m)[moved].mean() if has_driven else 0)
    return bool(np.mean(shares) > _NEARER_SHARE)
