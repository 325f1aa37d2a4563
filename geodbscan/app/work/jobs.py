"""Long work that reports its progress, and stops at its next report once it is cancelled."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: Progress is passed on no more often than this, which is about what an eye can follow.
_REPORT_EVERY_S = 0.1
_current: ContextVar["Job | None"] = ContextVar("job", default=None)


class Cancelled(BaseException):
    """Raised inside a job that is no longer wanted. No handler of faults catches it."""


class Job:
    """One request's work.

    Parameters
    ----------
    on_progress
        Is given each step's name, and the share of it that is done.
    is_view
        Whether it only shows something, so that a change makes it needless.
    """

    def __init__(self, on_progress: Callable[[str, float], None], *, is_view: bool) -> None:
        self.is_view = is_view
        self.cancelled = threading.Event()
        self._on_progress, self._reported_s = on_progress, 0.0

    def report(self, step: str, share: float) -> None:
        self.pause(0)
        if time.monotonic() - self._reported_s >= _REPORT_EVERY_S:
            self._reported_s = time.monotonic()
            self._on_progress(step, share)

    def pause(self, seconds: float) -> None:
        """Wait so long, and raise `Cancelled` as soon as the job is."""
        if self.cancelled.wait(seconds):
            raise Cancelled


class Jobs:
    """The jobs that are running."""

    def __init__(self) -> None:
        self._running: set[Job] = set()
        self._changed = threading.Condition()

    @contextmanager
    def running(self, job: Job) -> Iterator[None]:
        """Make a job the one that this thread's `progress` goes to."""
        token = _current.set(job)
        with self._changed:
            self._running.add(job)
        try:
            yield
        finally:
            _current.reset(token)
            with self._changed:
                self._running.remove(job)
                self._changed.notify_all()

    def cancel(self, *, only_views: bool) -> None:
        with self._changed:
            for job in self._running:
                if job.is_view or not only_views:
                    job.cancelled.set()

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running)


def progress(step: str, share: float = 0.0) -> None:
    """The progress callback of all the app's work. A city outlives the job that read it."""
    job = _current.get()
    if job:
        job.report(step, share)


def pause(seconds: float) -> None:
    """As `Job.pause`, for this thread's job."""
    job = _current.get()
    if job:
        job.pause(seconds)
