"""Data, timing and reporting for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import geodbscan
from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import METRES_PER_DEGREE

DATA = Path(os.environ.get("GEODBSCAN_DATA", Path(__file__).parents[2] / "shared" / "data"))
DAY = DATA / "nyc-2015-12-01.csv.gz"
FILES = {
    "nyc-yellow-2016-01": DATA / "nyc-yellow-2016-01.csv.gz",
    "nyc-2015-12-01": DAY,
    "shenzhen": DATA / "shenzhen.parquet",
    "buenos-aires-2017": DATA / "buenos-aires-2017.csv",
}
#: The targets that were missed, and the checks that failed.
MISSES: list[str] = []


@cache
def kept(path: Path) -> pd.DataFrame:
    trips = geodbscan.read_trips(path)
    return trips[trips["rejected"].isna()]


def degrees(path: Path) -> Floats:
    return np.ascontiguousarray(kept(path)[["lat", "lon"]])


def large_set(size: int, seed: int = 0) -> pd.DataFrame:
    """The day's trips drawn with replacement, moved by 10 m an axis and spread over 30 days."""
    random = np.random.default_rng(seed)
    drawn = kept(DAY)[["lat", "lon", "time"]].iloc[random.integers(len(kept(DAY)), size=size)]
    lat, lon, time = (drawn[name].to_numpy() for name in drawn)
    north, east = random.normal(0, 10 / METRES_PER_DEGREE, (2, size))
    later = random.integers(30, size=size).astype("timedelta64[D]")
    return pd.DataFrame(
        {"lat": lat + north, "lon": lon + east / np.cos(np.radians(lat)), "time": time + later}
    )


def write_large_set(path: Path, size: int) -> Path:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (
        pa.Table.from_pandas(large_set(min(500_000, size - start), start))
        for start in range(0, size, 500_000)
    )
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    return path


def timed(function: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The best time in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return min(times), result


def python(*arguments: Any, **environment: str) -> str:
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def plan(*arguments: Any, repeats: int = 2) -> tuple[float, dict[str, Any]]:
    """Time the whole command, start-up and report included, and return its summary."""
    import json

    with tempfile.TemporaryDirectory() as out:
        seconds, _ = timed(
            lambda: python("-m", "geodbscan", "plan", *arguments, "--out", out), repeats
        )
        return seconds, json.loads(Path(out, "summary.json").read_text())


def show(name: str, value: float, detail: str = "", least: float = 0, most: float = np.inf) -> None:
    met = least <= value <= most
    target = f"at least {least:g}" if least else f"at most {most:g}" if most < np.inf else ""
    print(f"{name:<52}{value:>9.4g}  {target:<16}{'' if met else 'MISSED  '}{detail}", flush=True)
    if not met:
        MISSES.append(name)


def check(name: str, passed: bool) -> None:
    if not passed:
        print(f"WRONG: {name}", flush=True)
        MISSES.append(name)
