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
    """Join one or more pieces with the same names, end to end."""
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def by_group(columns: Columns, groups: int) -> Columns:
    """Sort rows by their group, ready for `in_groups` and `one_group`.

    Parameters
    ----------
    columns
        The column `to` holds each row's group, from 0.
    groups
        The number of groups.

    Returns
    -------
    Columns
        The same columns. Within a group the rows keep their order.
    """
    to = columns["to"].astype(np.min_scalar_type(groups))  # Narrow keys sort fastest.
    is_sorted = (to[:-1] <= to[1:]).all()
    order = slice(None) if is_sorted else np.argsort(to, kind="stable")
    return {name: cells[order] for name, cells in (columns | {"to": to}).items()}


def in_groups(columns: Columns, groups: range) -> Columns:
    """A view of the rows of some consecutive groups, in columns that `by_group` has sorted."""
    ends = np.array([groups.start, groups.stop], columns["to"].dtype)
    rows = slice(*np.searchsorted(columns["to"], ends))
    return {name: cells[rows] for name, cells in columns.items()}


def one_group(columns: Columns, group: int) -> Columns:
    """A copy of one group's rows, without `to`, from columns that `by_group` has sorted."""
    rows = in_groups(columns, range(group, group + 1))
    return {name: cells.copy() for name, cells in rows.items() if name != "to"}


def fill_columns(
    function: Callable[[Item], Columns],
    items: Sequence[Item],
    sizes: Sequence[Any],
    workers: Workers,
) -> Columns:
    """Make a piece of some columns from each item, and join the pieces end to end.

    Each is copied in as it is made, so that they are never all held beside the whole.

    Parameters
    ----------
    function
        Makes one item's piece. Every piece has the same names and types.
    items, sizes
        The items, and the number of rows that each will give.

    Returns
    -------
    Columns
        Of `sum(sizes)` rows, in the order of the items.
    """
    whole: Columns = {}
    ends = np.cumsum([0, *sizes])

    def fill(index: int) -> None:
        for name, cells in function(items[index]).items():
            if name not in whole:  # If two threads get here at once, `setdefault` keeps one array.
                whole.setdefault(name, np.empty(ends[-1], cells.dtype))
            whole[name][ends[index] : ends[index + 1]] = cells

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
        """Gather the rows of all parts into groups, and call a function on each group.

        Parameters
        ----------
        address
            Gives a part's rows, with a column `to` that holds each one's group, from 0.
        groups
            The number of groups.
        function
            Is given one group's rows, without `to` and in no set order. There may be none.
        step
            Names the work for progress.

        Returns
        -------
        Iterator
            The function's result for each group, in order.
        """

    def frame(self, function: Callable[[Part], pd.DataFrame]) -> Any:
        """Join each part's table into one: a pandas DataFrame, or a Dask one for remote parts."""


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
        mapper = workers.stream if len(self.items) > 1 else map
        for done, result in enumerate(mapper(function, self.items), 1):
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
        sent = list(self.each(lambda part: by_group(address(part), groups), step))

        def of_group(group: int) -> Result:
            return function(join_columns([one_group(columns, group) for columns in sent]))

        return LocalParts(range(groups), self.workers).each(of_group, step)

    def frame(self, function: Callable[[Part], pd.DataFrame]) -> pd.DataFrame:
        tables = list(self.each(function, "Building the table"))
        return pd.concat(tables) if len(tables) > 1 else tables[0].copy()
