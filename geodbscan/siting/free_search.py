"""Search for the best sites where no spacing, phase or other constraint limits the choice."""

from typing import Any, NamedTuple

from geodbscan._core.arrays import Ints
from geodbscan._core.workers import Workers
from geodbscan.siting.search import Search

#: Pairs that a search may visit: a few seconds' worth, and the same on every machine.
WORK = 1_200_000_000
#: The share of that for each effort. A trial only tests a method, or prices a constraint.
EFFORTS = {"trial": 0.25, "normal": 1.0, "high": 12.0}


class Choice(NamedTuple):
    """Choose `count` sites for the most of: the sum over cells of weight * the best value."""

    #: A CSR matrix of int16, sites by cells.
    values: Any
    weight: Ints
    #: Each cell's value with no new site.
    base: Ints
    count: int
    #: "served" if every value is nearly the highest, so that what is left only breaks ties.
    goal: str


def search_freely(search: Search, choice: Choice, effort: str, workers: Workers) -> None:
    """Leave the best sites that can be found open in `search`, which has none open yet."""
    search.improve(choice.count, int(WORK * EFFORTS[effort]), workers)
