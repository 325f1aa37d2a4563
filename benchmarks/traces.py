"""Finding pickups in GPS traces. $GEODBSCAN_PINGS sets another size than 50 million."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common import check, python, show, write_large_set

#: A large city's fleet. Each cab is vacant for `_SPELL` pings, then occupied for as many.
_CABS, _SPELL, _PING_S = 10_000, 20, 30
_READ = """
import sys, time, geodbscan
read, started = geodbscan.read_trips, time.perf_counter()
trips = read(sys.argv[1])
print(time.perf_counter() - started, trips["rejected"].isna().sum())
"""


def _spells(spells: int) -> Iterator[pa.Table]:
    """The fleet's pings, a spell at a time and shuffled within it, on random walks."""
    random = np.random.default_rng(0)
    ids = pa.array([f"cab-{number}" for number in range(_CABS)])
    place = random.normal((40.75, -73.98), 0.02, (1, _CABS, 2))
    for spell in range(spells):
        place = place[-1] + random.normal(0, 0.001, (_SPELL, _CABS, 2)).cumsum(axis=0)
        tick, cab = np.divmod(random.permutation(_SPELL * _CABS), _CABS)
        seconds = 1_450_000_000 + (spell * _SPELL + tick) * _PING_S + cab % _PING_S
        yield pa.table(
            {
                "taxi_id": ids.take(cab),
                "time": seconds.astype("datetime64[s]").astype("datetime64[us]"),
                "lat": place[tick, cab, 0],
                "lon": place[tick, cab, 1],
                "occupancy": (spell + cab) % 2,
            }
        )


def _read(file: Path) -> tuple[float, int]:
    """The better time of two, each in a new process, and the rows kept."""
    runs = [python("-c", _READ, file).split() for _ in range(2)]
    return min(float(seconds) for seconds, _ in runs), int(runs[0][1])


def pings() -> None:
    """Reading pings from Parquet and finding their pickups, over reading as many pickups."""
    spells = int(os.environ.get("GEODBSCAN_PINGS", 50_000_000)) // (_CABS * _SPELL)
    rows = spells * _CABS * _SPELL
    with tempfile.TemporaryDirectory() as name:
        file = Path(name, "pings.parquet")
        with pq.ParquetWriter(file, next(_spells(1)).schema) as writer:
            for table in _spells(spells):
                writer.write_table(table)
        traces_s, pickups = _read(file)
        plain_s, _ = _read(write_large_set(Path(name, "pickups.parquet"), rows))
    check("every pickup is found", pickups == (spells - 1) * _CABS // 2)
    detail = f"{traces_s:.1f} s and {plain_s:.1f} s for {rows:,} rows"
    show("pings over pickups", traces_s / plain_s, detail, most=3)
