"""Tell how many trips a row stands for from how much evidence it is.

A row with a weight of 50 counts as 50 trips in every figure. But if it has its own time, it is
still one observation: it makes no crowd, no habit and no certainty. Tests of chance and the
privacy rule therefore count *records*, and not trips. A row with a time of day is one record. A
row with none is a count of trips at a place, and is as many records as it counts, once any factor
that all the weights share is taken out.

The *effective* number of records is Kish's: (sum of w)^2 / (sum of w^2), over the records' weights
w. So many records of equal weight would give a share as precisely.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints

#: Fewer counts than this may share a factor by chance, or because they were rounded.
_LEAST_SCALED_COUNTS = 30


class Weights(NamedTuple):
    """What the weights of the kept rows come to.

    Attributes
    ----------
    common_factor
        The number that every weight has been multiplied by, or 1.
    untimed_trips_per_record
        The trips that one record stands for, in a row that has no time of day.
    records, effective_records
        The number of records in all, and Kish's effective number of them.
    """

    common_factor: int
    untimed_trips_per_record: int
    records: int
    effective_records: float

    def records_of(self, weight: Ints, hour: Ints) -> Ints:
        """The records in each row, from its weight and its hour, which is -1 if unknown."""
        if weight.max(initial=0) <= 1:
            return weight
        untimed_records = -(-weight // self.untimed_trips_per_record)  # rounded up
        return np.where(hour >= 0, weight > 0, untimed_records)


def rows_by_weight(weight: Ints) -> dict[int, int]:
    """How many of the rows have each weight above 0."""
    values, rows = np.unique(weight, return_counts=True)
    return dict(zip(values[values > 0].tolist(), rows[values > 0].tolist(), strict=True))


def measure_weights(
    timed_parts: Iterable[Mapping[int, int]],
    untimed_parts: Iterable[Mapping[int, int]],
    least_trips_per_record: int = 1,
) -> Weights:
    """Sum up the weights of all the parts.

    Parameters
    ----------
    timed_parts, untimed_parts
        Each part's `rows_by_weight`: of its rows with a time of day, and of those with none.
    least_trips_per_record
        What one row stands for in the most thinly sampled file.

    Returns
    -------
    Weights
        With no records if there are no trips.
    """
    timed = Counter[int]()
    untimed = Counter[int]()
    for timed_part, untimed_part in zip(timed_parts, untimed_parts, strict=True):
        timed.update(timed_part)
        untimed.update(untimed_part)
    is_scaled = bool(timed) or untimed.total() >= _LEAST_SCALED_COUNTS
    factor = math.gcd(*timed, *untimed) if is_scaled else 1
    per_record = max(factor, least_trips_per_record)
    # Each kind of row: its weight, how many such rows there are, and the records in each of them.
    kinds = [(weight, rows, 1) for weight, rows in timed.items()]
    kinds += [(weight, rows, math.ceil(weight / per_record)) for weight, rows in untimed.items()]
    trips = sum(weight // factor * rows for weight, rows, _ in kinds)
    squares = math.fsum((weight // factor) ** 2 * rows / each for weight, rows, each in kinds)
    records = sum(rows * each for _, rows, each in kinds)
    return Weights(factor, per_record, records, trips**2 / squares if trips else 0.0)
