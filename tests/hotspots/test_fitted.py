"""GeoDBSCAN's `predict` and `cluster_centers_`."""

import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import geodbscan
from geodbscan import GeoDBSCAN, InputError
from tests.builders import HOME, at, blobs, frame, metres, town

ORIGINS = [HOME, (90, 0), (-16.8, 180), (0, 0), (65, -179.995)]


@pytest.mark.parametrize("seed", range(30))
def test_predict_gives_the_cluster_of_the_nearest_core(seed):
    random = np.random.default_rng(seed)
    origin, digits = ORIGINS[seed % 5], [12, 4, 3][seed % 3]
    points = at(town(seed, 1200) - 750, origin).round(digits)
    new = at(random.uniform(-900, 900, (int(random.integers(1, 900)), 2)), origin).round(digits)
    eps_m = float(np.exp(random.uniform(2.5, 5)))
    model = GeoDBSCAN(eps_m, int(random.integers(1, 12)), near_zero=True).fit(points)
    np.testing.assert_array_equal(model.predict(points), model.labels_)
    cores, labels = model.core_sample_indices_, model.predict(new)
    apart = metres(new, points[cores])
    np.testing.assert_array_equal(labels >= 0, apart.min(axis=1) <= eps_m)
    own = np.where(labels[:, None] == model.labels_[cores], apart, np.inf).min(axis=1)
    np.testing.assert_allclose(own[labels >= 0], apart.min(axis=1)[labels >= 0], atol=1e-6)


def test_predict_repeats_the_labels_across_the_branches_that_threads_share():
    points = at(town(1, 80_000, 4000)).round(4)
    model = GeoDBSCAN(15, 12, n_jobs=3).fit(points)
    np.testing.assert_array_equal(model.predict(points[::-1]), model.labels_[::-1])


def test_predict_is_inclusive_and_knows_radians_from_a_missing_fix():
    model = GeoDBSCAN(100, 1).fit([HOME])
    assert model.predict(at([(0, 100), (0, 100.0001)])).tolist() == [0, -1]
    assert model.predict([(0, 0)]).tolist() == [-1]
    with pytest.raises(InputError, match="radians"):
        model.predict(np.radians([HOME]))
    with pytest.raises(InputError, match="Row 1"):
        model.predict([HOME, (np.nan, 0)])


def test_with_no_cluster_there_is_no_centre_and_every_row_is_an_outlier():
    model = GeoDBSCAN(100, 2).fit([HOME])
    assert model.cluster_centers_.shape == (0, 2)
    assert model.predict([HOME]).tolist() == [-1]


@pytest.mark.parametrize("origin", ORIGINS)
@pytest.mark.parametrize("scale", [1, 0.37, 1e12])
def test_centres_are_weighted_means_anywhere_and_in_any_order(origin, scale):
    xy = blobs((0, 0, 300), (400, 0, 200))
    weights = np.random.default_rng(0).integers(1, 9, 500) * scale
    model = GeoDBSCAN(50, 10, near_zero=True).fit(at(xy, origin), sample_weight=weights)
    centres = model.cluster_centers_
    assert centres.shape == (2, 2)
    for label, centre in enumerate(centres):
        mean = np.average(xy, axis=0, weights=weights * (model.labels_ == label))
        assert metres(centre, at(mean, origin)) < 0.001
    model.fit(at(xy, origin)[::-1], sample_weight=weights[::-1])
    np.testing.assert_array_equal(model.cluster_centers_, centres)


def test_a_cluster_that_weighs_nothing_has_its_plain_centre():
    # The middle row is a core by its two neighbours, but each of those has a nearer core.
    points = at([(0, x) for x in (-95, -55, -45, 0, 45, 55, 95)])
    model = GeoDBSCAN(48, 10).fit(points, sample_weight=[5, 0, 5, 0, 5, 0, 5])
    assert (model.labels_ == model.labels_[3]).sum() == 1
    assert metres(model.cluster_centers_[model.labels_[3]], HOME) < 0.001


def test_centres_are_those_of_a_plan():
    trips = frame(town(4, 1500), n=np.random.default_rng(0).integers(1, 4, 1500))
    hotspots = geodbscan.plan(trips, weight="n", eps_m=30, min_samples=25).hotspots
    model = GeoDBSCAN(30, 25).fit(trips[["lat", "lon"]], sample_weight=trips["n"])
    assert len(hotspots) > 3
    assert sorted(model.cluster_centers_.tolist()) == sorted(
        hotspots[["lat", "lon"]].values.tolist()
    )


def test_nothing_that_the_caller_changes_after_the_fit_shows():
    points, weights = np.asfortranarray(at(town(0))), np.arange(400) % 3 + 1.0
    expected = GeoDBSCAN(50, 10).fit(points.copy(), sample_weight=weights.copy())
    model = GeoDBSCAN(50, 10).fit(points, sample_weight=weights)
    points += 1
    weights[::2] = 50
    model.labels_[:] = 0
    model.set_params(eps_m=1)
    for fitted in (pickle.loads(pickle.dumps(model)), model):
        np.testing.assert_array_equal(fitted.cluster_centers_, expected.cluster_centers_)
        np.testing.assert_array_equal(fitted.predict(at(town(0))), expected.labels_)


def test_both_need_a_fit_and_follow_the_last():
    model = GeoDBSCAN(50, 1)
    assert not hasattr(model, "cluster_centers_")
    with pytest.raises(NotFittedError):
        model.predict([HOME])
    assert model.fit([HOME]).cluster_centers_.tolist() == [list(HOME)]
    assert model.fit([(51.5, 0)]).cluster_centers_.tolist() == [[51.5, 0]]
    assert model.predict([HOME]).tolist() == [-1]
