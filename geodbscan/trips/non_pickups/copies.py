"""Notice two tables that hold the same rows, as when one is published in two formats."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from geodbscan.errors import InputError
from geodbscan.trips.evidence import rows_by_item
from geodbscan.trips.parsing import Job, RawRows
from geodbscan.trips.rows import KEPT
from geodbscan.trips.times.date_order import dates_seen

#: Positions are summed in whole steps of this size, so that the sums are exact in any order.
_STEP_DEGREES = 1e-7
#: Formats round positions differently: to five decimals, or to single precision.
_ROUNDING_STEPS = 100
#: Smaller tables can be alike by chance.
_LEAST_ROWS = 10
#: The last ending in a table's name, such as "a.zip [b.csv]", under any compression.
_ENDING = re.compile(r"(?i).*\.(?!gz|bz2|xz)([a-z]+)")


def copy_evidence(raw: RawRows) -> Counter[str]:
    """Sums over a part's kept rows. They are made positive, since a Counter drops any other."""
    kept = raw.rejected == KEPT
    lat, lon = (np.rint((axis[kept] + 180) / _STEP_DEGREES).astype(np.int64) for axis in raw.points)
    trips = int(raw.weight[kept].sum())
    return Counter(kept=len(lat), trips=trips, lat_sum=int(lat.sum()), lon_sum=int(lon.sum()))


def check_copies(jobs: list[Job], counts: list[Counter[str]], found: Collection[Path]) -> list[str]:
    """A warning if two tables have the same rows, given each table's summed evidence.

    It is an InputError if they are in two formats and the user did not name both, because they lie
    in one archive or were `found` in a folder.
    """
    pairs = [(jobs[a].table, jobs[b].table) for a, b in _same_rows(counts)]
    unnamed = {file.absolute() for file in found}
    for one, other in pairs:
        is_unasked = one.source == other.source or unnamed & {one.source, other.source}
        if is_unasked and _format(one.name) != _format(other.name):
            raise InputError(
                f"{one.name} and {other.name} hold the same rows in two formats, so each trip "
                "would count twice. Name only the files of one format. Unpack an archive first."
            )
    return [
        f"{one.name} and {other.name} seem to hold the same rows. Both were counted, so leave one "
        "out if it is a copy."
        for one, other in pairs[:3]
    ]


def _format(name: str) -> str:
    return ending[1].lower() if (ending := _ENDING.match(name)) else ""


def _same_rows(counts: list[Counter[str]]) -> Iterator[tuple[int, int]]:
    """The numbers of each two tables that agree in their size, their positions and their times."""
    by_size: dict[tuple[int, int], list[int]] = {}
    for number, tally in enumerate(counts):
        if tally["kept"] >= _LEAST_ROWS:
            by_size.setdefault((tally["kept"], tally["trips"]), []).append(number)
    for (rows, _), numbers in by_size.items():
        slack = _ROUNDING_STEPS * math.sqrt(rows)
        for a, b in combinations(numbers, 2):
            is_near = all(abs(counts[a][s] - counts[b][s]) <= slack for s in ("lat_sum", "lon_sum"))
            if is_near and _may_share_times(counts[a], counts[b]):
                yield a, b


def _may_share_times(one: Counter[str], other: Counter[str]) -> bool:
    """Whether days and hours agree, as far as both tables have them. A shapefile has no hours."""
    days, other_days = (
        {day for seen in dates_seen(own) for day in seen[:2] if day} for own in (one, other)
    )
    has_hours = one["past_midnight"] and other["past_midnight"]
    if has_hours and rows_by_item(one, "hour") != rows_by_item(other, "hour"):
        return False
    return days <= other_days or other_days <= days
