"""Run tasks on the workers that hold their parts."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import cloudpickle
from distributed import KilledWorker, as_completed

from geodbscan._core.workers import Workers, slices
from geodbscan.distributed.held import call
from geodbscan.errors import InputError


@contextmanager
def _waiting() -> Iterator[None]:
    """Dying workers or a stopped cluster raise InputError."""
    try:
        yield
    except KilledWorker:
        raise InputError(
            "Workers died again and again on one part, most likely for lack of memory. "
            "Give each more, or lower Dask's geodbscan.part-rows setting."
        ) from None
    except CancelledError:
        raise InputError("The cluster stopped before the work was done. Start it again.") from None


def result(future: Any) -> Any:
    """Wait for a future's value."""
    with _waiting():
        return future.result()


@dataclass(frozen=True)
class Futures:
    """A future for each `Held` part. `workers` only reports progress."""

    client: Any
    workers: Workers
    futures: Sequence[Any] = ()
    #: The worker that has each. Dask takes held parts for small and would move them about, so
    #: their tasks are sent there. Another worker may still take one over.
    homes: Sequence[str | None] = ()

    def once_done(self, futures: list[Any]) -> Self:
        """Other parts on the same cluster: wait for them, and note where they are."""
        with _waiting():
            for done, future in enumerate(as_completed(futures, loop=self.client.loop), 1):
                if future.status != "finished":
                    future.result()
                self.workers.report(done / len(futures))
            holders = self.client.who_has(futures)
        homes = [next(iter(holders.get(future.key, ())), None) for future in futures]
        return replace(self, futures=futures, homes=homes)

    def only(self, chosen: Sequence[int]) -> Self:
        """These of the parts, in this order. One may come several times."""
        futures, homes = ([own[part] for part in chosen] for own in (self.futures, self.homes))
        return replace(self, futures=futures, homes=homes)

    def bundled(self, size: int) -> Self:
        """Parts that are each a list of up to so many of these, which one worker holds."""
        runs = [own[run] for own in self._by_home().values() for run in slices(len(own), size)]
        futures = [self.only(run).futures for run in runs]
        return replace(self, futures=futures, homes=[self.homes[run[0]] for run in runs])

    def _by_home(self) -> dict[str | None, list[int]]:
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
        """Futures of the function's result for each part and its item in every other list.

        Tasks whose results only feed others get a lower `priority`, so that few wait in memory.
        """
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            # As a task and not scattered, the function can be rebuilt if its worker dies.
            pickled = cloudpickle.dumps(function)
            sent = self.client.submit(cloudpickle.loads, pickled, pure=False, priority=priority)
        found: dict[int, Any] = {}
        for home, own in self._by_home().items():
            arguments = ([items[part] for part in own] for items in (self.futures, *others))
            near = {"workers": [home], "allow_other_workers": True} if home else {}
            futures = self.client.map(
                partial(call, holding), [sent] * len(own), *arguments,
                pure=False, priority=priority, **near,
            )  # fmt: skip
            found |= zip(own, futures, strict=True)
        return [found[part] for part in range(len(found))]
