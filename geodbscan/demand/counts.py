"""Count what was read, and record where it came from."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from geodbscan._core.arrays import tally
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import position_hashes
from geodbscan.demand.rows import MAX_TRIPS, REASONS, Rows
from geodbscan.errors import InputError


class Input(TypedDict):
    file: str
    #: The name of the column that was used for each of lat, lon, time and weight.
    columns: dict[str, str]


@dataclass(frozen=True)
class Origin:
    """Where trips came from."""

    #: Each table's name, with no folder, and the columns that were used.
    inputs: list[Input]
    #: "as written", "UTC", "partly UTC" or a time zone's name.
    time_basis: str
    warnings: list[str]


@dataclass(frozen=True)
class Counts:
    """How many rows and trips there are, of each kind."""

    rows_read: int
    rejected: dict[str, int]
    trips: int
    #: Trips with a date, by date, in order.
    by_date: pd.Series
    trips_with_hour: int
    dated_rows: int
    #: The same for the same trips at the same positions, in any order and from any files.
    fingerprint: str

    @property
    def hours_without_dates(self) -> bool:
        return bool(self.trips_with_hour > self.by_date.sum())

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


def _count(rows: Rows) -> tuple[Any, pd.Series, int]:
    """One part's counts in an array, its trips by day of the epoch, and the sum of its hashes."""
    kept = rows.kept
    dated = kept & ~np.isnat(rows.time) & (rows.weight > 0)
    day, days = pd.factorize(rows.time[dated].astype("datetime64[D]").view(np.int64))
    sums = rows.weight[kept].sum(), rows.weight[kept & (rows.hour >= 0)].sum(), dated.sum()
    counts = np.append(np.bincount(rows.rejected, minlength=len(REASONS) + 1), sums)
    hashes = position_hashes(rows.points.take(kept)) * rows.weight[kept].astype(np.uint64)
    return counts, pd.Series(tally(day, rows.weight[dated], len(days)), days), int(hashes.sum())


def count_rows(rows: Parts[Rows]) -> Counts:
    """Count the rows by fate, and the kept trips by date."""
    counts, dates, hashes = zip(*rows.each(_count, "Counting"), strict=True)
    kept, *rejected, trips, with_hour, dated_rows = np.sum(counts, axis=0).tolist()
    by_date = pd.concat(dates).groupby(level=0).sum()
    by_date.index = pd.to_datetime(by_date.index, unit="D")
    return Counts(
        rows_read=kept + sum(rejected),
        rejected=dict(zip(REASONS, rejected, strict=True)),
        trips=trips,
        by_date=by_date,
        trips_with_hour=with_hour,
        dated_rows=dated_rows,
        fingerprint=f"{sum(hashes) % 2**64:016x}",
    )
