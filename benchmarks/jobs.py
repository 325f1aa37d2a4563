"""The jobs that users run, as whole commands from start-up to the saved report.

To time them in turn with those of another checkout, with the same Python:

    python -m benchmarks.jobs OTHER_CHECKOUT
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.common import DATA, DAY, FILES, show

HERE = Path(__file__).parents[1]
_YELLOW = FILES["nyc-yellow-2016-01"]
_STANDS = "--existing", DATA / "manhattan-stands.csv"
_BAYS = "--dwell", "5min", "--stand-share", "30%"
_YELLOW_BAYS = *_BAYS, "--sample-share", "0.5%"
_DISTRICTS = "--districts", DATA / "nyc-taxi-zones.zip"
_PERIODS = "--period", "night=0-5", "--period", "day=5-24"
_MIDTOWN = "--area=-74.005,40.738,-73.970,40.758", "--streets", DATA / "midtown.osm.pbf"
JOBS = {
    "130 rows": ["plan", HERE / "tests" / "cases" / "clean.csv"],
    "yellow": ["plan", _YELLOW],
    "yellow, stands, 30 new, districts, bays":
        ["plan", _YELLOW, *_STANDS, "--stations", 30, *_DISTRICTS, *_YELLOW_BAYS],
    "yellow, 20 relocated, two periods": ["plan", _YELLOW, *_STANDS, "--relocate", 20, *_PERIODS],
    "the day": ["plan", DAY],
    "the day, 50 stations": ["plan", DAY, "--stations", 50],
    "Midtown, streets, 25 stations, bays":
        ["plan", DAY, *_MIDTOWN, "--stations", 25, *_BAYS, "--sample-share", 1],
    "hotspots of the day": ["hotspots", DAY],
    "tune on yellow": ["tune", _YELLOW],
    "compare on yellow": ["compare", _YELLOW],
}  # fmt: skip


class Cost(NamedTuple):
    seconds: float
    peak_gb: float


def cost(arguments: Sequence[Any], checkout: Path = HERE, **environment: str) -> Cost:
    """What one run of a checkout's command takes."""
    # An installed package has its bytecode, so each checkout may keep its own.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", **environment}
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as said:
        command = [sys.executable, "-m", "geodbscan", *map(str, arguments), "--out", out]
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=checkout, env=variables, stdout=said, stderr=said)
        _, child.returncode, used = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if child.returncode:
            said.seek(0)
            raise RuntimeError(said.read().decode())
    return Cost(seconds, used.ru_maxrss * 1024 / 1e9)


def warm_cost(arguments: Sequence[Any]) -> Cost:
    """The quicker of two runs, since the first may have to compile."""
    return min(cost(arguments) for _ in range(2))


def jobs() -> None:
    """The seconds of each job on a first run, which compiles its kernels, and on later ones."""
    for name, arguments in JOBS.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (cost(arguments, NUMBA_CACHE_DIR=cache) for _ in range(3))
        warm = min(later)
        show(name, warm.seconds, f"first run {first.seconds:.1f} s; {warm.peak_gb:.2f} GB")


def hard_options() -> None:
    """A long walk by street, and very short ranks, over the same plan without them."""
    by_street = "plan", _YELLOW, "--streets", DATA / "manhattan-streets.gpkg", "--stations", 30
    usual, far = warm_cost(by_street), cost([*by_street, "--walk", 2000])
    detail = (
        f"{far.peak_gb:.2f} GB, {usual.peak_gb:.2f} GB; {far.seconds:.0f} s, {usual.seconds:.1f} s"
    )
    show("memory with --walk 2000", far.peak_gb / usual.peak_gb, detail, most=2)
    many = "plan", _YELLOW, "--stations", 200, *_YELLOW_BAYS
    short, usual = warm_cost([*many, "--max-bays", 2]), cost(many)
    detail = f"{short.seconds:.1f} s, {usual.seconds:.1f} s"
    show("time with --max-bays 2", short.seconds / usual.seconds, detail, most=3)


def against(other: Path) -> None:
    """Each job's time as a share of another checkout's. Each takes the best of three turns."""
    for name, arguments in JOBS.items():
        try:
            turns = [(cost(arguments).seconds, cost(arguments, other).seconds) for _ in range(3)]
        except RuntimeError as fault:  # An older checkout may lack a command.
            print(f"{name}: {str(fault).strip().splitlines()[-1]}", flush=True)
            continue
        ours, theirs = map(min, zip(*turns, strict=True))
        show(name, ours / theirs, f"{ours:.1f} s, {theirs:.1f} s")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not Path(sys.argv[1], "geodbscan").is_dir():
        sys.exit(__doc__)
    against(Path(sys.argv[1]))
