from collections import Counter

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from geodbscan._core.arrays import sum_by_key
from geodbscan._core.nearest import nearest_places
from geodbscan._core.ordering import z_order
from geodbscan._core.sphere import (
    Plane,
    Points,
    cell_centres,
    cell_ids,
    chord_within,
    distance_m,
    position_hashes,
)
from geodbscan._core.strips import Strips
from geodbscan._core.workers import ONE_THREAD

ORIGINS = [(40.7, -74.0), (-16.8, 180.0), (90.0, 0.0)]


def scatter(seed, count, origin, spread_m=500):
    return Plane(*origin).to_points(np.random.default_rng(seed).normal(0, spread_m, (count, 2)))


@pytest.mark.parametrize("origin", ORIGINS)
@pytest.mark.parametrize("count", [1, 7, 8, 9, 300])
def test_the_nearest_place_is_that_of_brute_force_in_any_order(origin, count):
    places = scatter(0, count, origin).vectors()
    points, _, rows = z_order(scatter(1, 5000, origin), ONE_THREAD)
    vectors, tree = points.vectors(), KDTree(places)
    chords, found = nearest_places(tree, vectors)
    apart = cdist(vectors, places)
    assert (found == apart.argmin(axis=1)).all()
    assert chords == pytest.approx(apart.min(axis=1), rel=1e-12)
    assert (nearest_places(tree, vectors[rows])[0] == chords[rows]).all()


def test_a_tie_between_places_does_not_depend_on_the_other_points():
    places = Points(np.array([0.001, -0.001, 0.001]), np.zeros(3)).vectors()
    lat = np.repeat([0.0005, 0, -0.0005, 0], 150)
    vectors, tree = Points(lat, np.linspace(0, 0.001, 600)).vectors(), KDTree(places)
    alone = [nearest_places(tree, vector[None])[1].item() for vector in vectors]
    assert nearest_places(tree, vectors)[1].tolist() == alone


def test_with_no_place_every_chord_is_infinite():
    chords, found = nearest_places(KDTree(np.empty((0, 3))), scatter(0, 3, ORIGINS[0]).vectors())
    assert (chords.tolist(), found.tolist()) == ([np.inf] * 3, [0] * 3)


@pytest.mark.parametrize("origins", [*([origin] for origin in ORIGINS), [*ORIGINS, (-40.7, 106)]])
@pytest.mark.parametrize("radius_m", [15, 75])
def test_strips_sum_what_brute_force_finds(origins, radius_m):
    vectors, centres = (
        np.vstack([scatter(seed, count, origin, 100).vectors() for origin in origins])
        for seed, count in ((0, 1500), (1, 100))
    )
    weights = np.random.default_rng(2).integers(0, 9, len(vectors))
    totals, sums = Strips.of(vectors, weights, 30).sums(centres, radius_m)
    near = (cdist(centres, vectors) <= chord_within(radius_m)) * weights
    assert (totals == near.sum(axis=1)).all()
    assert sums == pytest.approx(near @ vectors, abs=1e-9)
    pairs = np.transpose(Strips.of(vectors, weights, 30).pairs(centres, radius_m)).tolist()
    assert sorted(pairs) == np.argwhere(cdist(centres, vectors) <= chord_within(radius_m)).tolist()


@pytest.mark.parametrize(("step", "repeats"), [(1, 1), (2**55, 1), (2**55, 5)])
def test_sums_by_key_are_the_same_for_dense_sparse_and_repeated_keys(step, repeats):
    random = np.random.default_rng(0)
    keys = np.repeat(random.integers(-200, 200, 1000) * step, repeats)
    counts, expected = random.integers(0, 3, len(keys)), Counter()
    for key, count in zip(keys, counts, strict=True):
        expected[key] += count
    assert list(zip(*sum_by_key(keys, counts), strict=True)) == sorted(expected.items())


@pytest.mark.parametrize("origin", [*ORIGINS, (0, 0), (-90, 0)])
def test_a_point_lies_within_its_cell(origin):
    points = scatter(0, 2000, origin)
    assert distance_m(points, cell_centres(cell_ids(points, 10), 10)).max() <= 10 / 2**0.5


def test_a_positions_hash_is_splitmix64_of_its_bits():
    """Saved plans know their trips by the sum of these, so they may never change."""

    def mixed(state):
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        return state ^ state >> 31

    table = np.array([[40.75, -73.99], [-0.0, 5], [0.0, 5], [-90, -0.0]])
    expected = [
        mixed((mixed(1 + lat) + lon) % 2**64) for lat, lon in (table + 0.0).view("u8").tolist()
    ]
    assert position_hashes(Points(*table.T)).tolist() == expected
