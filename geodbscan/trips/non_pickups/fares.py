"""Find a table's column of fares and read it, so that refunds can be told from trips."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Flags, Floats
from geodbscan.inputs import cells
from geodbscan.inputs.vocabulary import meaning, plain
from geodbscan.trips.non_pickups.words import any_of

#: Stems in the languages of inputs/vocabulary.py: those for a fare, and then those for any sum.
_STEMS = (
    """fare price cost tarif precio preco prix preis prezzo prijs ücret стоимост цена 车费 車費
    運賃 料金 요금""",
    """total amount amt charge paid payment revenue fee gross usd eur gbp importe importo monto
    valor montant betrag summe bedrag tutar сумма 金额 金額 금액""",
)
_FARE_NAMES = [re.compile(any_of(stems)) for stems in _STEMS]
_NO_FARE = re.compile("tip|toll|tax(?!i)|surcharge|discount|type|code|method|dist|mile|km")
#: A column of whole numbers up to this holds flags or the numbers of tariffs, and no money.
_LARGEST_CODE = 4


def fare_column(names: Sequence[str], sample: dict[int, pa.Array]) -> int | None:
    """Of the sampled columns that have amounts, the one whose name best says that it is a fare."""
    for pattern in _FARE_NAMES:
        for column, sampled in sample.items():
            name = plain(names[column])
            is_named = pattern.search(name) and not _NO_FARE.search(name)
            # A name that also speaks of a time or a position, as price_date does, is no fare.
            means_nothing_else = set(meaning(names[column]).kinds) <= {"count"}
            if is_named and means_nothing_else and _has_amounts(sampled):
                return column
    return None


def _has_amounts(column: pa.Array) -> bool:
    amounts = np.abs(read_fares(column))
    return bool(((amounts > _LARGEST_CODE) | (amounts > np.floor(amounts))).any())


def read_fares(column: pa.Array) -> Floats:
    """Each cell's amount, or NaN. An amount in brackets is negative, as accountants write it.

    Amounts are only compared with one another, so a thousands mark may pass for a decimal one.
    """
    with suppress(pa.ArrowException):
        return np.asarray(pc.cast(column, pa.float32(), safe=False))
    if not cells.is_text(column):
        return np.full(len(column), np.nan, np.float32)
    text, codes = cells.distinct(column)
    digits, is_negative = digits_and_signs(text)
    amounts = cells.coordinates(digits)
    return np.asarray(np.where(is_negative, -amounts, amounts).astype(np.float32)[codes])


def digits_and_signs(text: pa.Array) -> tuple[pa.Array, Flags]:
    """Amounts with only their digits, points and commas left, and which of them are negative."""
    # A minus sign, a dash or a bracket before the digits, or a minus sign after them.
    negative = np.asarray(pc.match_substring_regex(text, r"^\D*[-(\x{2212}\x{2013}]|\d-$"))
    # Drop the currency on either side, and then the spaces or apostrophes between thousands.
    digits = pc.replace_substring_regex(text, r"^\D*?([.,]?\d)|\D+$", r"\1")
    return pc.replace_substring_regex(digits, r"[ '\x{A0}\x{202F}]", ""), negative
