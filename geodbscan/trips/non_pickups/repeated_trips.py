"""Refuse a table that has several rows for each trip: its two ends, or the points of its route.

Rows are grouped by trip id, and also by time, since some files give every point of a route the time
at which the ride began. The table is refused if:

- most ids have rows in two places or more, and those rows fit one ride; or
- most times have rows in three places or more, and those keep together as a route does.

Only the 100 groups with the lowest hashes are judged, each with all its rows. So the sample is the
same however the rows are ordered or cut into parts.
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
from geodbscan.trips.parsing import RawRows, ReadJob
from geodbscan.trips.rows import KEPT
from geodbscan.trips.times.durations import DAY_MS, HOUR_MS
from geodbscan.trips.times.raw_times import NO_MOMENT

_JUDGED_GROUPS = 100
#: With fewer groups in several places than this, nothing is concluded.
_LEAST_GROUPS = 10
#: The rows of a larger group are not collected. It is an hour or a day, and not a ride.
_MOST_POINTS = 2000
#: The usual ride is shorter than this. Rows that share an id only because drivers number their
#: own trips from 1 lie much farther apart.
_RIDE_MS = HOUR_MS
#: With no clock times, ids stand for trips if over this share of them have just two rows.
_TWO_ENDS_SHARE = 0.9
#: A step shorter than this may be GPS noise between the rows of one party.
_MOVED_M = 20
#: A cab that waits leaves many points in one spot, so it drove if this share of its points moved.
_DRIVEN_SHARE = 0.25
#: Over `_NEARER_SHARE` of a route's points are `_NEARER_TIMES` as near to their own route as to
#: another. Among pickups that only share a time, either group is as likely to be the nearer.
_NEARER_SHARE = 0.6
_NEARER_TIMES = 3


class _Groups(NamedTuple):
    """Some groups of rows."""

    #: Each group's number of rows, indexed by its hash.
    sizes: pd.Series
    #: Columns `group`, `lat`, `lon` and `moment`, for the groups that are not too large.
    rows: pd.DataFrame


def refuse_repeated_trips(raw: Parts[RawRows], jobs: list[ReadJob]) -> None:
    """Raise an InputError if most trips have rows in several places."""
    suspects = [job for job in jobs if job.non_pickup.may_repeat_trips]
    if not any(job.non_pickup.trip_id is not None or job.time.columns for job in suspects):
        return
    parts = raw.each(partial(_sample, {job.number for job in suspects}), "Cleaning")
    samples = [sample for sample in parts if sample is not None]
    if not samples:
        return
    by_id, by_time = map(_merged, zip(*samples, strict=True))
    if _are_trips(by_id):
        job = next(job for job in suspects if job.non_pickup.trip_id is not None)
        shared = f"one {job.table.names[job.non_pickup.trip_id or 0]!r}"
    elif _are_routes(by_time):
        job = suspects[0]
        shared = "one time"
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
    if raw.part_id.table not in tables:
        return None
    counted = (raw.rejected == KEPT) & raw.wanted
    moment = np.where(raw.times.hour < 0, NO_MOMENT, raw.times.moments_ms())
    return (
        _lowest_groups(raw, moment, raw.trip_id, counted & (raw.trip_id != NO_ID)),
        _lowest_groups(raw, moment, moment, counted & (moment != NO_MOMENT)),
    )


def _lowest_groups(raw: RawRows, moment: Ints, keys: Ints, counted: Flags) -> _Groups:
    """Of the groups of `counted` rows that share a key, those with the lowest hashes."""
    rows = np.flatnonzero(counted)
    codes, distinct = pd.factorize(keys[rows])
    # Each file may number its trips from 1, so the table's number is part of the hash.
    hashes = pd.util.hash_array(pd.util.hash_array(distinct) + np.uint64(raw.part_id.table))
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


def _distinct_positions(groups: _Groups, least: int) -> pd.DataFrame | None:
    """The distinct positions of the groups that have at least so many, or None unless most do."""
    positions = groups.rows.drop_duplicates(["group", "lat", "lon"])
    positions = positions[positions.groupby("group")["lat"].transform("size") >= least]
    count = positions["group"].nunique()
    return positions if count >= _LEAST_GROUPS and 2 * count > len(groups.sizes) else None


def _are_trips(groups: _Groups) -> bool:
    """Whether rows that share an id are in several places, and belong to one ride."""
    positions = _distinct_positions(groups, least=2)
    if positions is None:
        return False
    rows = groups.rows[groups.rows["group"].isin(positions["group"])]
    timed = rows[rows["moment"] != NO_MOMENT]
    if (timed["moment"] % DAY_MS).any():  # Times that are all midnight are only dates.
        moments = timed.groupby("group")["moment"]
        return bool((moments.max() - moments.min()).median() <= _RIDE_MS)
    return bool((groups.sizes == 2).mean() > _TWO_ENDS_SHARE) or _are_routes(groups)


def _are_routes(groups: _Groups) -> bool:
    """Whether each group's points keep together, and away from those of the next group."""
    positions = _distinct_positions(groups, least=3)
    if positions is None:
        return False
    trees = [KDTree(Points.of(group).vectors()) for _, group in positions.groupby("group")]
    shares = []
    for tree, next_tree in zip(trees, [*trees[1:], trees[0]], strict=True):
        # A point's nearest neighbour in its own group is itself, so the second is taken.
        within_m = chord_to_m(tree.query(tree.data, k=2)[0][:, 1])
        to_next_m = chord_to_m(next_tree.query(tree.data)[0])
        moved = within_m > _MOVED_M
        is_nearer = _NEARER_TIMES * within_m < to_next_m
        shares.append(is_nearer[moved].mean() if moved.mean() > _DRIVEN_SHARE else 0)
    return bool(np.mean(shares) > _NEARER_SHARE)
