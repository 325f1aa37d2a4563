"""GeoDBSCAN.fit against its peers, at scale, and on awkward shapes.

`dbscan-torch` is an optional peer, skipped where it cannot be imported. It builds from source, with
a C++ compiler. `--no-deps` keeps pip from replacing PyTorch with an older release:

    pip install torch==2.13.0 setuptools wheel ninja
    pip install --no-deps --no-build-isolation dbscan-torch==0.2.0

On a processor with AVX-512, these settings keep numba, numpy and PyTorch to AVX2:

    export NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES= ATEN_CPU_CAPABILITY=avx2
    export NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR"
"""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import DATA, DAY, check, degrees, large_set, plan, python, show, timed
from geodbscan import GeoDBSCAN
from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import EARTH_RADIUS_M, Plane, Points

MILLION = 1_000_000
_MEMORY = """
import json, sys, numpy as np, geodbscan
def kilobytes(name):
    return int(next(l for l in open("/proc/self/status") if l.startswith(name)).split()[1])
points = np.load(sys.argv[1])
model = getattr(geodbscan, sys.argv[2])(*map(json.loads, sys.argv[3:]))
model.fit(points[:50_000])
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
model.fit(points)
print((kilobytes("VmHWM") - before) * 1024 / len(points))
"""


def fit_bytes(estimator: str, file: Path, *setting: float) -> float:
    """The extra bytes a row at the peak of a fit to a saved array, in a new process on Linux."""
    return float(python("-c", _MEMORY, file, estimator, *setting))


def _large(size: int) -> Floats:
    return np.ascontiguousarray(large_set(size)[["lat", "lon"]])


def _tries(points: Floats) -> int:
    """How often each program is timed. A run of a few milliseconds is easily disturbed."""
    return max(2, min(20, 10 * MILLION // len(points)))


def _fit(points: Floats, eps_m: float, min_samples: int) -> tuple[float, Any]:
    GeoDBSCAN(eps_m, min_samples).fit(points[:1000])
    return timed(partial(GeoDBSCAN(eps_m, min_samples).fit, points), _tries(points))


def _peer(points: Floats, eps_m: float, min_samples: int) -> Any:
    from dbscan import DBSCAN

    metres = Points(*points.T).vectors() * EARTH_RADIUS_M
    return DBSCAN(metres, 2 * EARTH_RADIUS_M * np.sin(eps_m / EARTH_RADIUS_M / 2), min_samples)


def _against_torch(points: Floats, model: Any, ours: float, least: float = 1.25) -> float:
    """Show and return our speed over `dbscan-torch`. Its metres are made outside its time."""
    try:
        import torch
        from dbscan_torch import dbscan2d
    except ImportError:
        print("  over dbscan-torch: skipped, as it is not installed", flush=True)
        return np.nan
    metres = Plane(*np.median(points, axis=0)).to_xy(Points(*points.T))
    tensor = torch.from_numpy(np.ascontiguousarray(metres, np.float32))
    theirs, found = timed(partial(dbscan2d, tensor, model.eps_m, model.min_samples), _tries(points))
    labels = found.numpy()
    differing = np.count_nonzero((labels < 0) != (model.labels_ < 0))
    detail = (
        f"{ours:.3g} s, peer {theirs:.3g} s; its hotspots {labels.max() + 1}; "
        f"{differing} of its outlier flags differ"
    )
    show(f"  over dbscan-torch, {_setting(model)}", theirs / ours, detail, least=least)
    return theirs / ours


def _against_dbscan(points: Floats, model: Any, ours: float) -> float:
    """Show and return our speed over `dbscan`. It starts from degrees, as we do."""
    theirs, (labels, core) = timed(
        partial(_peer, points, model.eps_m, model.min_samples), _tries(points)
    )
    differing = len(np.setxor1d(np.flatnonzero(core), model.core_sample_indices_))
    detail = (
        f"{ours:.3f} s, peer {theirs:.2f} s; its hotspots {labels.max() + 1}; "
        f"{differing} of its core flags differ"
    )
    show(f"  over dbscan, {_setting(model)}", theirs / ours, detail, least=6)
    return theirs / ours


def _setting(model: Any) -> str:
    return f"{len(model.labels_):,} points, {model.eps_m} m"


def _cores_hold(points: Floats, model: Any) -> bool:
    """Count the neighbours of a sample of the points with scikit-learn's haversine ball tree."""
    from sklearn.neighbors import BallTree

    radians = np.radians(points)
    some = np.random.default_rng(0).choice(len(points), 2000)
    counts = BallTree(radians, metric="haversine").query_radius(
        radians[some], model.eps_m / EARTH_RADIUS_M, count_only=True
    )
    return bool(((counts >= model.min_samples) == np.isin(some, model.core_sample_indices_)).all())


def peers() -> None:
    """Times faster than the `dbscan-torch` and `dbscan` packages."""
    over_torch, over_dbscan = [], []
    large, shenzhen = _large(10 * MILLION), degrees(DATA / "shenzhen.parquet")
    for name, points, eps_m, min_samples, right, with_dbscan in (
        ("nyc-2015-12-01", degrees(DAY), 30, 100, (412, 192_035, 266_760), True),
        ("nyc-2015-12-01", degrees(DAY), 100, 100, (93, 370_494, 382_273), True),
        ("nyc-2015-12-01", degrees(DAY), 100, 5, None, True),
        ("uber-2014", degrees(DATA / "uber-2014"), 50, 300, (196, 710_794, 875_126), True),
        ("shenzhen", shenzhen, 50, 200, (475, 1_232_940, 1_411_092), True),
        ("large set", large, 30, 2400, None, True),
        ("large set", large, 3, 20, None, False),
    ):
        ours, model = _fit(points, eps_m, min_samples)
        found = model.labels_.max() + 1, len(model.core_sample_indices_), (model.labels_ >= 0).sum()
        print(f"{name}, {eps_m} m, {min_samples}: {found[0]} hotspots", flush=True)
        check(name, found == right if right else _cores_hold(points, model))
        over_torch.append(_against_torch(points, model, ours))
        if with_dbscan:
            over_dbscan.append(_against_dbscan(points, model, ours))
    for peer, ratios, least in (("dbscan-torch", over_torch, 2.5), ("dbscan", over_dbscan, 10)):
        if np.isfinite(ratios).all():
            show(f"geometric mean over {peer}", float(np.exp(np.log(ratios).mean())), least=least)


def easy() -> None:
    """Times faster than `dbscan-torch` where a grid has least to do. These have no target."""
    day = degrees(DAY)
    few = day[:: len(day) // 1000][:1000]
    for points, eps_m, min_samples in ((day, 1000, 100), (few, 100, 5)):
        ours, model = _fit(points, eps_m, min_samples)
        share = len(model.core_sample_indices_) / len(points)
        print(f"{eps_m} m, {min_samples}: {share:.1%} are cores", flush=True)
        _against_torch(points, model, ours, least=0)


def reference() -> None:
    """Times faster than scikit-learn's haversine ball-tree DBSCAN, on the day's file."""
    from sklearn.cluster import DBSCAN

    points = degrees(DAY)
    for eps_m in (30, 100):
        oracle = DBSCAN(eps_m / EARTH_RADIUS_M, min_samples=100, metric="haversine", n_jobs=-1)
        theirs, _ = timed(
            partial(oracle.set_params(algorithm="ball_tree").fit, np.radians(points)), 1
        )
        ours, model = _fit(points, eps_m, 100)
        core = model.core_sample_indices_
        pairs = np.unique(np.column_stack([model.labels_[core], oracle.labels_[core]]), axis=0)
        check("the same cores", np.array_equal(core, oracle.core_sample_indices_))
        check("the same outliers", np.array_equal(model.labels_ < 0, oracle.labels_ < 0))
        check(
            "the same hotspots", len(pairs) == model.labels_.max() + 1 == oracle.labels_.max() + 1
        )
        show(f"fit, {eps_m} m, 100", theirs / ours, f"{ours:.3f} s, peer {theirs:.1f} s", least=200)
        whole, _ = plan(DAY, "--eps", eps_m, "--min-samples", 100)
        show(f"whole plan command, {eps_m} m, 100", theirs / whole, f"{whole:.1f} s", least=5)


def after_fit() -> None:
    """Time for `predict` and `cluster_centers_`, over that for the fit, on the day."""
    points = degrees(DAY)
    fit, model = _fit(points, 30, 100)
    seconds, labels = timed(partial(model.predict, points), 5)
    check("predict repeats the labels", np.array_equal(labels, model.labels_))
    show("predict, the fitted rows", seconds / fit, f"{seconds:.3f} s, fit {fit:.3f} s", most=2)
    seconds, _ = timed(partial(model.predict, points[:1]), 5)
    show("predict, one row", seconds / fit, f"{seconds * 1000:.2f} ms", most=0.1)
    seconds = min(
        timed(partial(getattr, model.fit(points), "cluster_centers_"), 1)[0] for _ in range(5)
    )
    show("cluster_centers_, on first use", seconds / fit, f"{seconds:.3f} s", most=2)


def scaling() -> None:
    """Time for ten times the points, and extra bytes a point (on Linux)."""
    points = _large(10 * MILLION)
    small, large = _fit(points[:MILLION], 30, 240)[0], _fit(points, 30, 2400)[0]
    show("10 million over 1 million", large / small, f"{large:.2f} s, {small:.3f} s", most=15)
    with tempfile.TemporaryDirectory() as folder:
        for size, eps_m, min_samples in (
            (1, 30, 240),
            (10, 1, 5),
            (10, 30, 2400),
            (10, 50_000, 2400),
        ):
            np.save(file := Path(folder, "points.npy"), points[: size * MILLION])
            used = fit_bytes("GeoDBSCAN", file, eps_m, min_samples)
            show(f"bytes a point, {size} million, {eps_m} m", used, most=64)


def cliffs() -> None:
    """Time for a million awkward points, over that for a million ordinary ones."""
    random, ordinary = np.random.default_rng(0), _large(MILLION)

    def placed(xy: Floats) -> Floats:
        return np.column_stack(Plane(40.75, -73.99).to_points(xy))

    angle, radius = random.uniform(0, 2 * np.pi, MILLION), np.sqrt(random.random(MILLION))
    disc = np.column_stack([np.cos(angle), np.sin(angle)]) * radius[:, None]
    second = np.arange(MILLION)[:, None] % 2 * [1, 0]
    chain = np.column_stack([np.arange(MILLION) * 0.1, np.zeros(MILLION)])
    globe = np.column_stack([np.arcsin(random.uniform(-1, 1, MILLION)), angle - np.pi])
    abroad = np.vstack([ordinary[5:], [[51, 0], [-33, 151], [35, 139], [-23, -46], [-26, 28]]])
    usual, _ = _fit(ordinary, 30, 240)
    for name, points, eps_m, min_samples, hotspots in (
        ("all identical", placed(0 * disc), 30, 240, 1),
        ("two piles exactly 30 m apart", placed(30 * second), 30, 750_000, 1),
        ("a disc 30 m across", placed(15 * disc), 30, 240, 1),
        ("a disc of radius 30 m", placed(30 * disc), 30, 240, 1),
        ("two discs 30.01 m apart", placed(15 * disc + 60.01 * second), 30, 240, 2),
        ("one chain, 100 km long", placed(random.permutation(chain)), 30, 240, 1),
        ("spread over the globe", np.degrees(globe), 30, 240, 0),
        ("a city and five points abroad", abroad, 30, 240, None),
        ("eps 1 m", ordinary, 1, 240, None),
        ("eps 1 m, min_samples 3", ordinary, 1, 3, None),
        ("eps 50 km", ordinary, 50_000, 240, 1),
        ("min_samples 1", ordinary, 30, 1, None),
        ("min_samples 100,000", ordinary, 30, 100_000, 0),
        ("eps 1 km, min_samples 100,000", ordinary, 1000, 100_000, None),
    ):
        seconds, model = _fit(points, eps_m, min_samples)
        right = (
            _cores_hold(points, model) if hotspots is None else model.labels_.max() + 1 == hotspots
        )
        check(name, right)
        show(name, seconds / usual, f"{seconds:.3f} s", most=5)
