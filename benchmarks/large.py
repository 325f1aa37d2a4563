"""Runs that take many minutes and need several GB of disk. They are run only when named."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.common import check, show, write_large_set


def _options(file: Path, rows: int, out: Path) -> list[str]:
    settings = ["--eps", "30", "--min-samples", str(2400 * rows // 10_000_000)]
    return [sys.executable, "-m", "geodbscan", "plan", str(file), *settings, "--out", str(out)]


def _run(command: list[str], interrupt_s: float | None = None) -> tuple[float, float, float]:
    """Seconds, peak GB, and the longest that the progress bar stood still, on a real terminal."""
    ours, theirs = pty.openpty()
    started = changed = time.perf_counter()
    environment = os.environ | {"TERM": "xterm"}
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # even if run in the background
    child = subprocess.Popen(
        command, stdout=theirs, stderr=theirs, env=environment, preexec_fn=listen
    )
    shown, still_s = b"", 0.0
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        if select.select([ours], [], [], 0.1)[0]:
            bar = os.read(ours, 1 << 16).rpartition(b"\r")[2].partition(b"%")[0]
            changed, shown = (time.perf_counter(), bar) if bar != shown else (changed, shown)
        still_s = max(still_s, time.perf_counter() - changed)
        if interrupt_s and time.perf_counter() - started > interrupt_s:
            child.send_signal(signal.SIGINT)
            started, interrupt_s = time.perf_counter(), 0
    check(
        "the exit status",
        os.waitstatus_to_exitcode(ended[1]) == (0 if interrupt_s is None else 130),
    )
    return time.perf_counter() - started, ended[2].ru_maxrss * 1024 / 1e9, still_s


def _summary(out: Path) -> Any:
    return json.loads((out / "summary.json").read_text())


def hundred_million() -> None:
    """`plan` on 100 million rows of Parquet."""
    rows = 100_000_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = _options(write_large_set(folder / "large.parquet", rows), rows, folder / "out")
        seconds, peak_gb, still_s = _run(command)
        size_mb = (folder / "out" / "report.html").stat().st_size / 1e6
        detail = (
            f"{seconds:.0f} s; {_summary(folder / 'out')['hotspots']} hotspots; {size_mb:.1f} MB"
        )
        show("peak GB", peak_gb, detail, most=16)
        show("longest pause of the progress bar, s", still_s)
        waits = [_run(command, share * seconds)[0] for share in (0.05, 0.15, 0.3)]
        show("longest wait after Ctrl-C, s", max(waits))


def cluster() -> None:
    """Ever more rows on two workers of 2 GB each, beside the same plan in one process."""
    for rows in (10_000_000, 20_000_000, 40_000_000):
        with tempfile.TemporaryDirectory() as name:
            _on_cluster(Path(name), rows)


def _on_cluster(folder: Path, rows: int) -> None:
    import dask
    import psutil

    from geodbscan.distributed.cluster import local_cluster

    file, here, there = write_large_set(folder / "large.parquet", rows), folder / "a", folder / "b"
    embedded, embedded_gb, _ = _run(_options(file, rows, here))
    with (
        dask.config.set(temporary_directory=str(folder / "workers")),
        local_cluster(2, "2GB") as local,
    ):
        before, processes = (
            set(local.scheduler.workers),
            [psutil.Process(nanny.pid) for nanny in local.workers.values()],
        )
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(
                _run, [*_options(file, rows, there), "--scheduler", local.scheduler_address]
            )
            disk_gb = 0.0
            while wait([running], timeout=1).not_done:
                disk_gb = max(disk_gb, _size_gb(folder / "workers"))
        seconds, driver_gb, _ = running.result()
        check("no worker died", before == set(local.scheduler.workers))
        cpu_s = sum(sum(process.cpu_times()[:2]) for process in processes)
    check("the same summary", _summary(here) == _summary(there))
    stations = (pd.read_csv(out / "stations.csv") for out in (here, there))
    check("the same stations", pd.DataFrame.equals(*stations))
    detail = (
        f"{seconds:.0f} s; workers {cpu_s:.0f} s of CPU, {disk_gb:.1f} GB of disk; "
        f"one process {embedded:.0f} s, {embedded_gb:.1f} GB"
    )
    show(f"{rows:,} rows: cluster over one process", seconds / embedded, detail, most=2)
    show("  the driver's peak GB", driver_gb, most=2)


def _size_gb(folder: Path) -> float:
    """The size of the files under a folder. They may come and go meanwhile."""
    size = 0
    for file in folder.rglob("*"):
        with suppress(FileNotFoundError):
            size += file.stat().st_size
    return size / 1e9
