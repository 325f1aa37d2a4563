"""Run `plan` from this checkout and from an older one in turn, with the same Python."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).parents[1]


class Cost(NamedTuple):
    seconds: float
    cpu_s: float
    peak_gb: float


def cost(checkout: Path, arguments: Sequence[Any], **environment: str) -> Cost:
    """What one run of a checkout's `plan` takes, from start-up to its saved report."""
    # An installed package has its bytecode, so each checkout may keep its own.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": "", **environment}
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as said:
        command = [sys.executable, "-m", "geodbscan", "plan", *map(str, arguments), "--out", out]
        started = time.perf_counter()
        child = subprocess.Popen(command, cwd=checkout, env=variables, stdout=said, stderr=said)
        _, child.returncode, used = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if child.returncode:
            said.seek(0)
            raise RuntimeError(said.read().decode())
    return Cost(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9)


def best_costs(
    older: Path,
    arguments: Sequence[Any],
    repeats: int,
    measure: Callable[[Path, Sequence[Any]], Cost] = cost,
) -> tuple[Cost, Cost]:
    """This checkout's least costs over so many turns each, and the older one's."""
    turns = [(measure(HERE, arguments), measure(older, arguments)) for _ in range(repeats)]
    ours, theirs = (Cost(*map(min, zip(*own, strict=True))) for own in zip(*turns, strict=True))
    return ours, theirs


def compile_cost(checkout: Path, arguments: Sequence[Any]) -> Cost:
    """What a first run takes beyond a second one."""
    with tempfile.TemporaryDirectory() as cache:
        first, second = (cost(checkout, arguments, NUMBA_CACHE_DIR=cache) for _ in range(2))
    return Cost(first.seconds - second.seconds, first.cpu_s - second.cpu_s, first.peak_gb)
