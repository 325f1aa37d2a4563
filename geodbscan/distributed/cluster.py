"""Reach a cluster, and check that it can do the work before any starts."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from geodbscan._core.workers import thread_count
from geodbscan.errors import InputError

#: Seconds to wait for the scheduler, and for its first worker. A wrong address should fail soon,
#: but workers take a while to start.
_CONNECT_S, _WORKERS_S = 10, 30
_LOCAL_CONFIG = {
    # Dask has glibc give back all freed memory at once, so every working array is faulted in anew.
    # With these it reuses them, as the command's own process does.
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 16_000_000,
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64_000_000,
    "distributed.admin.tick.interval": "1s",  # It only checks for a stalled event loop.
    "distributed.worker.profile.enabled": False,  # Only a dashboard would show it.
}


def refuse_local_options(method: str | None, eps: float | str | None) -> None:
    """Raise InputError if the method or the choice of eps needs all trips in one process."""
    for option, asked in (("--method hdbscan", method), ("--eps knee", eps)):
        if str(asked).lower() == option.split()[1]:
            raise InputError(
                f"{option} needs all the trips in one process, so it cannot run on a cluster. "
                "Leave out that option or --scheduler."
            )


@contextmanager
def connect(address: str, out: str, jobs: int | None) -> Iterator[Any]:
    """A client of the scheduler at this address, or of a new "local" cluster on loopback.

    A local cluster has `jobs` workers, and ends with the context. Raises InputError if the
    scheduler cannot be reached, or its workers cannot see where the folder `out` will be.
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
        check_workers(client, [str(next(p for p in (folder, *folder.parents) if p.exists()))])
        yield client


def local_cluster(workers: int, memory_limit: str = "auto") -> Any:
    """A Dask cluster of one-thread processes, which listens on loopback only.

    Dask's defaults would listen on every interface.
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


def check_workers(client: Any, paths: list[str]) -> None:
    """Raise InputError unless there are workers, each with this geodbscan and these paths.

    A file counts as the same on a worker if it has the same size there.
    """

    def look(paths: list[str]) -> tuple[str | None, list[int | None]]:
        """The version of geodbscan, and each path's size: 0 for a folder, None if missing.

        Nested, so that it is sent whole and runs even where geodbscan is not installed.
        """
        sizes = [
            os.path.getsize(p) if os.path.isfile(p) else 0 if os.path.isdir(p) else None
            for p in paths
        ]
        return version("geodbscan") if find_spec("geodbscan") else None, sizes

    try:
        client.wait_for_workers(1, timeout=_WORKERS_S)
    except TimeoutError:
        raise InputError(f"The cluster has had no worker for {_WORKERS_S} s. Start some.") from None
    own_version, own_sizes = look(paths)
    for worker, (its_version, sizes) in client.run(look, paths).items():
        if its_version != own_version:
            raise InputError(
                f"The worker {worker} lacks geodbscan {own_version}. Install it there."
            )
        for path, size, own_size in zip(paths, sizes, own_sizes, strict=True):
            if size != own_size:
                raise InputError(
                    f"The worker {worker} cannot see {path}. "
                    "Use storage that is shared at the same path on every machine."
                )
