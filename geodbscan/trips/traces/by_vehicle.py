"""Bring each vehicle's pings together, and reject those that are not pickups.

A vehicle's pings may lie in any part of any file. So the pings are dealt into groups by a hash of
their vehicle, each group is searched by itself, and only the pickups' row numbers come back.
A *leap* is a step from one ping to the next that no cab could drive.
"""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.parts import Columns, Parts
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError, Notice, notice
from geodbscan.notices import full_text
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.parsing import PartId, RawRows, ReadJob
from geodbscan.trips.rows import KEPT, NOT_PICKUP, STOOD_CAB, STOOD_S, UNREADABLE
from geodbscan.trips.times.raw_times import NO_MOMENT
from geodbscan.trips.times.time_checks import TimeDecision
from geodbscan.trips.traces.trace_columns import NO_VEHICLE, OCCUPIED, UNKNOWN
from geodbscan.trips.traces.trace_pickups import Pickups, find_pickups

_STEP = "Finding pickups"
#: The pings in a group: few enough to sort within the processor's cache.
_GROUP_PINGS = 1 << 18
#: Real fleets have under one leap in a hundred pings. Two tracks taken for one have about half.
_MOST_LEAP_SHARE = 0.2
#: Fewer leaps than this may be one bad spell in a short file.
_LEAST_LEAPS = 20


class _Grouping(NamedTuple):
    """What a part needs to know of the whole input to put its pings in sequence."""

    #: For each table.
    times: list[TimeDecision]
    #: The number of rows of the input before each part.
    offsets: dict[PartId, int]
    groups: int
    with_dropoffs: bool
    #: Whether a vehicle's pings in one file have nothing to do with those in another.
    by_file: bool = False


def keep_pickups(
    raw: Parts[RawRows],
    jobs: list[ReadJob],
    by_table: list[Evidence],
    times: list[TimeDecision],
    offsets: dict[PartId, int],
) -> tuple[Parts[RawRows], list[Notice]]:
    """Reject every ping that is not a pickup.

    Parameters
    ----------
    jobs, by_table, times
        Each table's job, its summed evidence, and how its times are to be taken.
    offsets
        The number of rows of the input before each part.

    Returns
    -------
    rows : Parts of RawRows
        With the other pings NOT_PICKUP, or UNREADABLE if they lack a time, a state or a vehicle.
        If any taxi stood before a pickup, they have the extra columns STOOD_S and STOOD_CAB.
        If rides are wanted, the pickups have theirs.
    warnings : list of Notice

    Raises
    ------
    InputError
        If the pings cannot be put in sequence, or hold no pickup.
    """
    total: Evidence = sum(by_table, Counter())
    _refuse_unreadable(jobs[0], total)
    grouping = _Grouping(
        times, offsets, total["rows"] // _GROUP_PINGS + 1, jobs[0].ride is not None
    )
    has_dates = bool(total["dated"])
    pickups = _find_in_groups(raw, grouping)
    if _has_mixed_tracks(pickups) and not has_dates and len(jobs) > 1:
        # With only clock times, each file may be another day of the same vehicles.
        pickups = _find_in_groups(raw, grouping._replace(by_file=True))
    warnings = []
    if _has_mixed_tracks(pickups):
        warning = notice("mixed_tracks", share=pickups.leaps / pickups.pings)
        if not (has_dates and all("vehicle" in job.columns_used() for job in jobs)):
            raise InputError(full_text(warning))
        warnings.append(warning)
    if not len(pickups.rows):
        raise InputError(
            f"Found no pickup in {total['rows']:,} pings: no vehicle goes from vacant to occupied "
            "and stays so. Check --occupied or --vacant, and --vehicle. If every row is a pickup, "
            "give only --all-pickups."
        )
    return raw.mapped(partial(_with_others_rejected, grouping, pickups), _STEP), warnings


def ping_evidence(raw: RawRows) -> Evidence:
    """How many of a part's pings have a state that can be read."""
    if raw.pings is None:
        return Counter()
    return Counter(stated=int((raw.pings.state != UNKNOWN).sum()))


def _refuse_unreadable(job: ReadJob, total: Evidence) -> None:
    used = job.columns_used()
    if job.trace and 2 * total["stated"] < total["rows"]:
        role = job.trace.flag.role
        raise InputError(
            f"Most cells of {used[role]!r} say neither yes nor no. Give --{role} the value that "
            f"means {role} too, as COLUMN=VALUE."
        )
    if not total["past_midnight"] + total["like_hours"]:
        raise InputError(
            f"Pings are put in order of time, and {used['time']!r} has no clock times that can "
            "be read. Name another column with --time, or give --date-format."
        )


def _has_mixed_tracks(pickups: Pickups) -> bool:
    return pickups.leaps > max(_MOST_LEAP_SHARE * pickups.pings, _LEAST_LEAPS)


def _find_in_groups(raw: Parts[RawRows], grouping: _Grouping) -> Pickups:
    """The pickups of all the vehicles, in order of row, and with the vehicles numbered from 1."""
    find = partial(find_pickups, with_dropoffs=grouping.with_dropoffs)
    groups = raw.regrouped(partial(_pings_with_groups, grouping), grouping.groups, find, _STEP)
    *arrays, pings, leaps = zip(*groups, strict=True)
    rows, stood_s, hashes, dropoffs = map(np.concatenate, arrays)
    # A hash could be traced back to a short id, by trying them all.
    vehicle = pd.factorize(hashes, sort=True)[0].astype(np.int32) + 1
    order = np.argsort(rows)
    return Pickups(
        rows[order], stood_s[order], vehicle[order], dropoffs[order], sum(pings), sum(leaps)
    )


def _usable_moments(grouping: _Grouping, raw: RawRows) -> tuple[Ints, Flags]:
    """Each ping's time in milliseconds, and which pings have a time, a state and a vehicle."""
    assert raw.pings
    vehicle, state, times = raw.pings
    decision = grouping.times[raw.part_id.table]
    if decision.order and decision.has_clock:
        moment = times.moments_ms(decision.apply(times)[0])
    else:  # Where day and month are in doubt, either reading puts a day's pings in order.
        moment = times.moments_ms()
    return moment, (moment != NO_MOMENT) & (state != UNKNOWN) & (vehicle != NO_VEHICLE)


def _pings_with_groups(grouping: _Grouping, raw: RawRows) -> Columns:
    """A part's usable pings as `find_pickups` takes them, and in "to" each one's group."""
    assert raw.pings
    moment, usable = _usable_moments(grouping, raw)
    vehicle = raw.pings.vehicle
    if grouping.by_file:
        vehicle = pd.util.hash_array(vehicle) + np.uint64(raw.part_id.table)
    # A ping with a faulty position still tells the cab's state.
    lat, lon = (np.where(raw.rejected == KEPT, axis, np.nan) for axis in raw.points)
    columns = {
        "to": (vehicle % np.uint64(grouping.groups)).astype(np.int32),
        "vehicle": vehicle,
        "moment": moment,
        "occupied": raw.pings.state == OCCUPIED,
        "lat": lat,
        "lon": lon,
        "wanted": raw.wanted,
        "row": grouping.offsets[raw.part_id] + np.arange(len(moment)),
    }
    return columns if usable.all() else {name: cells[usable] for name, cells in columns.items()}


def _with_others_rejected(grouping: _Grouping, pickups: Pickups, raw: RawRows) -> RawRows:
    """A part in which only the `pickups` of the whole input are still kept, with their waits."""
    first = grouping.offsets[raw.part_id]
    own = slice(*np.searchsorted(pickups.rows, [first, first + raw.points.size]))
    rows = pickups.rows[own] - first
    _, usable = _usable_moments(grouping, raw)
    reason = np.where(usable, np.uint8(NOT_PICKUP), np.uint8(UNREADABLE))
    reason[rows] = KEPT
    extra = dict(raw.extra)
    if pickups.stood_s.any():
        stood = pickups.stood_s[own] > 0
        is_blank = np.ones(raw.points.size, bool)
        is_blank[rows[stood]] = False
        for name, values, dtype in (
            (STOOD_S, pickups.stood_s, np.int16),
            (STOOD_CAB, pickups.vehicle, np.int32),
        ):
            column = np.zeros(raw.points.size, dtype)
            column[rows] = values[own]
            extra[name] = pd.arrays.IntegerArray(column, is_blank)
    rejected = np.where(raw.rejected == KEPT, reason, raw.rejected)
    ride = raw.ride
    if ride:
        lat, lon, duration_s = ends = np.full((3, raw.points.size), np.nan)
        ends[:, rows] = pickups.dropoffs[own].T
        ride = ride._replace(dropoff=Points(lat, lon), duration_s=duration_s)
    return raw._replace(rejected=rejected, extra=extra, pings=None, ride=ride)
