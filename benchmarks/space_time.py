"""SpaceTimeDBSCAN.fit against the plain fit, against its peers, and on awkward inputs.

`st_dbscan` is an optional peer, skipped where it cannot be imported. It builds only with a
setuptools that still has `pkg_resources`:

    pip install "setuptools<80" wheel
    pip install --no-deps --no-build-isolation st_dbscan==0.2.3
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.cluster import DBSCAN

from benchmarks.clustering import MILLION, fit_bytes
from benchmarks.common import DAY, check, kept, large_set, show, timed
from geodbscan import GeoDBSCAN, SpaceTimeDBSCAN
from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import EARTH_RADIUS_M, Plane, Points, chord_within, local_axes

#: eps_m, eps_s and min_samples.
Setting = tuple[float, float, int]
_USUAL = (50, 600, 10)
_CROWD = "a disc of radius 50 m for an hour"


def _in_seconds(trips: Any) -> Floats:
    seconds = (trips["time"] - trips["time"].min()).dt.total_seconds()
    return np.column_stack([trips["lat"], trips["lon"], seconds])


def _fit(X: Any, setting: Setting, repeats: int = 5) -> tuple[float, Any]:
    SpaceTimeDBSCAN(*setting).fit(X[:1000])
    return timed(partial(SpaceTimeDBSCAN(*setting).fit, X), repeats)


def _pairs(rows: Floats, eps_m: float, eps_s: float) -> tuple[Ints, Ints]:
    """Each pair of neighbours once: those in a box of a k-d tree, less those in its corners."""
    vectors, seconds = Points(rows[:, 0], rows[:, 1]).vectors(), rows[:, 2]
    east_and_north = local_axes(Points(*np.median(rows[:, :2], axis=0)[:, None]))[0, :2]
    reach = chord_within(eps_m)
    scaled = np.column_stack([vectors @ east_and_north.T / reach, seconds / eps_s])
    tree = KDTree(scaled, balanced_tree=False)
    a, b = tree.query_pairs(1 + 1e-9, np.inf, output_type="ndarray").T
    apart = vectors[a] - vectors[b]
    near = np.einsum("ij,ij->i", apart, apart) <= reach**2
    near &= np.abs(seconds[a] - seconds[b]) <= eps_s
    return a[near], b[near]


def _by_scikit_learn(rows: Floats, setting: Setting) -> Ints:
    """scikit-learn's DBSCAN on a sparse graph of the neighbours."""
    a, b = _pairs(rows, *setting[:2])
    own = np.arange(len(rows))
    ends = np.concatenate([a, b, own]), np.concatenate([b, a, own])
    graph = csr_array((np.ones(len(ends[0])), ends))
    return DBSCAN(1, min_samples=setting[2], metric="precomputed").fit_predict(graph)


def _by_scipy(rows: Floats, setting: Setting) -> Ints:
    """The connected components of the cores, with each border given to any core in reach."""
    a, b = _pairs(rows, *setting[:2])
    count = len(rows)
    core = np.bincount(a, minlength=count) + np.bincount(b, minlength=count) + 1 >= setting[2]
    linked = core[a] & core[b]
    graph = coo_array((np.ones(linked.sum(), bool), (a[linked], b[linked])), (count, count))
    labels = np.where(core, connected_components(graph, directed=False)[1], -1)
    for one, other in ((a, b), (b, a)):
        reaches = core[one] & ~core[other]
        labels[other[reaches]] = labels[one[reaches]]
    return labels


def _agree(model: Any, labels: Ints) -> bool:
    """Whether a peer has the same outliers, and groups the cores alike. Borders may differ."""
    core = model.core_sample_indices_
    pairs = np.unique(np.column_stack([model.labels_[core], labels[core]]), axis=0)
    same_groups = len(pairs) == model.labels_.max() + 1 == len(np.unique(labels[labels >= 0]))
    return same_groups and np.array_equal(model.labels_ < 0, labels < 0)


def _against_st_dbscan(rows: Floats, setting: Setting, is_exact: bool) -> None:
    """Show our speed over `st_dbscan`. It is given 3-D metres, made outside its time."""
    try:
        from st_dbscan import ST_DBSCAN
    except ImportError:
        print("  over st_dbscan: skipped, as it is not installed", flush=True)
        return
    metres = Points(rows[:, 0], rows[:, 1]).vectors() * EARTH_RADIUS_M
    peer = ST_DBSCAN(chord_within(setting[0]) * EARTH_RADIUS_M, *setting[1:])
    theirs, _ = timed(partial(peer.fit, np.column_stack([rows[:, 2], metres])), 2)
    ours, model = _fit(rows, setting)
    if is_exact:
        check("the clusters of st_dbscan", _agree(model, peer.labels))
    differing = np.count_nonzero((peer.labels < 0) != (model.labels_ < 0))
    detail = f"{ours:.3g} s, peer {theirs:.3g} s; {differing} of its outlier flags differ"
    show(f"  over st_dbscan, {len(rows):,} rows", theirs / ours, detail, least=5)


def space_time() -> None:
    """Time over the plain fit, and times faster than the peers, on the day."""
    day = kept(DAY)[["lat", "lon", "time"]]
    rows = _in_seconds(day)
    plain_fit = partial(GeoDBSCAN(30, 100).fit, np.ascontiguousarray(rows[:, :2]))
    plain_fit()
    plain, _ = timed(plain_fit, 5)
    for form, X in (("datetimes", day), ("seconds", rows)):
        ours, model = _fit(X, _USUAL)
        show(
            f"over GeoDBSCAN(30, 100), {form}", ours / plain, f"{ours:.3f} s, {plain:.3f} s", most=5
        )
    for setting in (_USUAL, (100, 1800, 100)):
        ours, model = _fit(rows, setting)
        print(f"{setting}: {model.labels_.max() + 1:,} clusters", flush=True)
        for name, peer in (("scipy", _by_scipy), ("scikit-learn", _by_scikit_learn)):
            theirs, labels = timed(partial(peer, rows, setting), 2)
            check(f"the clusters of {name}", _agree(model, labels))
            detail = f"{ours:.3f} s, peer {theirs:.2f} s"
            show(f"  over a k-d tree and {name}", theirs / ours, detail, least=2)
    # Under 20,000 rows it holds every pair. With more it drops those that share a time or place.
    evening = rows[np.argsort(rows[:, 2], kind="stable")][-100_000:]
    print(f"{_USUAL}, part of the evening", flush=True)
    _against_st_dbscan(evening[:10_000], _USUAL, is_exact=True)
    _against_st_dbscan(evening[:60_000:3], _USUAL, is_exact=False)


def _awkward(ordinary: Floats) -> Iterator[tuple[str, Floats, Setting, int | None]]:
    """A million rows of each kind, with a setting and the number of clusters if that is known."""
    random = np.random.default_rng(0)
    places, seconds = ordinary[:, :2], ordinary[:, 2]
    zeros, steps = np.zeros(MILLION), random.permutation(MILLION)
    angle, radius = random.uniform(0, 2 * np.pi, MILLION), np.sqrt(random.random(MILLION))
    x, y, even = np.cos(angle) * radius, np.sin(angle) * radius, random.random(MILLION)
    second = steps % 2

    def placed(east_m: Floats, north_m: Floats, times: Floats) -> Floats:
        points = Plane(40.75, -73.99).to_points(np.column_stack([east_m, north_m]))
        return np.column_stack([*points, times])

    strays = np.vstack([ordinary[3:], [[0, 0, 0], [-33, 151, -1.4e9], [40.75, -73.99, 2.5e11]]])
    coarse = np.column_stack([places.round(2), seconds // 900 * 900])
    globe = np.column_stack([np.degrees(np.arcsin(2 * even - 1)), np.degrees(angle) - 180, seconds])
    crowd = placed(50 * x, 50 * y, 3600 * even)
    queue = placed(zeros, zeros, 12_000 * even)
    piles = placed(zeros, 50 * second, steps % 4 // 2 * 9000)
    side_by_side = placed(25 * x + 100.01 * second, 25 * y, 3600 * even)
    in_turn = placed(50 * x, 50 * y, 600 * even + 1200.01 * second)
    yield "one place and time", placed(zeros, zeros, zeros), _USUAL, 1
    yield "one place, a row a second", placed(zeros, zeros, steps), _USUAL, 1
    yield "one place, two times 601 s apart", placed(zeros, zeros, 601 * second), _USUAL, 2
    yield "one place, min_samples 100,000", queue, (50, 600, 100_000), None
    yield "piles exactly 50 m apart", piles, (50, 600, 400_000), 2
    yield "one time", np.column_stack([places, zeros]), _USUAL, None
    yield _CROWD, crowd, _USUAL, 1
    yield "two discs 50.01 m apart", side_by_side, _USUAL, 2
    yield "two crowds 600.01 s apart", in_turn, _USUAL, 2
    yield "one moving chain", placed(steps * 0.1, zeros, steps), _USUAL, 1
    yield "rounded to 1 km and 15 minutes", coarse, (50, 900, 10), None
    yield "spread over the globe", globe, _USUAL, 0
    yield "stray places and dates", strays, _USUAL, None
    yield "eps_s 0", ordinary, (50, 0, 2), None
    yield "eps_s half the span", ordinary, (30, seconds.max() / 2, 240), None
    yield "eps_s the whole span", ordinary, (30, seconds.max(), 240), None
    yield "eps_m 1", ordinary, (1, 600, 2), None
    yield "eps_m 50 km", ordinary, (50_000, 600, 10), None
    yield "min_samples 1", ordinary, (50, 600, 1), None
    yield "1 km, 6 hours, min_samples 30,000", ordinary, (1000, 21_600, 30_000), None


def _cores_hold(rows: Floats, model: Any) -> bool:
    """Count the neighbours of a sample of the rows, by measuring to every row."""
    vectors, seconds = Points(rows[:, 0], rows[:, 1]).vectors(), rows[:, 2].copy()
    some = np.random.default_rng(0).choice(len(rows), 40)
    counts = []
    for row in some:
        in_time = vectors[np.abs(seconds - seconds[row]) <= model.eps_s]
        chords = np.linalg.norm(in_time - vectors[row], axis=1)
        counts.append(np.count_nonzero(chords <= chord_within(model.eps_m)))
    is_core = np.isin(some, model.core_sample_indices_)
    return np.array_equal(np.array(counts) >= model.min_samples, is_core)


def space_time_cliffs() -> None:
    """Time for a million awkward rows over that for a million ordinary ones, and bytes a row."""
    ordinary = _in_seconds(large_set(MILLION))
    ordinary[:, 2] %= 86_400
    usual, _ = _fit(ordinary, _USUAL)
    print(f"A million rows of one day: {usual:.3f} s", flush=True)
    for name, rows, setting, clusters in _awkward(ordinary):
        seconds, model = _fit(rows, setting, 2)
        check(name, _cores_hold(rows, model) and clusters in (None, model.labels_.max() + 1))
        show(name, seconds / usual, f"{seconds:.3f} s", most=5)
    # No whole node settles a row whose count is near min_samples, and here the counts are huge.
    crowd = next(rows for name, rows, *_ in _awkward(ordinary) if name == _CROWD)
    seconds, model = _fit(crowd, (50, 600, 200_000), 1)
    check("the slowest known", _cores_hold(crowd, model))
    show("the slowest known: the disc, min_samples 200,000", seconds / usual, f"{seconds:.3f} s")
    with tempfile.TemporaryDirectory() as folder:
        for name, rows, setting in (
            ("ordinary", ordinary, _USUAL),
            ("two places and times", ordinary[np.arange(MILLION) % 2], _USUAL),
            ("50 km and 12 hours", ordinary, (50_000, 43_200, 10)),
            ("eps_s the whole span", ordinary, (50, 86_400, 10)),
        ):
            np.save(file := Path(folder, "rows.npy"), rows)
            show(f"bytes a row, {name}", fit_bytes("SpaceTimeDBSCAN", file, *setting), most=96)
