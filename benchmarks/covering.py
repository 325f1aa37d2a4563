"""Twelve published maximal covering problems (doi:10.1111/itor.13387) and their best values."""

import time

import pandas as pd

import geodbscan
from benchmarks.common import DATA, check, show

STATIONS = 50, 60, 70, 80, 90, 100
#: The paper's 400 m and 600 m, which are on a slightly larger sphere than ours.
WALK_M = {"manhattan": 399.555, "bronx": 599.333}
#: The most people that are known to be covered, for each number of stations.
BEST = {
    "manhattan": (1_153_640, 1_288_174, 1_396_333, 1_481_434, 1_539_992, 1_574_256),
    "bronx": (1_205_051, 1_290_635, 1_348_232, 1_376_061, 1_384_376, 1_385_099),
}
#: Up to this many stations, the best value is a proven optimum.
PROVEN_UP_TO = {"manhattan": 90, "bronx": 60}


def covering() -> None:
    """Per cent short of the best published cover, at the normal effort."""
    _table("normal", most_shortfall=0.25, least_optima=0)


def covering_high() -> None:
    """Per cent short of the best published cover, with --effort high."""
    _table("high", most_shortfall=0.05, least_optima=4)


def _table(effort: str, most_shortfall: float, least_optima: int) -> None:
    """Show each problem's shortfall in per cent, their mean, and the proven optima reached."""
    shortfalls, optima = [], []
    for county, values in BEST.items():
        file = DATA / "covering" / f"{county}.csv"
        people = pd.read_csv(file)["people"].sum()
        for stations, best in zip(STATIONS, values, strict=True):
            started = time.process_time()
            plan = geodbscan.plan(
                file, weight="people", candidates=file, goal="served", stations=stations,
                walk_m=WALK_M[county], effort=effort,
            )  # fmt: skip
            seconds = time.process_time() - started
            served = round(plan.summary["served_share"] * people)
            shortfalls.append(100 * (1 - served / best))
            name, detail = f"{county}: {stations} stations", f"{served:,} of {best:,}"
            if stations <= PROVEN_UP_TO[county]:
                check(f"{name} within the optimum", served <= best)
                optima.append(served == best)
                detail += " (proven)"
            show(name, max(shortfalls[-1], 0), f"{detail}; {seconds:.1f} s of CPU")
    mean = sum(shortfalls) / len(shortfalls)
    show(f"{effort} effort: mean shortfall, %", mean, most=most_shortfall)
    show(f"{effort} effort: proven optima", sum(optima), f"of {len(optima)}", least=least_optima)
