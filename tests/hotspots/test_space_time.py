"""SpaceTimeDBSCAN against the definition, worked out for every pair of rows."""

import datetime
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.validation import check_is_fitted

from geodbscan import GeoDBSCAN, InputError, SpaceTimeDBSCAN
from tests.builders import HOME, at, metres, town

ORIGINS = [HOME, (90, 0), (-16.8, 180), (0, 0), (65, -179.995)]
START = np.datetime64("2025-03-09T06:55:00")


def rows(points, times):
    return pd.DataFrame({"lat": points[:, 0], "lon": points[:, 1], "time": times})


def at_home(times):
    return pd.DataFrame({"lat": HOME[0], "lon": HOME[1], "time": times})


def bursts(seed, count):
    """Whole seconds, most of them in a few rushes."""
    random = np.random.default_rng(seed)
    rushes = random.uniform(0, 7200, 6)[random.integers(6, size=count)]
    return (rushes + random.normal(0, 1, count) * random.choice([20, 200, 2000], count)).round()


def assert_matches_oracle(points, seconds, eps_m, eps_s, min_samples, weights, labels, cores):
    apart_m, apart_s = metres(points, points), np.abs(seconds[:, None] - seconds)
    near = (apart_m <= eps_m) & (apart_s <= eps_s)
    is_core = near @ (np.ones(len(points)) if weights is None else weights) >= min_samples
    np.testing.assert_array_equal(cores, np.flatnonzero(is_core))
    np.testing.assert_array_equal(labels >= 0, (near & is_core).any(axis=1))
    count, cluster = connected_components(near[np.ix_(cores, cores)])
    assert len(set(zip(cluster, labels[cores], strict=True))) == count == labels.max() + 1
    assert pd.Series(seconds[cores]).groupby(labels[cores]).min().is_monotonic_increasing
    for border in np.flatnonzero((labels >= 0) & ~is_core):
        rivals = np.flatnonzero(near[border] & is_core)
        rivals = rivals[apart_m[border, rivals] <= apart_m[border, rivals].min() + 1e-6]
        rivals = rivals[np.lexsort([seconds[rivals], apart_s[border, rivals]])]
        _, best_of_each_position = np.unique(points[rivals], axis=0, return_index=True)
        assert labels[border] in labels[rivals[best_of_each_position]]


@pytest.mark.parametrize("seed", range(90))
def test_matches_the_definition_in_any_order(seed):
    random = np.random.default_rng(seed)
    count = int(random.integers(1, 1200))
    points = at(town(seed, count, 500) - 250, ORIGINS[seed % 5]).round([12, 4, 3][seed % 3])
    step_s = random.choice([1, 60, 600, 0.1])
    seconds = (bursts(seed, count) / step_s).round() * step_s
    eps_m = float(np.exp(random.uniform(2, 6.5)))
    eps_s = random.choice([0, 30.3, 60, 120, 600, 1800, 6000, np.inf])
    min_samples = int(np.exp(random.uniform(0, 4.5)))
    weights = [None, None, random.integers(0, 4, count), random.random(count) * 2][seed % 4]
    is_dated = seed % 2 and step_s >= 1
    X = rows(points, START + seconds.astype("timedelta64[s]") if is_dated else seconds)
    model = SpaceTimeDBSCAN(eps_m, eps_s, min_samples, near_zero=True)
    labels = model.fit_predict(X, sample_weight=weights)
    cores = model.core_sample_indices_
    assert_matches_oracle(points, seconds, eps_m, eps_s, min_samples, weights, labels, cores)
    order = random.permutation(count)
    model.fit(X.iloc[order], sample_weight=None if weights is None else weights[order])
    np.testing.assert_array_equal(model.labels_, labels[order])


def test_is_exact_across_the_branches_that_threads_share():
    # On the equator, so small a town is flat to well under a micrometre.
    xy, seconds = town(1, 80_000), bursts(1, 80_000)
    X = rows(at(xy, (0, 20)), seconds)
    pairs = KDTree(np.column_stack([xy / 12, seconds / 90])).query_pairs(
        1.001, np.inf, output_type="ndarray"
    )
    a, b = pairs.T
    pairs = pairs[(np.hypot(*(xy[a] - xy[b]).T) <= 12) & (np.abs(seconds[a] - seconds[b]) <= 90)]
    is_core = np.bincount(pairs.ravel(), minlength=len(X)) + 1 >= 6
    links = pairs[is_core[pairs].all(axis=1)]
    graph = coo_array((np.ones(len(links)), links.T), (len(X), len(X)))
    cluster = connected_components(graph, directed=False)[1]
    model = SpaceTimeDBSCAN(12, 90, 6, n_jobs=1).fit(X)
    np.testing.assert_array_equal(model.core_sample_indices_, np.flatnonzero(is_core))
    assert adjusted_rand_score(cluster[is_core], model.labels_[is_core]) == 1
    inside = np.union1d(pairs[is_core[pairs].any(axis=1)], np.flatnonzero(is_core))
    np.testing.assert_array_equal(np.flatnonzero(model.labels_ >= 0), inside)
    with ThreadPoolExecutor(3) as threads:
        backwards = threads.map(
            lambda jobs: SpaceTimeDBSCAN(12, 90, 6, n_jobs=jobs).fit_predict(X[::-1]), [1, 2, 3]
        )
    for labels in backwards:
        np.testing.assert_array_equal(labels[::-1], model.labels_)


def test_a_limit_that_spans_all_times_gives_the_plain_clusters():
    points, seconds = at(town(0, 3000)), bursts(0, 3000)
    plain = GeoDBSCAN(25, 8).fit_predict(points)
    for eps_s in (np.ptp(seconds), np.ptp(seconds) - 1, 1e300):
        labels = SpaceTimeDBSCAN(25, eps_s, 8).fit_predict(rows(points, seconds))
        assert adjusted_rand_score(plain, labels) == 1


def test_very_many_rows_may_share_a_place_and_a_time():
    X = at_home(np.repeat([0, 600, 1201, 5000], [100_000, 100_000, 100_000, 99_999]))
    labels = SpaceTimeDBSCAN(50, 600, 100_000).fit_predict(X)
    np.testing.assert_array_equal(labels, np.repeat([0, 1, -1], [200_000, 100_000, 99_999]))


def test_times_that_need_more_cuts_than_a_key_has_bits():
    seconds = np.repeat(2.0 ** np.arange(-90, 50), 2)
    labels = SpaceTimeDBSCAN(50, 0, 2).fit_predict(at_home(seconds))
    np.testing.assert_array_equal(labels, np.arange(280) // 2)


@pytest.mark.parametrize(
    ("later_xy", "border_s", "expected"),
    [((10, 0), 90, 1), ((30, 0), 110, 0), ((20, 0), 110, 1), ((20, 0), 90, 0), ((20, 0), 100, 0)],
)
def test_a_border_goes_by_distance_then_time_then_to_the_earlier(later_xy, border_s, expected):
    points = at([(20, 0), (20, 0), later_xy, later_xy, (0, 0)])
    X = rows(points, [-100, 0, 200, 300, border_s])
    model = SpaceTimeDBSCAN(50, 110, 9).fit(X, sample_weight=[8, 1, 1, 8, 1])
    assert model.core_sample_indices_.tolist() == [0, 1, 2, 3]
    assert model.labels_.tolist() == [0, 0, 1, 1, expected]


@pytest.mark.parametrize(
    ("unit", "eps_s", "ticks"),
    [
        ("D", 86_400, 1),
        ("m", 659, 10),
        ("s", 600, 600),
        ("ms", 0.3, 300),
        ("ms", np.float32(0.7), 700),
        ("us", 600.000001, 600_000_001),
        ("ns", 600, 600 * 10**9),
        ("ns", 1e-9, 1),
        ("ns", 0, 0),
    ],
)
def test_datetimes_are_exact_at_the_limit(unit, eps_s, ticks):
    # A row decades earlier, so that no double could hold the nanoseconds since the first.
    first = START.astype(f"datetime64[{unit}]") + 7
    times = np.array(["1971-01-01", first, first + ticks, first + 2 * ticks + 1], first.dtype)
    assert SpaceTimeDBSCAN(50, eps_s, 2).fit_predict(at_home(times)).tolist() == [-1, 0, 0, -1]


def test_every_form_of_time_gives_the_same_labels():
    # New York's clocks go forward an hour at the fifth minute.
    seconds = np.array([0, 600, 1201, 1801, 9000])
    naive = pd.DatetimeIndex(START + seconds.astype("timedelta64[s]"))
    zoned = naive.tz_localize("UTC").tz_convert("America/New_York")
    two_zones = [*zoned[:1], *zoned[1:].tz_convert("Asia/Tokyo")]
    columns = [seconds, seconds + 0.5, pd.array(seconds, "Int64"), naive, naive.as_unit("ns")]
    columns += [zoned, two_zones, naive - naive[0], pd.Categorical(zoned)]
    columns += [pd.Series(zoned).astype("timestamp[us, tz=America/New_York][pyarrow]")]
    forms = [at_home(column) for column in columns]
    forms += [form.to_numpy() for form in forms]
    for times in (naive.as_unit("ns").to_numpy(), zoned.to_pydatetime(), seconds.tolist()):
        forms += [[(*HOME, time) for time in times], np.array([(*HOME, time) for time in times])]
    forms.append(at_home(naive).to_records(index=False))
    for X in forms:
        assert SpaceTimeDBSCAN(50, 600, 2).fit_predict(X).tolist() == [0, 0, 1, 1, -1]
    days = at_home([datetime.date(2025, 3, day) for day in (1, 2, 4)])
    assert SpaceTimeDBSCAN(50, 86_400, 2).fit_predict(days).tolist() == [0, 0, -1]


def test_clones_and_pickles_and_leaves_its_input_alone():
    model = clone(SpaceTimeDBSCAN(60, 30, 2))
    expected = {"eps_m": 60, "eps_s": 30, "min_samples": 2, "n_jobs": None, "near_zero": False}
    assert model.get_params() == expected
    X = np.array([(*HOME, 99), (*HOME, 0), (*HOME, 30)])
    X.flags.writeable = False
    assert pickle.loads(pickle.dumps(model.fit(X))).labels_.tolist() == [-1, 0, 0]
    assert model.n_features_in_ == 3


@pytest.mark.parametrize(
    ("eps_s", "X", "message"),
    [
        (-1, at_home([0]), "eps_s"),
        (np.nan, at_home([0]), "eps_s"),
        ("10min", at_home([0]), "eps_s"),
        (np.timedelta64(10, "m"), at_home([0]), "eps_s"),
        (60, [HOME], "3 columns"),
        (60, "pickups.csv", "rows of latitude, longitude and time"),
        (60, np.empty((0, 3)), "0 sample"),
        (60, at_home([0, np.nan]), "Row 1 of X has no time"),
        (60, at_home([START, None]), "Row 1 of X has no time"),
        (60, at_home([0, np.inf]), "Row 1 .* too large"),
        (60, at_home([1.7e18]), "too large for seconds"),
        (60, at_home(["2025-03-09 08:00"]), "to_datetime"),
        (60, at_home([5, START]), "all seconds or all datetimes"),
        (60, at_home([pd.Timestamp(0), pd.Timestamp(0, tz="UTC")]), "some do not"),
        (60, at_home([pd.Timestamp.min, pd.Timestamp.max]), "too long"),
        (60, at_home([0])[["lon", "lat", "time"]], "longitude first"),
        (60, at_home([START])[["time", "lat", "lon"]], "latitude and longitude"),
        (60, [(0.71, -1.29, 0)], "radians"),
    ],
)
def test_bad_input_is_named_and_leaves_it_unfitted(eps_s, X, message):
    model = SpaceTimeDBSCAN().fit(at_home([0]))
    with pytest.raises(InputError, match=message):
        model.set_params(eps_s=eps_s).fit(X)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
