"""Count what was read, and record where it came from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, sum_by_key, sum_parts
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import position_hashes
from geodbscan._core.units import counted
from geodbscan.errors import InputError
from geodbscan.inputs.vocabulary import end_of_trip
from geodbscan.trips.filters import Filters
from geodbscan.trips.rows import FILTERED, MAX_TRIPS, REASONS, ZONE, Rows
from geodbscan.trips.times.time_covered import (
    DAY_SLOTS,
    SLOT_MINUTES,
    TimeCovered,
    believable_days,
    measure_covered,
)
from geodbscan.trips.weights import Weights, measure_weights, rows_by_weight


class Input(TypedDict):
    file: str
    #: The name of the column that was used for each of lat, lon, time and weight.
    columns: dict[str, str]
    #: The other columns that are full of times, if there are any.
    unused_times: NotRequired[list[str]]


def is_of_dropoffs(table: Input) -> bool:
    """Whether the positions that were read from a table are where its trips end."""
    return any(end_of_trip(table["columns"].get(role, "")) == "dropoff" for role in ("lat", ZONE))


@dataclass(frozen=True)
class Origin:
    """Where trips came from."""

    #: Each table's name, with no folder, and the columns that were used.
    inputs: list[Input]
    #: "as written", "UTC", "partly UTC" or a time zone's name.
    time_basis: str
    warnings: list[str]


@dataclass(frozen=True)
class TripCounts:
    """How many rows and trips there are, of each kind."""

    rows_read: int
    rejected: dict[str, int]
    trips: int
    #: Trips with a believable date, by date, in order.
    by_date: pd.Series
    #: The same for the dates that are taken for wrong clocks.
    by_stray_date: pd.Series
    covered: TimeCovered
    trips_with_hour: int
    dated_rows: int
    #: The same for the same trips at the same positions, in any order and from any files.
    fingerprint: str
    weights: Weights
    #: The hours of the day that have any trip.
    hours_seen: frozenset[int]

    @property
    def trips_per_record(self) -> float:
        return self.trips / self.weights.records

    @property
    def hours_without_dates(self) -> bool:
        return bool(self.trips_with_hour > self.by_date.sum() + self.by_stray_date.sum())

    @property
    def warnings(self) -> list[str]:
        """What the user should know about the dates."""
        if not len(self.by_stray_date):
            return []
        return [
            f"Dates far from the rest, such as {self.by_stray_date.index[0]:%Y-%m-%d}, were taken "
            f"for wrong clocks in {counted(int(self.by_stray_date.sum()), 'trip')}. Such trips are "
            "kept, and count as having no date."
        ]

    @property
    def rows_kept(self) -> int:
        return self.rows_read - sum(self.rejected.values())

    def require_trips(self) -> None:
        """Refuse an input with no trips, or with more than can be summed exactly."""
        if not self.trips:
            reasons = [f"{count:,} {reason}" for reason, count in self.rejected.items() if count]
            reasons += [f"{self.rows_kept:,} with a weight of 0"] * bool(self.rows_kept)
            remedy = "Widen the filters" if self.rejected["filtered"] else "Check the columns used"
            raise InputError(f"There are no usable rows: {', '.join(reasons)}. {remedy}.")
        if self.trips > MAX_TRIPS:
            raise InputError(f"The weights add up to over the limit of {MAX_TRIPS:,} trips.")


class _PartCounts(NamedTuple):
    #: The rows by fate, then the trips, those with an hour, and the dated rows.
    totals: Ints
    #: The trips by slot of time.
    kept_slots: tuple[Ints, Ints]
    filtered_slots: tuple[Ints, Ints]
    hash_sum: int
    #: The `rows_by_weight` of the kept rows that have an hour, and of those that have none.
    timed_weights: dict[int, int]
    untimed_weights: dict[int, int]
    hours: set[int]


def _count(with_filtered: bool, rows: Rows) -> _PartCounts:
    kept, timed = rows.kept, ~np.isnat(rows.time) & (rows.weight > 0)
    dated = kept & timed

    def by_slot(chosen: Any) -> tuple[Ints, Ints]:
        slots = rows.time.view(np.int64)[chosen] // (SLOT_MINUTES * 60_000_000)
        return sum_by_key(slots, rows.weight[chosen])

    has_hour = kept & (rows.hour >= 0) & (rows.weight > 0)
    sums = rows.weight[kept].sum(), rows.weight[has_hour].sum(), dated.sum()
    counts = np.append(np.bincount(rows.rejected, minlength=len(REASONS) + 1), sums)
    hashes = position_hashes(rows.points.take(kept)) * rows.weight[kept].astype(np.uint64)
    filtered = timed & (rows.rejected == FILTERED) & with_filtered
    return _PartCounts(
        counts,
        by_slot(dated),
        by_slot(filtered),
        int(hashes.sum()),
        rows_by_weight(rows.weight[has_hour]),
        rows_by_weight(rows.weight[kept & ~has_hour]),
        set(np.flatnonzero(np.bincount(rows.hour[has_hour])).tolist()),
    )


def _by_slot(parts: Sequence[tuple[Ints, Ints]]) -> pd.Series:
    slots, trips = sum_parts(parts)
    return pd.Series(trips, slots).sort_index()


def _by_day(by_slot: pd.Series) -> pd.Series:
    return by_slot.groupby(by_slot.index // DAY_SLOTS).sum()


def count_rows(
    rows: Parts[Rows], filters: Sequence[Filters], with_filtered: bool, least_share: float
) -> TripCounts:
    """Count the rows by fate and the kept trips by date, and measure the time that they cover.

    `filters` have been applied to the rows. `with_filtered` says that no other has, so that
    filtered rows too show when trips were being recorded. `least_share` is the share of all
    trips in the most thinly sampled file, where files have been weighted by theirs.
    """
    parts = rows.each(partial(_count, with_filtered), "Counting")
    counts, kept_slots, filtered_slots, hashes, timed, untimed, hours = zip(*parts, strict=True)
    kept, *rejected, trips, with_hour, dated_rows = np.sum(counts, axis=0).tolist()
    weights = measure_weights(timed, untimed, math.ceil(1 / least_share - 1e-9))
    dated, seen = _by_slot(kept_slots), _by_slot(kept_slots + filtered_slots)
    by_date, per_record = _by_day(dated), trips / max(weights.records, 1)
    days = np.union1d(
        *(believable_days(own / (per_record or 1)) for own in (by_date, _by_day(seen)))
    )
    dated, seen = (slots[(slots.index // DAY_SLOTS).isin(days)] for slots in (dated, seen))
    believed = by_date.index.isin(days)
    by_date.index = pd.to_datetime(by_date.index, unit="D")
    return TripCounts(
        rows_read=kept + sum(rejected),
        rejected=dict(zip(REASONS, rejected, strict=True)),
        trips=trips,
        by_date=by_date[believed],
        by_stray_date=by_date[~believed],
        covered=measure_covered(seen.index.to_numpy(np.int64), dated, filters),
        trips_with_hour=with_hour,
        dated_rows=dated_rows,
        fingerprint=f"{sum(hashes) % 2**64:016x}",
        weights=weights,
        hours_seen=frozenset().union(*hours),
    )
