"""Judge the rides by what their whole tables say, and blank each value that is bad.

As in `cleaning`, every decision comes from counts over all the parts, so it does not depend on how
the rows were cut. No row is ever rejected here.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points, distance_m
from geodbscan.errors import InputError, Notice, notice
from geodbscan.trips.evidence import Evidence, rows_by_item
from geodbscan.trips.filters import Filters
from geodbscan.trips.parsing import RawRows, ReadJob, mark_impossible
from geodbscan.trips.positions import slips, strays
from geodbscan.trips.rides import amounts
from geodbscan.trips.rides.dropoff_columns import LONGEST_RIDE_M
from geodbscan.trips.rides.duration_columns import speed_evidence, unit_by_speeds
from geodbscan.trips.rides.raw_rides import RawRides
from geodbscan.trips.rides.ride_times import Moments, seconds_between
from geodbscan.trips.rows import FAR, KEPT, REASONS, RIDE_COLUMNS, STRAY, UNREADABLE, Rows
from geodbscan.trips.times.durations import HOUR_S
from geodbscan.trips.times.raw_times import NO_TIME, RawTimes
from geodbscan.trips.times.time_checks import TimeDecision, decide_times, time_evidence

_STEP = "Cleaning rides"
#: A longer ride is a meter that was left running.
_LONGEST_RIDE_S = 6 * HOUR_S
#: In a straight line.
_TOP_KMH = 200
#: Fewer rides than this can be slow by chance.
_LEAST_MEASURED = 20


class _Clocks(NamedTuple):
    """How to take a table's times of pickup and of drop-off, and the zone that they are in."""

    start: TimeDecision
    end: TimeDecision
    zone: str | None


class _TableDecision(NamedTuple):
    """How to take one table's rides. Each is None if it is not needed or cannot be told."""

    clocks: _Clocks | None
    unit_s: float | None
    decimal_mark: str | None


class RideDecisions(NamedTuple):
    """What the whole input has settled: for each table, and the places that trips come from."""

    tables: list[_TableDecision]
    places: strays.Places | None


class _PartEvidence(NamedTuple):
    table: int
    #: Of the fares and the speeds, and of the drop-offs' times.
    rides: Evidence
    times: Evidence


def decide_rides(
    raw: Parts[RawRows],
    jobs: list[ReadJob],
    pickup_times: list[TimeDecision],
    places: strays.Places | None,
) -> RideDecisions:
    """Settle each table's order of dates, unit of durations and decimal mark of fares.

    Parameters
    ----------
    raw
        The rows of all the tables, with their rides.
    jobs, pickup_times
        Each table's job, and how its pickups' times are taken.
    places
        Where the pickups are, if that could be told.

    Raises
    ------
    InputError
        If a table's durations have no unit, and their speeds do not show one.
    """
    by_table: list[Evidence] = [Counter() for _ in jobs]
    times_by_table: list[Evidence] = [Counter() for _ in jobs]
    for part in raw.each(_part_evidence, _STEP):
        by_table[part.table].update(part.rides)
        times_by_table[part.table].update(part.times)
    ends = [
        replace(job, time=job.ride.times.end) if job.ride and job.ride.times else job
        for job in jobs
    ]
    end_times = decide_times(ends, times_by_table, Filters())
    # A small file follows the others that have its header.
    by_header: dict[tuple[str, ...], Evidence] = {job.header: Counter() for job in jobs}
    for job, evidence in zip(jobs, by_table, strict=True):
        by_header[job.header].update(evidence)
    tables = []
    for job, evidence, start, end in zip(jobs, by_table, pickup_times, end_times, strict=True):
        pooled = by_header[job.header]
        unit_s = unit_by_speeds(evidence) or unit_by_speeds(pooled)
        if evidence["bare"] and unit_s is None:
            raise _unknown_unit(job)
        clocks = _Clocks(start, end, job.ride.times.zone) if job.ride and job.ride.times else None
        shows_mark = any(rows_by_item(evidence, "decimal").values())
        mark = amounts.decimal_mark(evidence if shows_mark else pooled)
        tables.append(_TableDecision(clocks, unit_s, mark))
    return RideDecisions(tables, places)


def _unknown_unit(job: ReadJob) -> InputError:
    name = job.columns_used()["duration"]
    return InputError(
        f"The durations in {name!r} of {job.table.name} have no unit, and the rides' speeds do not "
        f'show one. Give it, as in --duration "{name}=s" or --duration "{name}=min".'
    )


def _part_evidence(raw: RawRows) -> _PartEvidence:
    assert raw.ride
    ride = raw.ride
    is_kept = raw.rejected == KEPT
    is_bare = is_kept & (ride.bare_duration > 0)
    dropoff = ride.dropoff.take(is_bare)
    apart_m = _apart_m(raw.points.take(is_bare), dropoff, _plain_faults(dropoff) == KEPT)
    apart_m[apart_m > LONGEST_RIDE_M] = np.nan
    evidence = ride.evidence + speed_evidence(apart_m, ride.bare_duration[is_bare])
    evidence["bare"] = int(is_bare.sum())
    return _PartEvidence(raw.part_id.table, evidence, time_evidence(ride.end, is_kept))


def _apart_m(pickup: Points, dropoff: Points, chosen: Flags) -> Floats:
    """The straight line of each chosen ride, and NaN for the others."""
    apart_m = np.full(pickup.size, np.nan)
    apart_m[chosen] = distance_m(pickup.take(chosen), dropoff.take(chosen))
    return apart_m


def with_judged_rides(decisions: RideDecisions, raw: RawRows, rows: Rows) -> tuple[Rows, Evidence]:
    """Give a part's final rows their rides.

    Returns
    -------
    rows
        With the `RIDE_COLUMNS` among the extra ones.
    faults
        For `ride_warnings`: how many of the kept rows have each fault.
    """
    assert raw.ride
    ride = raw.ride
    decision = decisions.tables[raw.part_id.table]
    code = _plain_faults(ride.dropoff)
    apart_m = _apart_m(
        rows.points, ride.dropoff, (code == KEPT) & (_plain_faults(rows.points) == KEPT)
    )
    code = _with_strays(ride.dropoff, code, apart_m, decisions.places)
    apart_m[code != KEPT] = np.nan
    duration_s = _durations_s(ride, decision)
    fare, is_in_doubt = _fares(ride, decision.decimal_mark)

    # Of several faults of one value, the first counts.
    by_value: dict[str, dict[str, Flags]] = {
        "position": {reason: code == i for i, reason in enumerate(REASONS[:STRAY], UNREADABLE)},
        "duration": {
            "unreadable": np.isnan(duration_s),
            "not_positive": duration_s <= 0,
            "too_long": duration_s > _LONGEST_RIDE_S,
            "too_fast": 3.6 * apart_m > _TOP_KMH * duration_s,
        },
        "fare": {"in_doubt": is_in_doubt, "unreadable": ~np.isfinite(fare), "negative": fare < 0},
    }
    kept = rows.kept
    faults = speed_evidence(apart_m[kept], duration_s[kept])
    faults["kept"] = int(kept.sum())
    is_bad = {value: np.zeros(len(kept), bool) for value in by_value}
    for value, by_reason in by_value.items():
        for reason, has_fault in by_reason.items():
            faults[value, reason] = int((has_fault & kept & ~is_bad[value]).sum())
            is_bad[value] |= has_fault
    columns = [np.where(is_bad["position"], np.nan, axis) for axis in ride.dropoff]
    columns.append(np.where(is_bad["duration"], np.nan, duration_s))
    columns.append(np.where(is_bad["fare"], np.nan, fare))
    return rows._replace(extra=rows.extra | dict(zip(RIDE_COLUMNS, columns, strict=True))), faults


def _plain_faults(points: Points) -> Ints:
    """The code of each position by what it says for itself."""
    code = np.full(points.size, KEPT, np.uint8)
    mark_impossible(points, code)
    code[~(np.isfinite(points.lat) & np.isfinite(points.lon))] = UNREADABLE
    return code


def _with_strays(
    dropoff: Points, code: Ints, apart_m: Floats, places: strays.Places | None
) -> Ints:
    """Judge drop-offs as pickups are, but keep those that are a ride from a place or the pickup."""
    if places is None:
        return np.where(apart_m > LONGEST_RIDE_M, np.uint8(STRAY), code)
    code = strays.mark_far_rows(dropoff, code, places)
    far = np.flatnonzero(code == FAR)
    is_near_place = slips.near(places.tree, dropoff.take(far), LONGEST_RIDE_M)
    code[far] = np.where(is_near_place | (apart_m[far] <= LONGEST_RIDE_M), KEPT, STRAY)
    return code


def _durations_s(ride: RawRides, decision: _TableDecision) -> Floats:
    if decision.clocks:
        start, end, zone = decision.clocks
        # The drop-off's order of day and month is left open, since the pickup's date settles it.
        ends = _moments(ride.start, start, start.order), _moments(ride.end, end, None)
        return seconds_between(*ends, zone)
    from_bare_s = ride.bare_duration * (decision.unit_s or np.nan)
    return np.where(np.isnan(ride.duration_s), from_bare_s, ride.duration_s)


def _moments(raw: RawTimes, decision: TimeDecision, order: str | None) -> Moments:
    """The times in this order of day and month, or in both. A row with no hour has none."""
    has_hour = decision.apply(raw)[1] >= 0
    is_one_reading = raw.month_first is raw.day_first
    orders = [order or "month_first"] if order or is_one_reading else ["month_first", "day_first"]
    readings = [decision._replace(order=one).apply(raw)[0] for one in orders]
    return Moments(
        [np.where(has_hour, times, NO_TIME) for times in readings],
        np.where(has_hour & (raw.dateless_ms >= 0), raw.dateless_ms / 1000, np.nan),
    )


def _fares(ride: RawRides, decimal_mark: str | None) -> tuple[Floats, Flags]:
    """Each fare, and whether it depends on a decimal mark that is not known."""
    differs = np.abs(ride.fare_by_point) != np.abs(ride.fare_by_comma)
    is_in_doubt = differs & ~np.isnan(ride.fare_by_point) & (decimal_mark is None)
    return ride.fare_by_comma if decimal_mark == amounts.COMMA else ride.fare_by_point, is_in_doubt


def ride_warnings(jobs: Sequence[ReadJob], faults: Iterable[Evidence]) -> list[Notice]:
    """Say what the tables lack, and how many kept pickups have a bad value of each kind.

    `faults` are from `with_judged_rides`, one for each part.
    """
    total: Evidence = sum(faults, Counter())
    roles = {role for job in jobs for role in job.columns_used()}

    def bad_rows(value: str) -> dict[str, int]:
        by_reason = rows_by_item(total, value)
        if jobs[0].trace and "unreadable" in by_reason:
            by_reason["not_seen"] = by_reason.pop("unreadable")
        return dict(sorted(by_reason.items()))

    warnings = []
    if "dropoff_lat" in roles and (rows := bad_rows("position")):
        warnings.append(notice("bad_dropoff_positions", rows=rows, kept=total["kept"]))
    if roles & {"dropoff_time", "duration"} and (rows := bad_rows("duration")):
        warnings.append(notice("bad_durations", rows=rows, kept=total["kept"]))
    if "fare" in roles and (rows := bad_rows("fare")):
        warnings.append(notice("bad_fares", rows=rows, kept=total["kept"]))
    if "dropoff_lat" not in roles:
        warnings.append(notice("no_dropoff_positions", has_zones=bool(jobs[0].position.zones)))
    if not roles & {"dropoff_time", "duration"}:
        warnings.append(notice("no_durations"))
    if total["measured"] >= _LEAST_MEASURED and unit_by_speeds(total) != 1:
        warnings.append(notice("unusual_speeds"))
    return warnings
