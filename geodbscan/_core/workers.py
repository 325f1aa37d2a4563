"""Run work on threads, and report its progress.

The number of threads must never change a result. So where the cut could matter, callers cut their
work into pieces by its size alone.

Each call makes a thread pool of its own and closes it again. Calls can therefore be nested, made
from several threads at once, and made after a fork, which a lasting pool would not survive. A run
of many short calls can share one pool: see `Workers.pooled`.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass, replace
from itertools import count
from numbers import Integral
from typing import TypeAlias, TypeVar

from geodbscan.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Called with the name of the current step and the share of it that is done, from 0 to 1.
Progress: TypeAlias = Callable[[str, float], None]

#: How far `Workers.stream` works ahead of its reader: enough that no thread runs out of work.
_ITEMS_AHEAD_PER_THREAD = 3


def slices(length: int, size: int) -> list[slice]:
    """Cut range(length) into pieces of `size`. There is always one piece, even if it is empty."""
    return [slice(start, min(start + size, length)) for start in range(0, max(length, 1), size)]


def thread_count(jobs: int | None) -> int:
    """The number of threads that --jobs asks for.

    Parameters
    ----------
    jobs
        A number of threads. As in joblib, None or -1 is every core, -2 all but one, and so on.

    Returns
    -------
    int
        At least 1.

    Raises
    ------
    InputError
        If `jobs` is 0 or is not a whole number.
    """
    if jobs is None:
        jobs = -1
    if not isinstance(jobs, Integral) or jobs == 0:
        raise InputError(f"--jobs (n_jobs) must be a number of threads or -1 for all, not {jobs}.")
    if jobs > 0:
        return int(jobs)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, (cores or 1) + 1 + jobs)


@contextmanager
def _thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that drops the work it has not started if the block fails or Ctrl-C is pressed."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Workers:
    """Runs pieces of work on threads and reports how many are done.

    Attributes
    ----------
    threads
        The most threads that one call uses. With 1, the calling thread does the work.
    progress
        Is called in the calling thread only. With None, nothing is reported.
    step
        The name that `progress` is given, such as "Finding hotspots".
    pool
        The threads that `map` uses inside a `pooled` block.
    """

    threads: int = 1
    progress: Progress | None = None
    step: str = ""
    pool: ThreadPoolExecutor | None = None

    def doing(self, step: str) -> "Workers":
        """Report that a new step has begun, and return the same workers under its name."""
        workers = replace(self, step=step)
        workers.report(0.0)
        return workers

    def report(self, share_done: float) -> None:
        """Tell the progress callback, if there is one, how much of the step is done (0 to 1)."""
        if self.progress:
            self.progress(self.step, share_done)

    @contextmanager
    def pooled(self) -> Iterator["Workers"]:
        """The same workers, whose calls of `map` share their threads until the block ends.

        Starting threads takes half a millisecond, which would be a quarter of a quick DBSCAN. The
        function that such a `map` runs must not use these workers, or it could wait for itself.
        """
        with nullcontext(self.pool) if self.pool else _thread_pool(self.threads) as pool:
            yield replace(self, pool=pool)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Call a function on every item, and report progress after each.

        Parameters
        ----------
        function
            Must be safe to call from several threads. If it fails on several items, the fault of
            the earliest item is raised.
        items
            Each should be worth a good part of a millisecond.

        Returns
        -------
        list
            The results, in the order of the items.
        """
        turns = count()  # Each call of `next` gives another number, whichever thread makes it.
        results: dict[int, Result] = {}
        faults: dict[int, BaseException] = {}

        def work(report: Callable[[float], None]) -> None:
            """Take the next item again and again, until none is left or any thread has failed."""
            turn = len(items)
            try:
                while not faults and (turn := next(turns)) < len(items):
                    results[turn] = function(items[turn])
                    report(len(results) / len(items))
            except BaseException as fault:
                faults[turn] = fault

        # The calling thread works too. If it only waited, it would be woken for each result.
        with self.pooled() as workers:
            assert workers.pool
            helpers = range(min(self.threads, len(items)) - 1)
            helping = [workers.pool.submit(work, lambda _: None) for _ in helpers]
            work(self.report)
            wait(helping)
        if faults:
            raise faults[min(faults)]
        if helping:
            self.report(1.0)
        return [results[turn] for turn in range(len(items))]

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like `map`, for items or results that are too large to hold all at once.

        It works only a few items ahead of its reader, and reports no progress.

        Yields
        ------
        object
            The results, in the order of the items.
        """
        if self.threads == 1:
            yield from map(function, items)
            return
        waiting: deque[Future[Result]] = deque()
        with _thread_pool(self.threads) as pool:
            for item in items:
                waiting.append(pool.submit(function, item))
                if len(waiting) > _ITEMS_AHEAD_PER_THREAD * self.threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    @contextmanager
    def meanwhile(self, function: Callable[[], object]) -> Iterator[None]:
        """Call a function on a spare thread while a `with` block runs, and wait for it at the end.

        Parameters
        ----------
        function
            Ctrl-C cannot interrupt it, so it should be short. With one thread it is called after
            the block. Its fault is raised only if the block has none.
        """
        if self.threads == 1:
            yield
            function()
            return
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(copy_context().run, function)
            yield
        future.result()


#: For work that is small, or that already runs on one of many threads. It reports no progress.
ONE_THREAD = Workers()
