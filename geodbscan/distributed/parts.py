"""Parts as Dask futures."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import cloudpickle
import dask
import dask.dataframe as dd
import pandas as pd
from distributed import KilledWorker

from geodbscan._core.parts import Columns
from geodbscan._core.workers import Workers
from geodbscan.errors import InputError

Result = TypeVar("Result")


def _call(function: Callable[..., Result], *parts: Any) -> Result:
    """Apply a function that reaches the worker as a future, like its arguments."""
    return function(*parts)


def _as_rows(address: Callable[[Any], Columns], part: Any) -> pd.DataFrame:
    return pd.DataFrame(address(part))


def _on_columns(function: Callable[[Columns], Result], table: pd.DataFrame) -> Result:
    return function({name: table[name].to_numpy(copy=True) for name in table})


def result(future: Any) -> Any:
    """Wait for a future's value. Dying workers or a stopped cluster raise InputError."""
    try:
        return future.result()
    except KilledWorker:
        raise InputError(
            "Workers died again and again on one part, most likely for lack of memory. "
            "Give each more, or lower Dask's geodbscan.part-rows setting."
        ) from None
    except CancelledError:
        raise InputError("The cluster stopped before the work was done. Start it again.") from None


@dataclass(frozen=True)
class ClusterParts:
    """`Parts` held by a cluster's workers, one future each. `workers` only reports progress."""

    client: Any
    futures: list[Any]
    workers: Workers
    remote = True

    def zipped(self, function: Callable[..., Any], *others: Sequence[Any]) -> "ClusterParts":
        """New parts: the function's result for each of these and its item in every other list."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a task and not scattered, the function can be rebuilt if its worker dies.
            sent = self.client.submit(cloudpickle.loads, cloudpickle.dumps(function), pure=False)
        functions = [sent] * len(self.futures)
        futures = self.client.map(_call, functions, self.futures, *others, pure=False)
        return replace(self, futures=futures)

    def mapped(self, function: Callable[[Any], Any], step: str) -> "ClusterParts":
        return self.zipped(function)

    def each(self, function: Callable[[Any], Result], step: str) -> Iterator[Result]:
        workers, waiting = self.workers.doing(step), self.zipped(function).futures[::-1]
        while waiting:
            yield result(waiting.pop())
            workers.report(1 - len(waiting) / len(self.futures))

    def regrouped(
        self,
        address: Callable[[Any], Columns],
        groups: int,
        function: Callable[[Columns], Result],
        step: str,
    ) -> Iterator[Result]:
        sent = self.zipped(partial(_as_rows, address)).shuffled(groups)
        return sent.each(partial(_on_columns, function), step)

    def frame(self, function: Callable[[Any], pd.DataFrame]) -> Any:
        return self.zipped(function)._as_table()

    def _as_table(self) -> Any:
        """These parts, each a pandas DataFrame, as one Dask DataFrame with the same dtypes."""
        empty = result(self.client.submit(pd.DataFrame.head, self.futures[0], 0))
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(self.futures, meta=empty, verify_meta=False)

    def shuffled(self, count: int) -> "ClusterParts":
        """`count` new parts, from tables whose `to` column numbers the one that each row joins."""
        table = self._as_table().set_index("to", divisions=list(range(count + 1)))
        return replace(self, futures=self.client.compute(table.to_delayed()))
