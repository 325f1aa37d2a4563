"""Reach a cluster, and check that it can do the work before any starts."""

import logging
import os
import signal
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from geodbscan._core.workers import thread_count
from geodbscan.errors import InputError

#: Seconds to wait for the scheduler. A wrong address should fail soon.
_CONNECT_S = 10
#: Seconds to wait for a worker, which takes a while to start.
_WORKERS_S = 30
_LOCAL_CONFIG = {
    # Dask has glibc give back all freed memory at once, so every working array is faulted in anew.
    # These limits, in bytes, let a worker reuse the working arrays of a part.
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 16_000_000,
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64_000_000,
    "distributed.admin.tick.interval": "1s",  # It only checks for a stalled event loop.
    "distributed.worker.profile.enabled": False,  # Only a dashboard would show it.
}


def refuse_local_options(method: str | None, eps: float | str | None) -> None:
    """Raise InputError if the method or the choice of eps needs all trips in one process."""
    for option, given, refused in (("--method", method, "hdbscan"), ("--eps", eps, "knee")):
        if str(given).lower() == refused:
            raise InputError(
                f"{option} {refused} needs all the trips in one process, so it cannot run on a "
                "cluster. Leave out that option or --scheduler."
            )


@contextmanager
def connect(address: str, out: str, jobs: int | None) -> Iterator[Any]:
    """Connect to a Dask cluster for the length of a `with` block.

    Parameters
    ----------
    address
        The scheduler's, or "local" to start a cluster on loopback that ends with the block.
    out
        The output folder. It need not exist yet, but the workers must see where it will be.
    jobs
        The number of workers in a local cluster, as for `thread_count`.

    Yields
    ------
    distributed.Client

    Raises
    ------
    InputError
        If Dask is not installed, the scheduler cannot be reached, or `check_workers` fails.
    """
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask. Install it with: pip install '.[dask]'")
    from distributed import Client

    with ExitStack() as stack:
        is_local = address.lower() == "local"
        target = stack.enter_context(local_cluster(thread_count(jobs))) if is_local else address
        try:
            client = stack.enter_context(Client(target, timeout=_CONNECT_S))
        except (OSError, ValueError) as fault:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address} ({fault}). "
                "Check the address, such as tcp://10.0.0.5:8786, and that the scheduler is running."
            ) from None
        folder = Path(out).expanduser().absolute()
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        # The client logs a lost scheduler with tracebacks of its own, before the fault is named.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        with naming_faults(client):
            check_workers(client, [str(existing)])
            yield client


@contextmanager
def naming_faults(client: Any) -> Iterator[None]:
    """Turn dying workers or a stopped cluster into an InputError that says what to do."""
    from distributed import KilledWorker
    from distributed.comm.core import CommClosedError

    try:
        yield
    except KilledWorker:
        raise InputError(
            "Workers died again and again on one part, most likely for lack of memory. "
            "Give each more, or lower Dask's geodbscan.part-rows setting."
        ) from None
    except Exception as fault:
        # Once the scheduler has gone, each of the client's methods fails in a way of its own.
        if client.status == "running" and not isinstance(fault, CancelledError | CommClosedError):
            raise
        raise InputError("The cluster stopped before the work was done. Start it again.") from None


def local_cluster(workers: int, memory_limit: str = "auto") -> Any:
    """Start a Dask cluster on this machine. Unlike Dask's default, it listens on loopback only.

    Parameters
    ----------
    workers
        The number of processes, each with one thread.
    memory_limit
        For each worker, such as "2GB". With "auto" they share the machine's memory.

    Returns
    -------
    distributed.LocalCluster
        The caller must close it.
    """
    import dask
    from distributed import LocalCluster

    with dask.config.set(_LOCAL_CONFIG):
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
            preload=[__name__],
        )


def dask_setup(worker: Any) -> None:
    """Dask calls this in each local worker. Ctrl-C is left to the command, which closes them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def wait_for_a_worker(client: Any) -> None:
    """Return as soon as the cluster has a worker. Raises InputError if none starts in time."""
    try:
        client.wait_for_workers(1, timeout=_WORKERS_S)
    except TimeoutError:
        raise InputError(f"The cluster has had no worker for {_WORKERS_S} s. Start some.") from None


def check_workers(client: Any, paths: list[str]) -> None:
    """Check that a cluster has workers, and that each can do the work.

    Parameters
    ----------
    paths
        Absolute paths of files and folders that each worker must see. A file counts as the same
        on a worker if it has the same size there.

    Raises
    ------
    InputError
        If no worker starts in time, or one lacks this version of geodbscan or a path.
    """

    # This is nested, so that it is sent whole and runs even where geodbscan is not installed.
    def look(paths: list[str]) -> tuple[str | None, list[int | None]]:
        """The version of geodbscan, and each path's size: 0 for a folder, None if missing."""

        def size(path: str) -> int | None:
            if os.path.isfile(path):
                return os.path.getsize(path)
            return 0 if os.path.isdir(path) else None

        installed = version("geodbscan") if find_spec("geodbscan") else None
        return installed, [size(path) for path in paths]

    wait_for_a_worker(client)
    local_version, local_sizes = look(paths)
    for worker, (worker_version, sizes) in client.run(look, paths).items():
        if worker_version != local_version:
            raise InputError(
                f"The worker {worker} lacks geodbscan {local_version}. Install it there."
            )
        for path, size, local_size in zip(paths, sizes, local_sizes, strict=True):
            if size != local_size:
                raise InputError(
                    f"The worker {worker} cannot see {path}. "
                    "Use storage that is shared at the same path on every machine."
                )
