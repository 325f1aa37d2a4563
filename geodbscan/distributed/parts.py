"""`Parts` on a cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeVar

import dask
import pandas as pd

from geodbscan._core.parts import Columns, by_group, one_group
from geodbscan.distributed.futures import Futures, result
from geodbscan.distributed.shuffle import shuffle

Result = TypeVar("Result")


def _addressed(address: Callable[..., Columns], groups: int, *parts: Any) -> Columns:
    return by_group(address(*parts), groups)


def _on_group(function: Callable[[Columns], Result], columns: Columns, group: int) -> Result:
    return function(one_group(columns, group))


class ClusterParts(Futures):
    """Parts that a cluster's workers hold. The methods are those of `Parts`.

    Some also take `others`: lists with an item for each part, which the function is given after
    the part itself.
    """

    remote = True

    def mapped(self, function: Callable[..., Any], step: str, *others: Sequence[Any]) -> Self:
        futures = self.submitted(function, *others, holding=True)
        return replace(self, workers=self.workers.doing(step)).once_done(futures)

    def each(
        self, function: Callable[..., Result], step: str, *others: Sequence[Any]
    ) -> Iterator[Result]:
        workers = self.workers.doing(step)
        # Each future is dropped once it is read, so that its worker can free the result.
        waiting = deque(self.submitted(function, *others))
        while waiting:
            yield result(waiting.popleft())
            workers.report(1 - len(waiting) / len(self.futures))

    def shuffled(
        self, address: Callable[..., Columns], groups: int, step: str, *others: Sequence[Any]
    ) -> Self:
        """Send rows to their groups. The arguments are as for `Parts.regrouped`.

        Returns
        -------
        ClusterParts
            A part for each group. It may hold other groups' rows too, so read it with `one_group`.
        """
        addressed = self.mapped(partial(_addressed, address, groups), step, *others)
        return shuffle(addressed, range(groups))

    def regrouped(
        self,
        address: Callable[[Any], Columns],
        groups: int,
        function: Callable[[Columns], Result],
        step: str,
    ) -> Iterator[Result]:
        sent = self.shuffled(address, groups, step)
        return sent.each(partial(_on_group, function), step, range(groups))

    def frame(self, function: Callable[[Any], pd.DataFrame]) -> Any:
        import dask.dataframe as dd

        tables = self.submitted(function)
        empty = result(self.client.submit(pd.DataFrame.head, tables[0], 0, priority=1))
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(tables, meta=empty, verify_meta=False)
