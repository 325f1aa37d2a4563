"""Count what was read, and record where it came from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints, sum_by_key, sum_parts
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import position_hashes
from geodbscan.errors import InputError, Notice, notice
from geodbscan.inputs.vocabulary import end_of_trip
from geodbscan.trips.filters import Filters
from geodbscan.trips.rides.ride_settings import RIDE_ROLES
from geodbscan.trips.rows import FILTERED, MAX_TRIPS, REASONS, ZONE, Rows
from geodbscan.trips.times.durations import SECOND_US
from geodbscan.trips.times.time_covered import (
    DAY_SLOTS,
    SLOT_MINUTES,
    TimeCovered,
    believable_days,
    measure_covered,
)
from geodbscan.trips.weights import Weights, measure_weights, rows_by_weight


class InputRecord(TypedDict):
    """What a summary says of one table.

    Attributes
    ----------
    file
        Its name, with no folder.
    columns
        The name of the column that was used in each role, such as "lat", "time" or "weight".
    unused_times
        The other columns that are full of times, if there are any.
    """

    file: str
    columns: dict[str, str]
    unused_times: NotRequired[list[str]]


def is_of_dropoffs(table: InputRecord) -> bool:
    """Whether the positions that were read from a table are where its trips end."""
    return any(end_of_trip(table["columns"].get(role, "")) == "dropoff" for role in ("lat", ZONE))


def naming_rides(first_read: list[InputRecord], saved: InputRecord) -> list[InputRecord]:
    """The records of the tables that saved trips came from, with any ride columns of the saved."""
    rides = {role: name for role, name in saved["columns"].items() if role in RIDE_ROLES}
    return [table | {"columns": table["columns"] | rides} for table in first_read]


@dataclass(frozen=True)
class Origin:
    """Where trips came from.

    Attributes
    ----------
    inputs
        One for each table, in the order read.
    time_basis
        What the times are in: "as written", "UTC", "partly UTC" or a time zone's name.
    """

    inputs: list[InputRecord]
    time_basis: str
    warnings: list[Notice]


@dataclass(frozen=True)
class TripCounts:
    """How many rows and trips there are, of each kind. Trips are the kept rows' weights.

    Attributes
    ----------
    rejected
        The rows that were rejected for each of the `REASONS`.
    by_date, by_stray_date
        The trips on each date, in order: for the believable dates, and for those that are taken
        for wrong clocks.
    covered
        How many days' worth of trips there are.
    trips_with_hour
        The trips whose hour of the day is known, with or without a date.
    dated_rows
        The kept rows that have a date and a weight above 0.
    fingerprint
        A hash that is the same for the same trips at the same positions, in any order and from
        any files.
    hours_seen
        The hours of the day that have any trip.
    """

    rows_read: int
    rejected: dict[str, int]
    trips: int
    by_date: pd.Series
    by_stray_date: pd.Series
    covered: TimeCovered
    trips_with_hour: int
    dated_rows: int
    fingerprint: str
    weights: Weights
    hours_seen: frozenset[int]

    @property
    def trips_per_record(self) -> float:
        """The trips that one record stands for, on average. See `trips.weights`."""
        return self.trips / self.weights.records

    @property
    def hours_without_dates(self) -> bool:
        """Whether some trips have an hour of the day and no date."""
        return bool(self.trips_with_hour > self.by_date.sum() + self.by_stray_date.sum())

    @property
    def warnings(self) -> list[Notice]:
        """What the user should know about the dates."""
        if not len(self.by_stray_date):
            return []
        example = f"{self.by_stray_date.index[0]:%Y-%m-%d}"
        return [notice("wrong_clocks", example=example, trips=int(self.by_stray_date.sum()))]

    @property
    def rows_kept(self) -> int:
        return self.rows_read - sum(self.rejected.values())

    def require_trips(self) -> None:
        """Refuse an input with no trips, or with more than can be summed exactly."""
        if not self.trips:
            reasons = [f"{count:,} {reason}" for reason, count in self.rejected.items() if count]
            if self.rows_kept:
                reasons.append(f"{self.rows_kept:,} with a weight of 0")
            remedy = "Widen the filters" if self.rejected["filtered"] else "Check the columns used"
            raise InputError(f"There are no usable rows: {', '.join(reasons)}. {remedy}.")
        if self.trips > MAX_TRIPS:
            raise InputError(f"The weights add up to over the limit of {MAX_TRIPS:,} trips.")


class _PartCounts(NamedTuple):
    """One part's share of the `TripCounts`."""

    #: The rows with each code, from KEPT on.
    rows_by_code: Ints
    trips: int
    trips_with_hour: int
    dated_rows: int
    #: The slots of time that have kept trips, and how many. Then the same for filtered trips.
    kept_slots: tuple[Ints, Ints]
    filtered_slots: tuple[Ints, Ints]
    hash_sum: int
    #: The `rows_by_weight` of the kept rows that have an hour, and of those that have none.
    timed_weights: dict[int, int]
    untimed_weights: dict[int, int]
    hours: set[int]


def _count_part(with_filtered: bool, rows: Rows) -> _PartCounts:
    def by_slot(chosen: Flags) -> tuple[Ints, Ints]:
        slots = rows.time.view(np.int64)[chosen] // (SLOT_MINUTES * 60 * SECOND_US)
        return sum_by_key(slots, rows.weight[chosen])

    kept = rows.kept
    dated = ~np.isnat(rows.time) & (rows.weight > 0)
    has_hour = kept & (rows.hour >= 0) & (rows.weight > 0)
    hashes = position_hashes(rows.points.take(kept)) * rows.weight[kept].astype(np.uint64)
    return _PartCounts(
        rows_by_code=np.bincount(rows.rejected, minlength=len(REASONS) + 1),
        trips=int(rows.weight[kept].sum()),
        trips_with_hour=int(rows.weight[has_hour].sum()),
        dated_rows=int((dated & kept).sum()),
        kept_slots=by_slot(dated & kept),
        filtered_slots=by_slot(dated & (rows.rejected == FILTERED) & with_filtered),
        hash_sum=int(hashes.sum()),
        timed_weights=rows_by_weight(rows.weight[has_hour]),
        untimed_weights=rows_by_weight(rows.weight[kept & ~has_hour]),
        hours=set(np.flatnonzero(np.bincount(rows.hour[has_hour])).tolist()),
    )


def _by_slot(parts: Sequence[tuple[Ints, Ints]]) -> pd.Series:
    slots, trips = sum_parts(parts)
    return pd.Series(trips, slots).sort_index()


def _by_day(by_slot: pd.Series) -> pd.Series:
    return by_slot.groupby(by_slot.index // DAY_SLOTS).sum()


def _on_days(by_slot: pd.Series, days: Ints) -> pd.Series:
    return by_slot[(by_slot.index // DAY_SLOTS).isin(days)]


def count_rows(
    rows: Parts[Rows], filters: Sequence[Filters], with_filtered: bool, least_share: float
) -> TripCounts:
    """Count the rows by reason and the kept trips by date, and measure the time that they cover.

    Parameters
    ----------
    filters
        Those that have been applied to the rows.
    with_filtered
        Whether no other filter has been. Filtered rows then show when trips were being recorded.
    least_share
        The share of all trips in the most thinly sampled file, or 1 if files have no shares.

    Returns
    -------
    TripCounts
        The same however the rows are ordered or cut into parts.
    """
    parts = list(rows.each(partial(_count_part, with_filtered), "Counting"))
    kept_rows, *rejected = np.sum([part.rows_by_code for part in parts], axis=0).tolist()
    trips = sum(part.trips for part in parts)
    weights = measure_weights(
        (part.timed_weights for part in parts),
        (part.untimed_weights for part in parts),
        math.ceil(1 / least_share - 1e-9),  # A rounding error must not turn 10 into 11.
    )
    kept_slots = [part.kept_slots for part in parts]
    kept = _by_slot(kept_slots)
    seen = _by_slot(kept_slots + [part.filtered_slots for part in parts])

    # A date is believed if it is believable among the kept trips, or with the filtered ones too.
    by_date = _by_day(kept)
    trips_per_record = trips / weights.records if trips else 1
    days = np.union1d(
        believable_days(by_date / trips_per_record),
        believable_days(_by_day(seen) / trips_per_record),
    )
    believed = by_date.index.isin(days)
    by_date.index = pd.to_datetime(by_date.index, unit="D")
    seen_slots = _on_days(seen, days).index.to_numpy(np.int64)
    return TripCounts(
        rows_read=kept_rows + sum(rejected),
        rejected=dict(zip(REASONS, rejected, strict=True)),
        trips=trips,
        by_date=by_date[believed],
        by_stray_date=by_date[~believed],
        covered=measure_covered(seen_slots, _on_days(kept, days), filters),
        trips_with_hour=sum(part.trips_with_hour for part in parts),
        dated_rows=sum(part.dated_rows for part in parts),
        fingerprint=f"{sum(part.hash_sum for part in parts) % 2**64:016x}",
        weights=weights,
        hours_seen=frozenset().union(*(part.hours for part in parts)),
    )
