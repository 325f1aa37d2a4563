"""Bring each vehicle's pings together, and reject those that are not pickups."""

from collections import Counter
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.parts import Columns, Parts
from geodbscan.errors import InputError
from geodbscan.trips.parsing import Job, RawRows
from geodbscan.trips.rows import KEPT, NOT_PICKUP, UNREADABLE
from geodbscan.trips.times.raw_times import NO_MOMENT
from geodbscan.trips.times.time_checks import TimeDecision
from geodbscan.trips.traces.trace_columns import NO_VEHICLE, OCCUPIED, UNKNOWN
from geodbscan.trips.traces.trace_pickups import Pickups, find_pickups

_STEP = "Finding pickups"
#: Few enough to sort within the processor's cache.
_GROUP_PINGS = 1 << 18
#: Real fleets have under one leap in a hundred pings. Two tracks taken for one have about half.
_MOST_LEAPS = 0.2
#: Fewer leaps than this may be one bad spell in a short file.
_LEAST_LEAPS = 20


class _Sequencing(NamedTuple):
    """What a part needs to know of the whole input to put its pings in sequence."""

    times: list[TimeDecision]  # by table
    offsets: dict[tuple[int, int], int]  # of each part's first row
    groups: int
    #: Whether a vehicle's pings in one file have nothing to do with those in another.
    by_file: bool = False


def keep_pickups(
    raw: Parts[RawRows],
    jobs: list[Job],
    counts: list[Counter[str]],
    times: list[TimeDecision],
    offsets: dict[tuple[int, int], int],
) -> tuple[Parts[RawRows], list[str]]:
    """The rows with every ping but the pickups rejected, and warnings for the user.

    `counts` and `times` are each table's, and `offsets` the number of rows before each part.
    Raises an InputError where the pings cannot be put in sequence, or hold no pickup.
    """
    total: Counter[str] = sum(counts, Counter())
    _refuse_unreadable(jobs[0], total)
    how = _Sequencing(times, offsets, total["rows"] // _GROUP_PINGS + 1)
    found, has_dates = _find(raw, how), bool(total["dated"])
    if _is_tangled(found) and not has_dates and len(jobs) > 1:  # Each file may be another day.
        found = _find(raw, how._replace(by_file=True))
    warnings = []
    if _is_tangled(found):
        fault = (
            f"{found.impossible / found.pings:.0%} of the pings are farther from the one before "
            "than a cab can drive, so several vehicles or days seem to be taken for one. Name the "
            "vehicle's column with --vehicle, and the date's and the time's with --time."
        )
        if not (has_dates and all("vehicle" in job.columns_used() for job in jobs)):
            raise InputError(fault)
        warnings.append(fault)
    if not len(found.rows):
        raise InputError(
            f"Found no pickup in {total['rows']:,} pings: no vehicle goes from vacant to occupied "
            "and stays so. Check --occupied or --vacant, and --vehicle. If every row is a pickup, "
            "give only --all-pickups."
        )
    return raw.mapped(partial(_marked, how, found.rows), _STEP), warnings


def ping_evidence(raw: RawRows) -> Counter[str]:
    """How many of a part's pings have a state that can be read."""
    return Counter(stated=int((raw.pings.state != UNKNOWN).sum())) if raw.pings else Counter()


def _refuse_unreadable(job: Job, total: Counter[str]) -> None:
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


def _is_tangled(found: Pickups) -> bool:
    return found.impossible > max(_MOST_LEAPS * found.pings, _LEAST_LEAPS)


def _find(raw: Parts[RawRows], how: _Sequencing) -> Pickups:
    """The pickups of all vehicles. Only their rows' numbers come to this process."""
    groups = raw.regrouped(partial(_addressed, how), how.groups, find_pickups, _STEP)
    rows, pings, impossible = zip(*groups, strict=True)
    return Pickups(np.sort(np.concatenate(rows)), sum(pings), sum(impossible))


def _moments(how: _Sequencing, raw: RawRows) -> tuple[Ints, Flags]:
    """Each ping's moment, and which pings have all that a place in a sequence needs."""
    assert raw.pings
    vehicle, state, clock = raw.pings
    # Where day and month are in doubt, either reading puts a day's pings in order.
    verdict = how.times[raw.place[0]]
    moment = clock.moments_ms(
        verdict.apply(clock)[0] if verdict.order and verdict.has_clock else None
    )
    return moment, (moment != NO_MOMENT) & (state != UNKNOWN) & (vehicle != NO_VEHICLE)


def _addressed(how: _Sequencing, raw: RawRows) -> Columns:
    """A part's pings, each with the group that its vehicle goes `to`."""
    assert raw.pings
    moment, usable = _moments(how, raw)
    vehicle = raw.pings.vehicle
    if how.by_file:
        vehicle = pd.util.hash_array(vehicle) + np.uint64(raw.place[0])
    # A ping with a faulty position still tells the cab's state.
    lat, lon = (np.where(raw.rejected == KEPT, axis, np.nan) for axis in raw.points)
    columns = {
        "to": (vehicle % np.uint64(how.groups)).astype(np.int32),
        "vehicle": vehicle,
        "moment": moment,
        "occupied": raw.pings.state == OCCUPIED,
        "lat": lat,
        "lon": lon,
        "wanted": raw.wanted,
        "row": how.offsets[raw.place] + np.arange(len(moment)),
    }
    return columns if usable.all() else {name: cells[usable] for name, cells in columns.items()}


def _marked(how: _Sequencing, pickups: Ints, raw: RawRows) -> RawRows:
    first = how.offsets[raw.place]
    own = pickups[slice(*np.searchsorted(pickups, [first, first + raw.points.size]))]
    reason = np.where(_moments(how, raw)[1], np.uint8(NOT_PICKUP), np.uint8(UNREADABLE))
    reason[own - first] = KEPT
    return raw._replace(rejected=np.where(raw.rejected == KEPT, reason, raw.rejected), pings=None)
