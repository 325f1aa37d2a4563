"""The parts under GeoDBSCAN, each against a plain way of doing the same."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from geodbscan import GeoDBSCAN
from geodbscan._core.ordering import z_order
from geodbscan._core.sphere import Points, chord_within
from geodbscan._core.unit_vectors import degrees_to_vectors
from geodbscan._core.workers import ONE_THREAD
from geodbscan.hotspots.dbscan.tree import PAD, build_tree
from tests.builders import RADIUS_M, ROOT, at, town


def vectors(points):
    lat, lon = np.radians(np.asarray(points).T)
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def test_unit_vectors_by_series_match_the_c_library():
    anywhere = np.random.default_rng(0).uniform([-90, -180], [90, 180], (20_000, 2))
    eighths = [(lat, lon) for lat in range(-90, 91, 45) for lon in range(-180, 181, 45)]
    points = np.vstack([anywhere, eighths])
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), np.empty(len(points))
    degrees_to_vectors(x, y, z)
    np.testing.assert_allclose(np.column_stack([x, y, z]), vectors(points), rtol=0, atol=6e-16)


def test_the_order_settles_ties_among_close_and_repeated_points():
    # A point abroad makes the keys coarse, so that the town's points share their top bits.
    points = np.vstack([at(town(0, 30_000, 200)).round(5), at(town(1, 300) / 1e6), [(-40, 170)]])
    sorted_points, keys, rows = z_order(Points(*points.T), ONE_THREAD)
    np.testing.assert_array_equal(np.sort(rows), np.arange(len(points)))
    np.testing.assert_array_equal(np.column_stack(sorted_points), points[rows])
    np.testing.assert_array_equal(np.lexsort([*sorted_points[::-1], keys]), np.arange(len(points)))


def test_each_ball_holds_its_points_and_their_weight():
    points = at(town(0, 40_000))
    weights = np.random.default_rng(0).integers(0, 9, len(points))
    tree = build_tree(Points(*points.T), weights, ONE_THREAD)
    xyz = np.column_stack([tree.x, tree.y, tree.z])
    for start, stop, ball, total in zip(tree.start, tree.stop, tree.ball, tree.total, strict=True):
        assert np.linalg.norm(xyz[start:stop] - ball[:3], axis=1).max() <= ball[3] + PAD
        assert total == weights[tree.row[start:stop]].sum()


@pytest.mark.parametrize("eps_m", [0.5, 30, 20_000])
@pytest.mark.parametrize("min_samples", [2, 12, 21])
def test_is_exact_where_single_precision_is_not(eps_m, min_samples):
    # Rings whose points are each a tenth of a micrometre inside or outside eps of the middle, and
    # a lattice whose neighbours are as close to the limit.
    random = np.random.default_rng(min_samples)
    lattice = np.mgrid[:12, :12].reshape(2, -1).T * eps_m + random.uniform(-1e-6, 1e-6, (144, 2))
    groups = [at(lattice, (0, 0))]
    for middle in random.uniform([-70, -170], [70, 170], (25, 2)):
        up = vectors([middle])[0]
        across = np.cross(up, random.normal(size=(40, 3)))
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        angle = (eps_m + random.choice([-1e-7, 1e-7], (40, 1))) / RADIUS_M
        x, y, z = (up * np.cos(angle) + across * np.sin(angle)).T
        groups += [[middle], np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T]
    points = np.vstack(groups)
    near = cdist(vectors(points), vectors(points)) <= chord_within(eps_m)
    core = np.flatnonzero(near.sum(axis=1) >= min_samples)
    clusters, cluster = connected_components(near[np.ix_(core, core)])
    model = GeoDBSCAN(eps_m, min_samples).fit(points)
    np.testing.assert_array_equal(model.core_sample_indices_, core)
    np.testing.assert_array_equal(model.labels_ >= 0, near[:, core].any(axis=1))
    assert len(set(zip(cluster, model.labels_[core], strict=True))) == clusters
    assert model.labels_.max() + 1 == clusters


def test_the_kernels_compile_for_the_plainest_processor(tmp_path):
    script = """
from geodbscan import GeoDBSCAN
assert GeoDBSCAN(50, 2).fit_predict([[1, 2], [1, 2], [3, 4]]).tolist() == [0, 0, -1]
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=environment, check=True)
