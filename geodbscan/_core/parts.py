"""Data held in parts. A stage works on each part, then combines the small results.

Stages combine with exact sums and with ties broken by position, so a result does not depend on
how the data is cut, or on whether the parts are in this process or on a cluster.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from geodbscan._core.workers import Workers

Part = TypeVar("Part", covariant=True)
Item = TypeVar("Item")
Result = TypeVar("Result")
#: Arrays of one length, by name.
Columns: TypeAlias = dict[str, Any]


def join_columns(pieces: Sequence[Columns]) -> Columns:
    """At least one piece, end to end."""
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def by_group(columns: Columns, groups: int) -> Columns:
    """Rows in the order of their column `to`, which numbers each one's group from 0."""
    to = columns["to"].astype(np.min_scalar_type(groups))  # Narrow keys sort fastest.
    order = slice(None) if (to[:-1] <= to[1:]).all() else np.argsort(to, kind="stable")
    return {name: cells[order] for name, cells in (columns | {"to": to}).items()}


def in_groups(columns: Columns, groups: range) -> Columns:
    """Of rows that are `by_group`, those of some consecutive groups."""
    ends = np.array([groups.start, groups.stop], columns["to"].dtype)
    rows = slice(*np.searchsorted(columns["to"], ends))
    return {name: cells[rows] for name, cells in columns.items()}


def one_group(columns: Columns, group: int) -> Columns:
    """The same for one group, as a copy without `to`."""
    own = in_groups(columns, range(group, group + 1))
    return {name: cells.copy() for name, cells in own.items() if name != "to"}


def fill_columns(
    function: Callable[[Item], Columns],
    items: Sequence[Item],
    sizes: Sequence[Any],
    workers: Workers,
) -> Columns:
    """The function's results for the items, end to end, where their `sizes` are known beforehand.

    Each is copied in as it is made, so that they are never all held beside the whole.
    """
    whole: Columns = {}
    ends = np.cumsum([0, *sizes])

    def fill(place: int) -> None:
        for name, own in function(items[place]).items():
            if name not in whole:  # Of two threads that get here at once, the first one's stays.
                whole.setdefault(name, np.empty(ends[-1], own.dtype))
            whole[name][ends[place] : ends[place + 1]] = own

    workers.map(fill, range(len(items)))
    return whole


class Parts(Protocol[Part]):
    """Data cut into parts, which are held in this process or on a cluster."""

    @property
    def remote(self) -> bool:
        """Whether the parts are held by other processes."""

    def each(self, function: Callable[[Part], Result], step: str) -> Iterator[Result]:
        """The function's result for every part, in order. `step` names the work for progress."""

    def mapped(self, function: Callable[[Part], Result], step: str) -> "Parts[Result]":
        """The function's results as new parts, which stay where these are held."""

    def regrouped(
        self,
        address: Callable[[Part], Columns],
        groups: int,
        function: Callable[[Columns], Result],
        step: str,
    ) -> Iterator[Result]:
        """The function's result for each of so many groups of rows, drawn from all the parts.

        `address` gives a part's rows, with a column `to` that numbers each one's group from 0.
        A group's rows come in no set order.
        """

    def frame(self, function: Callable[[Part], pd.DataFrame]) -> Any:
        """One table of all parts: a pandas DataFrame, or a Dask one for remote parts."""


@dataclass(frozen=True)
class LocalParts(Parts[Part]):
    """Parts held in this process, and worked on by its threads."""

    items: Sequence[Part]
    workers: Workers

    @property
    def remote(self) -> bool:
        return False

    def each(self, function: Callable[[Part], Result], step: str) -> Iterator[Result]:
        workers = self.workers.doing(step)
        results = (workers.stream if len(self.items) > 1 else map)(function, self.items)
        for done, result in enumerate(results, 1):
            workers.report(done / len(self.items))
            yield result

    def mapped(self, function: Callable[[Part], Result], step: str) -> Parts[Result]:
        return LocalParts(list(self.each(function, step)), self.workers)

    def regrouped(
        self,
        address: Callable[[Part], Columns],
        groups: int,
        function: Callable[[Columns], Result],
        step: str,
    ) -> Iterator[Result]:
        def of_group(group: int) -> Result:
            return function(join_columns([one_group(columns, group) for columns in sent]))

        sent = list(self.each(lambda part: by_group(address(part), groups), step))
        return LocalParts(range(groups), self.workers).each(of_group, step)

    def frame(self, function: Callable[[Part], pd.DataFrame]) -> pd.DataFrame:
        tables = list(self.each(function, "Building the table"))
        return pd.concat(tables) if len(tables) > 1 else tables[0].copy()
