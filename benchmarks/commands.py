"""Start-up, reading, the quality of plans, the report, and edits."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import geodbscan
from benchmarks.common import (
    DATA,
    DAY,
    FILES,
    check,
    kept,
    plan,
    python,
    show,
    timed,
    write_large_set,
)
from geodbscan._core.sphere import Points, distance_m

#: What 50 stations must reach, with every trip counted.
LEAST = {
    "nyc-yellow-2016-01": {"access": 0.280, "served": 0.657},
    "nyc-2015-12-01": {"access": 0.257, "served": 0.592},
    "shenzhen": {"access": 0.120, "served": 0.260},
    "buenos-aires-2017": {"access": 0.156, "served": 0.344},
}


def start_up() -> None:
    """--help against importing pandas."""
    ours, _ = timed(partial(python, "-m", "geodbscan", "--help"), 9)
    theirs, _ = timed(partial(python, "-c", "import pandas"), 9)
    show("--help over import pandas", ours / theirs, f"{ours:.2f} s, {theirs:.2f} s", most=0.5)


def reading() -> None:
    """Two million rows of 19 columns, over pandas.read_csv of the same three with dates."""
    table = pd.read_csv(FILES["nyc-yellow-2016-01"], dtype=str)
    header, body = table.to_csv(index=False).split("\n", 1)
    names = ["pickup_latitude", "pickup_longitude", "tpep_pickup_datetime"]
    spoilt = body.replace(table[names[0]][0], "n/a", 1).replace(table[names[2]][1], "soon", 1)
    with tempfile.TemporaryDirectory() as folder:
        clean, dirty = Path(folder, "clean.csv"), Path(folder, "dirty.csv")
        clean.write_text(f"{header}\n{body * 40}")
        dirty.write_text(f"{header}\n{body * 37}{spoilt}{body * 2}")
        theirs, expected = timed(partial(pd.read_csv, clean, usecols=names, parse_dates=names[2:]))
        ours, trips = timed(partial(geodbscan.read_trips, clean))
        slower, spoilt_trips = timed(partial(geodbscan.read_trips, dirty))
    check("the same rows", np.allclose(trips["lat"], expected[names[0]], rtol=1e-14))
    check("the same times", (trips["time"] == expected[names[2]]).all())
    check("the bad value", (spoilt_trips["rejected"] == "unreadable").any())
    show("read_trips over read_csv", ours / theirs, f"{ours:.2f} s, {theirs:.2f} s", most=2)
    show("with bad values over clean", slower / ours, f"{slower:.2f} s", most=2)


def planning() -> None:
    """The search for parameters, and siting with its bound and hold-out, as whole commands."""
    for name, file in FILES.items():
        default, found = plan(file)
        fixed, _ = plan(file, "--eps", found["eps_m"], "--min-samples", found["min_samples"])
        detail = (
            f"{default:.1f} s, {fixed:.1f} s; {found['stations']} stations, "
            f"access {found['access']:.3f}, random {found['baseline']['access']:.3f}"
        )
        show(f"{name}: auto over fixed", default / fixed, detail, most=2)
        for goal, figure in (("access", "access"), ("served", "served_share")):
            seconds, found = plan(file, "--stations", 50, "--goal", goal)
            value, bound = found[figure], found["upper_bound"]
            check(f"{name}: {goal}", 0.97 * bound <= value <= bound)
            _, whole = plan(file, "--stations", 50, "--goal", goal, "--count-routines")
            check(f"{name}: {goal}, with every trip counted", LEAST[name][goal] <= whole[figure])
            detail = f"{seconds:.1f} s; {value:.4f} of bound {bound:.4f}: {value / bound:.1%}"
            show(f"{name}: 50 for {goal} over auto", seconds / default, detail, most=4)


def methods() -> None:
    """HDBSCAN over DBSCAN, and siting on streets over by straight line, on the day's file."""
    (theirs, _), (ours, found) = plan(DAY), plan(DAY, "--method", "hdbscan")
    detail = f"{ours:.1f} s, {theirs:.1f} s; access {found['access']:.3f}"
    show("hdbscan over dbscan", ours / theirs, detail, most=10)
    streets = DATA / "manhattan-streets.gpkg"
    (theirs, _), (ours, found) = (
        plan(DAY, "--stations", 50, *more) for more in ([], ["--streets", streets])
    )
    straight = geodbscan.plan(DAY, stations=50).stations
    rival = geodbscan.plan(DAY, stations=0, existing=straight, streets=streets).summary["access"]
    check("siting on streets gives better access", found["access"] > rival)
    detail = f"{ours:.1f} s, {theirs:.1f} s; access by street {found['access']:.4f}, {rival:.4f}"
    show("streets over straight line", ours / theirs, detail, most=3)


def spopt() -> None:
    """Times faster than PySAL spopt's MCLP with HiGHS: 3,000 trips, 500 candidates, 20 stations."""
    import pulp
    from spopt.locate import MCLP

    trips = kept(FILES["nyc-yellow-2016-01"])[["lat", "lon"]][:3000]
    sites = trips[:500]

    def solve() -> float:
        pairs = (
            Points(*t.to_numpy()[i.ravel()].T)
            for t, i in zip((trips, sites), np.indices((3000, 500)), strict=True)
        )
        model = MCLP.from_cost_matrix(distance_m(*pairs).reshape(3000, 500), np.ones(3000), 300, 20)
        return float(
            model.solve(pulp.HiGHS(msg=False), results=False).problem.objective.value() / 3000
        )

    theirs, best = timed(solve, 1)
    options = {"stations": 20, "goal": "served", "eps_m": 100, "min_samples": 20}
    ours, result = timed(partial(geodbscan.plan, trips, candidates=sites, **options))
    served, bound = result.summary["served_share"], result.summary["upper_bound"]
    check("the bound holds", served - 1e-9 <= best <= bound)
    detail = f"{ours:.2f} s, peer {theirs:.1f} s; served {served:.4f}, its {best:.4f}"
    show("whole plan against spopt", theirs / ours, detail)


def report() -> None:
    """The page's size in MB, and the seconds until its map is drawn."""
    from tests.browser.visit import Visit, chromium

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for name, file in (
            ("50 thousand", FILES["nyc-yellow-2016-01"]),
            ("2 million", FILES["shenzhen"]),
            ("10 million", write_large_set(Path(folder, "large.parquet"), 10_000_000)),
        ):
            command = partial(python, "-m", "geodbscan", "plan", file, "--out", f"{folder}/out")
            whole, page = timed(command, 1)[0], Path(folder, "out", "report.html")
            started = time.perf_counter()
            visit = Visit(browser, page)
            visit.drawn()
            show(f"{name}: seconds to the first map", time.perf_counter() - started, most=2)
            visit.context.close()
            show(f"{name}: MB", page.stat().st_size / 1e6, f"default plan in {whole:.0f} s", most=5)


def edit() -> None:
    """Moving one station, over making the plan, on the day's file."""
    for name, options in (("50 stations", {"stations": 50}), ("default", {})):
        whole, made = timed(partial(geodbscan.plan, DAY, **options))
        ours, _ = timed(partial(made.edit, move={2: (40.75, -73.99)}))
        show(f"edit over plan: {name}", ours / whole, f"{ours:.2f} s, {whole:.1f} s", most=0.1)
