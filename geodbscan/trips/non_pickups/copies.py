"""Notice two tables that hold the same rows, as when one is published in two formats.

Rows are not compared one by one. Two tables are taken for copies if they have as many kept rows and
trips, the same sums of latitude and of longitude up to rounding, and the same days and hours.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from geodbscan.errors import InputError, Notice, notice
from geodbscan.trips.evidence import Evidence, rows_by_item
from geodbscan.trips.parsing import RawRows, ReadJob
from geodbscan.trips.rows import KEPT
from geodbscan.trips.times.date_order import dates_seen

#: Positions are summed in whole steps of this size, so that the sums are exact in any order.
_STEP_DEGREES = 1e-7
#: Formats round positions differently: to five decimals, or to single precision. One row may be
#: off by this many steps, and a sum of n rows by the square root of n times as many.
_ROUNDING_STEPS = 100
#: Smaller tables can be alike by chance.
_LEAST_ROWS = 10
#: The last ending in a table's name that is no compression: csv in "a.zip [b.csv.gz]".
_ENDING = re.compile(r"(?i).*\.(?!gz|bz2|xz)([a-z]+)")


def copy_evidence(raw: RawRows) -> Evidence:
    """Sum the trips and the coordinates of a part's kept rows."""
    kept = raw.rejected == KEPT
    # Adding 180 keeps the sums above 0, since a Counter drops any other when it is added.
    lat, lon = (np.rint((axis[kept] + 180) / _STEP_DEGREES).astype(np.int64) for axis in raw.points)
    trips = int(raw.weight[kept].sum())
    return Counter(kept=len(lat), trips=trips, lat_sum=int(lat.sum()), lon_sum=int(lon.sum()))


def check_copies(
    jobs: list[ReadJob], by_table: list[Evidence], found: Collection[Path]
) -> list[Notice]:
    """Look for pairs of tables with the same rows.

    Parameters
    ----------
    jobs, by_table
        Each table's job and its summed evidence.
    found
        The files that the user did not name, and that were found in a folder.

    Returns
    -------
    list of Notice
        Warnings about up to three pairs.

    Raises
    ------
    InputError
        If a pair is in two formats and the user did not name both, because they lie in one archive
        or one was found in a folder.
    """
    pairs = [(jobs[a].table, jobs[b].table) for a, b in _same_rows(by_table)]
    unnamed = {file.absolute() for file in found}
    for first, second in pairs:
        is_unasked = first.source == second.source or unnamed & {first.source, second.source}
        if is_unasked and _format(first.name) != _format(second.name):
            raise InputError(
                f"{first.name} and {second.name} hold the same rows in two formats, so each trip "
                "would count twice. Name only the files of one format. Unpack an archive first."
            )
    return [notice("same_rows", files=[one.name, other.name]) for one, other in pairs[:3]]


def _format(name: str) -> str:
    ending = _ENDING.match(name)
    return ending[1].lower() if ending else ""


def _same_rows(by_table: list[Evidence]) -> Iterator[tuple[int, int]]:
    """The numbers of each two tables that agree in their size, their positions and their times."""
    by_size: dict[tuple[int, int], list[int]] = {}
    for number, evidence in enumerate(by_table):
        if evidence["kept"] >= _LEAST_ROWS:
            by_size.setdefault((evidence["kept"], evidence["trips"]), []).append(number)
    for numbers in by_size.values():
        for a, b in combinations(numbers, 2):
            pair = by_table[a], by_table[b]
            if _have_same_sums(*pair) and _may_share_times(*pair):
                yield a, b


def _have_same_sums(first: Evidence, second: Evidence) -> bool:
    slack = _ROUNDING_STEPS * math.sqrt(first["kept"])
    return all(abs(first[key] - second[key]) <= slack for key in ("lat_sum", "lon_sum"))


def _may_share_times(first: Evidence, second: Evidence) -> bool:
    """Whether days and hours agree, as far as both tables have them. A shapefile has no hours."""
    have_hours = first["past_midnight"] and second["past_midnight"]
    if have_hours and rows_by_item(first, "hour") != rows_by_item(second, "hour"):
        return False
    return _days(first) <= _days(second) or _days(second) <= _days(first)


def _days(evidence: Evidence) -> set[int]:
    """The days that a table's dates can mean, whether the day or the month comes first."""
    seen = dates_seen(evidence)
    return {day for dates in seen for day in (dates.month_first, dates.day_first) if day}
