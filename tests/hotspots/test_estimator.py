import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from geodbscan import GeoDBSCAN, InputError
from tests.builders import HOME, RADIUS_M, at, blobs, metres, town

ORIGINS = [HOME, (90, 0), (-89.999, 40), (-16.8, 180), (0, 0), (65, -179.995)]


def assert_matches_oracle(points, eps_m, min_samples, weights=None):
    model = GeoDBSCAN(eps_m, min_samples, near_zero=True).fit(points, sample_weight=weights)
    oracle = DBSCAN(eps_m / RADIUS_M, min_samples=min_samples, metric="haversine")
    oracle.set_params(algorithm="ball_tree").fit(np.radians(points), sample_weight=weights)
    core = model.core_sample_indices_
    np.testing.assert_array_equal(core, oracle.core_sample_indices_)
    np.testing.assert_array_equal(model.labels_ < 0, oracle.labels_ < 0)
    assert adjusted_rand_score(model.labels_[core], oracle.labels_[core]) == 1
    assert set(model.labels_) - {-1} == set(oracle.labels_) - {-1}
    border = np.setdiff1d(np.flatnonzero(model.labels_ >= 0), core)[:300]
    if len(border):
        apart = metres(points[border], points[core])
        own = np.where(model.labels_[border, None] == model.labels_[core], apart, np.inf)
        np.testing.assert_allclose(own.min(axis=1), apart.min(axis=1), atol=1e-6)


@pytest.mark.parametrize("seed", range(60))
def test_matches_scikit_learn(seed):
    random = np.random.default_rng(seed)
    points = at(town(seed, int(random.integers(1, 2500))) - 750, ORIGINS[seed % len(ORIGINS)])
    if seed % 4 == 1:
        points = points.round(4)
    weights = [None, random.integers(0, 6, len(points)), random.random(len(points)) * 3][
        seed % 7 % 3
    ]
    eps_m = float(np.exp(random.uniform(1, 6.5)))
    assert_matches_oracle(points, eps_m, int(np.exp(random.uniform(0, 5))), weights)


def test_matches_scikit_learn_across_the_branches_that_threads_share():
    assert_matches_oracle(at(town(1, 60_000, 4000)), 9, 12)


@pytest.mark.parametrize("eps_m", [300_000, 3_000_000, 19_000_000])
def test_matches_scikit_learn_over_the_globe(eps_m):
    points = np.random.default_rng(0).uniform([-90, -180], [90, 180], (1500, 2))
    assert_matches_oracle(points, eps_m, 4 + eps_m // 40_000)


def test_eps_is_inclusive_and_a_point_counts_itself():
    pair = at([(0, 0), (0, 100)])
    assert GeoDBSCAN(100, 2).fit_predict(pair).tolist() == [0, 0]
    assert GeoDBSCAN(99.9999, 2).fit_predict(pair).tolist() == [-1, -1]
    assert GeoDBSCAN(100, 3).fit_predict(pair).tolist() == [-1, -1]


@pytest.mark.parametrize("origin", ORIGINS)
def test_piles_at_the_limit_are_neighbours_just_as_single_points_are(origin):
    for beyond_m in np.arange(0, 40) * 1e-9:
        pair = at([(0, 0), (0, 100 + beyond_m)], origin)
        singles = GeoDBSCAN(100, 2, near_zero=True).fit(pair)
        piles = GeoDBSCAN(100, 400, near_zero=True).fit(np.repeat(pair, 200, axis=0))
        assert len(piles.core_sample_indices_) == 200 * len(singles.core_sample_indices_)


def test_row_order_and_threads_change_nothing_even_with_tied_borders():
    sides = [(0, x) for x in (-9e-4, -8e-4, -7e-4, -4e-4, 0, 4e-4, 7e-4, 8e-4, 9e-4)]
    points = np.vstack([sides, at(town(2, 40_000)).round(4)])
    labels = GeoDBSCAN(50, 4, n_jobs=1, near_zero=True).fit_predict(points[:9])
    assert labels[0] != labels[8]
    assert labels[4] >= 0
    labels = GeoDBSCAN(50, 4, n_jobs=1).fit_predict(points)
    for seed in range(4):
        order = np.random.default_rng(seed).permutation(len(points))
        shuffled = GeoDBSCAN(50, 4, n_jobs=seed + 1).fit_predict(points[order])
        np.testing.assert_array_equal(shuffled, labels[order])


def rings():
    random = np.random.default_rng(0)
    ring, angle = np.repeat([0, 1, 2], [400, 800, 1200]), random.uniform(0, 2 * np.pi, 2400)
    radius = 300 * (ring + 1) + random.normal(0, 15, 2400)
    return np.column_stack([np.cos(angle), np.sin(angle)]) * radius[:, None], ring


def moons():
    xy, moon = make_moons(1000, noise=0.05, random_state=0)
    return xy * 500, moon


@pytest.mark.parametrize("shape", [rings, moons])
def test_separates_shapes_that_k_means_cannot(shape):
    xy, truth = shape()
    assert adjusted_rand_score(truth, GeoDBSCAN(80, 5).fit_predict(at(xy, (60, 25)))) > 0.99
    k_means = KMeans(truth.max() + 1, n_init=3, random_state=0)
    assert adjusted_rand_score(truth, k_means.fit_predict(xy)) < 0.4


def test_clones_pickles_and_runs_in_a_pipeline():
    points = at(blobs((0, 0, 20), (900, 0, 3)))
    model = clone(GeoDBSCAN(eps_m=60, min_samples=10))
    assert model.get_params() == {
        "eps_m": 60,
        "min_samples": 10,
        "n_jobs": None,
        "near_zero": False,
    }
    assert pickle.loads(pickle.dumps(model.fit(points))).labels_.tolist() == [0] * 20 + [-1] * 3
    pipeline = make_pipeline(FunctionTransformer(np.fliplr), model)
    labels = pipeline.fit_predict(np.fliplr(points), geodbscan__sample_weight=np.full(23, 4))
    assert len(set(labels) - {-1}) == 2


def _labels(points):
    return GeoDBSCAN(20, 8, n_jobs=2).fit_predict(points)


def test_fits_from_threads_forks_and_joblib_workers():
    points = at(town(3, 40_000))
    expected = _labels(points)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(_labels, [points] * 4))
    with multiprocessing.get_context("fork").Pool(1) as forks:
        results.append(forks.apply(GeoDBSCAN(20, 8, n_jobs=2).fit_predict, [points]))
    results += Parallel(2)(delayed(GeoDBSCAN(20, 8).fit_predict)(points) for _ in range(2))
    for labels in results:
        np.testing.assert_array_equal(labels, expected)


@pytest.mark.parametrize(
    ("settings", "points", "weights", "message"),
    [
        ({"eps_m": 0}, [HOME], None, "eps_m"),
        ({"min_samples": 2.5}, [HOME], None, "min_samples"),
        ({"n_jobs": 0}, [HOME], None, "n_jobs"),
        ({}, [(np.nan, 0)], None, "(?i)row"),
        ({}, [(114, 22)], None, "(?i)latitude"),
        ({}, [(1, 2, 3)], None, "2 columns"),
        ({}, pd.DataFrame({"lon": [1], "lat": [2]}), None, "longitude first"),
        ({}, [HOME], [-1], "negative"),
        ({}, [HOME], [1, 2], "each"),
    ],
)
def test_bad_input_is_named(settings, points, weights, message):
    with pytest.raises(InputError, match=message):
        GeoDBSCAN(**settings).fit(points, sample_weight=weights)


@pytest.mark.parametrize("weights", [[0, 2], [1] * 40 + [3]])
def test_weights_that_are_one_on_average_or_nearly_all_one(weights):
    points = np.random.default_rng(0).normal([40.75, -73.99], 0.001, (1500, 2))
    assert_matches_oracle(points, 20, 12, np.resize(weights, len(points)))


def test_radians_are_refused_unless_they_are_said_to_be_degrees_near_zero():
    degrees = at(town(0))
    with pytest.raises(InputError, match=r"radians.*near_zero=True"):
        GeoDBSCAN(50, 10).fit(np.radians(degrees))
    at_sea = GeoDBSCAN(50, 10, near_zero=True).fit(at(town(0), origin=(0.3, 0.3)))
    assert at_sea.labels_.max() == GeoDBSCAN(50, 10).fit(degrees).labels_.max() > 0


@pytest.mark.parametrize("was_fitted", [False, True])
def test_after_a_failed_fit_it_is_not_fitted(was_fitted):
    model = GeoDBSCAN(50, 10)
    if was_fitted:
        check_is_fitted(model.fit(at(town(0))))
    with pytest.raises(InputError):
        model.fit([[40.75, -73.99], [400, 0]])
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
