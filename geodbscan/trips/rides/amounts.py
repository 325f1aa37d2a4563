"""Read fares exactly, so that they can be summed.

Nearly every amount shows its own decimal mark, as 12,50 and 1,234.50 do. One such as 1,250 does
not. It is read both ways, and the other amounts of its table decide.
"""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Flags, Floats
from geodbscan.inputs import cells
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.non_pickups.fares import digits_and_signs

POINT, COMMA = ".", ","


def read_amounts(column: pa.Array) -> tuple[Floats, Floats, Evidence]:
    """Read a column of money, of any type.

    Returns
    -------
    by_point, by_comma
        Each cell's amount or NaN, if the decimal mark is a point and if it is a comma. They differ
        only where a cell could have either.
    evidence
        The rows that are "whole", those that show a mark as ("decimal", mark), and those that are
        ("either", the mark that they have).
    """
    if not cells.is_text(column):
        amounts = cells.coordinates(column)
        return amounts, amounts, Counter()
    text, codes = cells.distinct(column)
    # The point in Rs.120 or S/.12 belongs to the currency, unlike that in $.50.
    text = pc.replace_substring_regex(text, r"([\pL/])\.", r"\1")
    digits, is_negative = digits_and_signs(text)
    by_point, by_comma = _with_marks(digits, POINT, COMMA), _with_marks(digits, COMMA, POINT)
    fits_point, fits_comma = ~np.isnan(by_point), ~np.isnan(by_comma)
    is_either = fits_point & fits_comma & (by_point != by_comma)
    kinds: dict[object, Flags] = {
        "whole": by_point == by_comma,
        ("decimal", POINT): fits_point & ~fits_comma,
        ("decimal", COMMA): fits_comma & ~fits_point,
        ("either", POINT): is_either & (by_point < by_comma),
        ("either", COMMA): is_either & (by_comma < by_point),
    }
    rows = np.bincount(codes, minlength=len(text))
    evidence: Evidence = Counter({kind: int(rows[fits].sum()) for kind, fits in kinds.items()})
    sign = np.where(is_negative, -1, 1)
    return (
        (sign * np.where(fits_point, by_point, by_comma))[codes],
        (sign * np.where(fits_comma, by_comma, by_point))[codes],
        evidence,
    )


def _with_marks(digits: pa.Array, decimal: str, thousands: str) -> Floats:
    """The numbers that are properly written with these two marks, and NaN for the others."""
    # In India the groups before the last have two digits.
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}"
    fits = pc.match_substring_regex(digits, rf"^(?:{whole})(?:[{decimal}]\d+)?(?:[eE][-+]?\d+)?$")
    number = pc.replace_substring(pc.replace_substring(digits, thousands, ""), decimal, ".")
    return cells.plain_numbers(pc.if_else(fits, number, ""))


def decimal_mark(evidence: Evidence) -> str | None:
    """A table's decimal mark for amounts such as 1,250, or None if it cannot be told.

    `evidence` is the sum of that from `read_amounts`, with "comma_positions" above 0 if the table's
    coordinates have decimal commas.
    """
    shown = [mark for mark in (POINT, COMMA) if evidence["decimal", mark]]
    if shown:
        points, commas = evidence["decimal", POINT], evidence["decimal", COMMA]
        return None if points == commas else POINT if points > commas else COMMA
    mark = COMMA if evidence["comma_positions"] else POINT
    # 2.500 is two and a half in a column of three decimals. Beside a bare 900, it may not be.
    return None if evidence["either", mark] and evidence["whole"] else mark
