"""Run tasks on the workers that hold their parts."""

import asyncio
import concurrent.futures
import warnings
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeVar

import cloudpickle
from distributed import wait

from geodbscan._core.workers import Workers, slices
from geodbscan.distributed.cluster import naming_faults, wait_for_a_worker
from geodbscan.distributed.held import call

Result = TypeVar("Result")

#: Seconds between checks that a cluster still has workers, while it is waited for.
_CHECK_S = 2


def _await(client: Any, start: Callable[[], Awaitable[Result]]) -> Result:
    """Run one of Dask's waits on the client's event loop, for as long as the cluster has workers.

    Dask would wait for workers forever, and its own timeouts would start a long fetch again.
    """

    async def run() -> Result:
        with client.as_current():  # `wait` would otherwise use whichever client was opened last.
            return await start()

    with naming_faults(client):
        # It is never cancelled, as Dask would log a traceback. It ends with its task or its client.
        running = asyncio.run_coroutine_threadsafe(run(), client.loop.asyncio_loop)
        while concurrent.futures.wait([running], _CHECK_S).not_done:
            wait_for_a_worker(client)
        return running.result()


def _finish(future: Any) -> None:
    """Wait until a task has finished, and raise its fault if it has one."""
    if not future.done():
        _await(future.client, partial(wait, future))
    if future.status != "finished":
        result(future)


def result(future: Any) -> Any:
    """Wait for a future's value. Raises InputError if the cluster can no longer give it."""
    return _await(future.client, future.result)


@dataclass(frozen=True)
class Futures:
    """Parts that a cluster holds, and where it holds them.

    Attributes
    ----------
    client
        A `distributed.Client`.
    workers
        Only reports progress. Its threads are not used.
    futures
        A future of each part, as a `Held`.
    homes
        The address of the worker that has each, or None. Dask takes held parts for small and would
        move them about, so their tasks are sent there. Another worker may still take one over.
    """

    client: Any
    workers: Workers
    futures: Sequence[Any] = ()
    homes: Sequence[str | None] = ()

    def once_done(self, futures: list[Any]) -> Self:
        """Wait for some futures of `Held` values, and return them as parts on the same cluster."""
        for done, future in enumerate(futures, 1):
            _finish(future)
            self.workers.report(done / len(futures))
        holders = self.client.who_has(futures)
        homes = [next(iter(holders.get(future.key, ())), None) for future in futures]
        return replace(self, futures=futures, homes=homes)

    def only(self, chosen: Sequence[int]) -> Self:
        """These of the parts, in this order. One may come several times."""
        futures = [self.futures[part] for part in chosen]
        homes = [self.homes[part] for part in chosen]
        return replace(self, futures=futures, homes=homes)

    def bundled(self, size: int) -> Self:
        """Fewer parts, each a list of up to `size` of these that are on the same worker."""
        bundles = [
            self.only(parts[run])
            for parts in self._by_home().values()
            for run in slices(len(parts), size)
        ]
        futures = [bundle.futures for bundle in bundles]
        return replace(self, futures=futures, homes=[bundle.homes[0] for bundle in bundles])

    def _by_home(self) -> dict[str | None, list[int]]:
        """The numbers of the parts that each worker has."""
        parts: dict[str | None, list[int]] = {}
        for part, home in enumerate(self.homes):
            parts.setdefault(home, []).append(part)
        return parts

    def submitted(
        self,
        function: Callable[..., Any],
        *others: Sequence[Any],
        holding: bool = False,
        priority: int = 1,
    ) -> list[Any]:
        """Start a task for each part, on the worker that has it. This does not wait for them.

        Parameters
        ----------
        function
            Is given the part, and then its item of each of the `others`.
        *others
            Each has an item for every part: a value, a future, or a list of futures.
        holding
            Keep each result on its worker as a `Held`, to be a part itself.
        priority
            Higher runs sooner. Give a lower one to tasks whose results only feed others, so that
            few of those wait in memory.

        Returns
        -------
        list of Future
            One for each part, in order.
        """
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a task and not scattered, the function can be rebuilt if its worker dies.
            pickled = cloudpickle.dumps(function)
            sent = self.client.submit(cloudpickle.loads, pickled, pure=False, priority=priority)
        task = partial(call, holding)
        by_part: dict[int, Any] = {}
        for home, parts in self._by_home().items():
            functions = [sent] * len(parts)
            arguments = ([items[part] for part in parts] for items in (self.futures, *others))
            where = {"workers": [home], "allow_other_workers": True} if home else {}
            futures = self.client.map(
                task, functions, *arguments, pure=False, priority=priority, **where
            )
            by_part.update(zip(parts, futures, strict=True))
        return [by_part[part] for part in range(len(by_part))]
