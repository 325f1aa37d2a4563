"""Read the id of the stand that a trip left from, and match it to the stands' own ids."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points, distance_m
from geodbscan.trips.rows import FROM_STAND, Rows

#: A whole number, as a spreadsheet or a program may have padded it.
_WHOLE_NUMBER = re.compile(r"0*([0-9]+)(?:\.0*|,00?)?")
#: What exports write for an empty cell.
BLANK_IDS = frozenset(("", "na", "n/a", "nan", "null", "none", "-", "\\n"))


def plain_id(written: object) -> str:
    """An id in the one form that its spellings share: 7.0, 007 and 7 give "7", and A1 "a1"."""
    text = " ".join(str(written).split()).casefold()
    number = _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


def recorded_ids(rows: Rows) -> tuple[list[str], Ints]:
    """The `plain_id` of each different cell of some kept rows, and each such row's index in those.

    A missing cell has the id "". Two cells may give the same id.
    """
    if FROM_STAND not in rows.extra:
        return [""], np.zeros(np.count_nonzero(rows.kept), np.int64)
    codes, cells = pd.factorize(pd.Series(rows.extra[FROM_STAND])[rows.kept])
    return ["", *map(plain_id, cells)], np.asarray(codes + 1)


class StandIds(NamedTuple):
    """Some stands, to be found by id.

    Attributes
    ----------
    rows_by_id
        For each `plain_id`, the rows of the stands that have it.
    points
        The position of every row.
    """

    rows_by_id: dict[str, list[int]]
    points: Points

    @classmethod
    def of(cls, refs: Iterable[str], points: Points) -> "StandIds":
        """From each row's id as it is written. A row whose id is blank cannot be found."""
        rows_by_id: dict[str, list[int]] = {}
        for row, ref in enumerate(map(plain_id, refs)):
            if ref:
                rows_by_id.setdefault(ref, []).append(row)
        return cls(rows_by_id, points)

    @property
    def rows(self) -> Ints:
        """The rows that have an id."""
        return np.array([row for rows in self.rows_by_id.values() for row in rows], np.int64)

    def left_from(self, rows: Rows) -> Ints:
        """For each kept row of trips, the row of the stand that it left from, or -1.

        Stands may share an id, as two kerbs of one rank do. The trip then left from the nearest.
        """
        ids, codes = recorded_ids(rows)
        choices = [self.rows_by_id.get(one, [-1]) for one in ids]
        stand = np.array([choice[0] for choice in choices])[codes]
        for code, choice in enumerate(choices):
            if len(choice) > 1:
                theirs = np.flatnonzero(codes == code)
                pickups = rows.points.take(np.flatnonzero(rows.kept)[theirs])
                stands = (self.points.take(np.full(len(theirs), row)) for row in choice)
                apart_m = [distance_m(pickups, one) for one in stands]
                stand[theirs] = np.array(choice)[np.argmin(apart_m, axis=0)]
        return np.asarray(stand)
