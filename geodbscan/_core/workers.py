"""Threads and progress. Work is cut up by its size alone, so threads never change a result."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, replace
from numbers import Integral
from threading import Thread
from typing import Generic, TypeAlias, TypeVar

from geodbscan.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Called with the name of the current step and the share of it that is done, from 0 to 1.
Progress: TypeAlias = Callable[[str, float], None]


def slices(length: int, size: int) -> list[slice]:
    """Cut range(length) into pieces. There is always one piece, even if it is empty."""
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]


def thread_count(jobs: int | None) -> int:
    """The threads that `jobs` asks for. None or -1 is every core, -2 all but one, as in joblib."""
    if jobs is not None and (not isinstance(jobs, Integral) or jobs == 0):
        raise InputError(f"--jobs (n_jobs) must be a number of threads or -1 for all, not {jobs}.")
    if jobs is not None and jobs > 0:
        return int(jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + (jobs or -1))


class _Batch(Generic[Item, Result]):
    """Items that threads take in turn. Futures would cost more than the shortest items do."""

    def __init__(self, function: Callable[[Item], Result], items: Sequence[Item]) -> None:
        self._function, self._count = function, len(items)
        self.waiting = deque(enumerate(items))
        self.results: dict[int, Result] = {}
        self.faults: dict[int, BaseException] = {}

    def work(self, report: Callable[[float], None] | None = None) -> None:
        """Do items until none is left or one has failed."""
        while not self.faults:
            try:
                index, item = self.waiting.popleft()
            except IndexError:
                return
            try:
                self.results[index] = self._function(item)
            except BaseException as fault:
                # Ctrl-C goes before any item's own fault.
                self.faults[index if isinstance(fault, Exception) else -1] = fault
                return
            if report:
                report(len(self.results) / self._count)


@dataclass(frozen=True)
class Workers:
    """Runs pieces of work on threads and reports how many are done."""

    threads: int = 1
    progress: Progress | None = None
    step: str = ""

    def doing(self, step: str) -> "Workers":
        """The same workers, reporting under a new step's name."""
        workers = replace(self, step=step)
        workers.report(0.0)
        return workers

    def report(self, share_done: float) -> None:
        """Tell the progress callback, if there is one, how much of the step is done."""
        if self.progress:
            self.progress(self.step, share_done)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """The function's result for each item, in order.

        The calling thread works too, and reports progress after each of its items. If several
        items fail, the fault of the first is raised.
        """
        batch = _Batch(function, items)
        # Threads of its own for each call stay valid after a fork and among callers' threads.
        others = []
        try:
            for _ in range(min(self.threads, len(items)) - 1):
                thread = Thread(target=batch.work)
                thread.start()
                others.append(thread)
            batch.work(self.report)
        finally:
            batch.waiting.clear()
            for thread in others:
                thread.join()
        if batch.faults:
            raise batch.faults[min(batch.faults)]
        if others:
            self.report(1.0)
        return [batch.results[index] for index in range(len(items))]

    @contextmanager
    def meanwhile(self, function: Callable[[], object]) -> Iterator[None]:
        """Call the function on a spare thread while the block runs, or else after the block.

        It cannot be interrupted, so it should be short.
        """
        if self.threads == 1:
            yield
            function()
            return
        with ThreadPoolExecutor(1) as pool:
            done = pool.submit(copy_context().run, function)
            yield
        done.result()

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order, with few in flight, so memory is bounded and Ctrl-C is prompt."""
        if self.threads == 1:
            yield from map(function, items)
            return
        pool = ThreadPoolExecutor(self.threads)
        waiting: deque[Future[Result]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(function, item))
                if len(waiting) > 3 * self.threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


#: For work that is small, or that already runs on one of many threads. It reports no progress.
ONE_THREAD = Workers()
