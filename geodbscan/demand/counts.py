"""Count what was read, and record where it came from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import tally
from geodbscan._core.parts import Parts
from geodbscan.demand.rows import MAX_TRIPS, REASONS, Rows
from geodbscan.errors import InputError


@dataclass(frozen=True)
class Origin:
    """Where trips came from."""

    #: Each table's name, with no folder, and the columns that were used.
    inputs: list[dict[str, Any]]
    #: "as written", "UTC", "partly UTC" or a time zone's name.
    time_basis: str
    #: The reading options that were given, or None if no command could repeat this input.
    options: dict[str, Any] | None
    #: Full paths, so that saving never replaces an input. They are not written out.
    paths: list[str]
    warnings: list[str]


@dataclass(frozen=True)
class Counts:
    rows_read: int
    rejected: dict[str, int]
    trips: int
    #: Trips with a date, by date, in order.
    by_date: pd.Series
    trips_with_hour: int

    @property
    def rows_kept(self) -> int:
        return self.rows_read - sum(self.rejected.values())

    def require_trips(self) -> None:
        if not self.trips:
            reasons = [f"{count:,} {reason}" for reason, count in self.rejected.items() if count]
            reasons += [f"{self.rows_kept:,} with a weight of 0"] * bool(self.rows_kept)
            remedy = "Widen the filters" if self.rejected["filtered"] else "Check the columns used"
            raise InputError(f"There are no usable rows: {', '.join(reasons)}. {remedy}.")
        if self.trips > MAX_TRIPS:
            raise InputError(f"The weights add up to over the limit of {MAX_TRIPS:,} trips.")


def _count(rows: Rows) -> tuple[Any, pd.Series]:
    kept = rows.kept
    dated = kept & ~np.isnat(rows.time) & (rows.weight > 0)
    day, days = pd.factorize(rows.time[dated].astype("datetime64[D]").view(np.int64))
    sums = rows.weight[kept].sum(), rows.weight[kept & (rows.hour >= 0)].sum()
    counts = np.append(np.bincount(rows.rejected, minlength=len(REASONS) + 1), sums)
    return counts, pd.Series(tally(day, rows.weight[dated], len(days)), days)


def count_rows(rows: Parts[Rows]) -> Counts:
    counts, dates = zip(*rows.each(_count, "Counting"), strict=True)
    kept, *rejected, trips, with_hour = np.sum(counts, axis=0).tolist()
    by_date = pd.concat(dates).groupby(level=0).sum()
    by_date.index = pd.to_datetime(by_date.index, unit="D")
    reasons = dict(zip(REASONS, rejected, strict=True))
    return Counts(kept + sum(rejected), reasons, trips, by_date, with_hour)
