"""The search for the most trips served, against HiGHS and brute force."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

import geodbscan
from geodbscan._core.workers import ONE_THREAD, Workers
from geodbscan.siting.search.annealing import Cover, anneal
from geodbscan.siting.search.evolution import Breeding, evolve
from geodbscan.siting.search.relaxation import relax
from geodbscan.siting.search.shortlist import shortlist
from geodbscan.siting.search.sparse import Sparse, as_ones
from geodbscan.siting.search.ties import break_ties
from tests.builders import FIXED, frame, metres, town

SMALL = Breeding(sites_per_station=10, population=4, children=30, work=10**7)
seeds = pytest.mark.parametrize("seed", range(4))


def scattered(seed, sites=150, cells=200, radius=0.15):
    """Values of sites by cells in a unit square, and weights whose sums pass 32 bits."""
    random = np.random.default_rng(seed)
    apart = np.linalg.norm(random.random((sites, 1, 2)) - random.random((cells, 2)), axis=2)
    values = np.ceil(10 * np.maximum(1 - apart / radius, 0)).astype(np.int16)
    return values, random.integers(0, 10**8, cells)


def covered(values, weight, sites):
    return weight[values[list(sites)].any(axis=0)].sum()


def optimum(values, weight, count):
    """The most weight that `count` sites cover, by HiGHS."""
    sites, cells = values.shape
    is_site = np.arange(sites + cells) < sites
    rows = [
        LinearConstraint(np.hstack([values.T > 0, -np.eye(cells)]), lb=0),
        LinearConstraint(is_site, ub=count),
    ]
    costs, exact = np.append(np.zeros(sites), -weight), {"mip_rel_gap": 0}
    found = milp(costs, constraints=rows, integrality=is_site, bounds=Bounds(0, 1), options=exact)
    return covered(values, weight, np.flatnonzero(found.x[:sites] > 0.5))


@seeds
def test_annealing_counts_exactly_and_opens_only_offered_sites(seed):
    values, weight = scattered(seed)
    start, offered = np.arange(8), np.arange(0, 150, 2)
    cover = Cover.of(csr_array(values), weight)
    layout = anneal(cover, start, offered, (10**11, 10**9), 10**5, seed)
    assert layout.covered == covered(values, weight, layout.sites) > covered(values, weight, start)
    assert len(set(layout.sites) & {*start, *offered}) == 8


@seeds
def test_a_layout_covers_as_much_on_the_shortlist_as_in_the_whole_problem(seed):
    values, weight = scattered(seed)
    short = shortlist(csr_array(values), weight, np.arange(5), 4, 10**7, 30)
    assert set(range(5)) < set(short.sites)
    assert short.matrix.shape[0] < 100
    for sites in np.random.default_rng(seed).integers(len(short.sites), size=(20, 5)):
        whole = covered(values, weight, short.sites[sites])
        assert covered(short.matrix.toarray(), short.weight, sites) == whole


@seeds
def test_evolution_reaches_the_optimum_and_repeats(seed):
    values, weight = scattered(seed)
    problem = csr_array(values), weight, np.arange(10), 4 * 10**8, SMALL, ONE_THREAD
    sites = evolve(*problem)
    assert len(set(sites)) == 10
    assert covered(values, weight, sites) == optimum(values, weight, 10)
    assert sites.tolist() == evolve(*problem).tolist()


@seeds
def test_after_breaking_ties_no_swap_serves_more_or_as_many_more_closely(seed):
    values, weight = scattered(seed, sites=40, cells=20, radius=0.4)
    base = np.random.default_rng(seed).choice([0, 0, 0, 5], 20)

    def standing(sites):
        best = np.maximum(values[list(sites)].max(axis=0), base)
        return weight @ (best > 0), weight @ best

    sites = break_ties(Sparse.of(csr_array(values)), weight, base, np.arange(4), 10**8)
    swaps = [(*kept, site) for kept in combinations(sites, 3) for site in range(40)]
    assert standing(sites) == max(map(standing, swaps))


@pytest.mark.parametrize(
    ("seed", "stands", "effort"), [(0, 0, "normal"), (1, 2, "normal"), (2, 2, "high")]
)
def test_a_plan_serves_as_many_as_the_best_choice_of_candidates(seed, stands, effort):
    trips = frame(town(seed))
    places = frame(np.random.default_rng(seed).uniform(0, 1500, (60 + stands, 2)))
    existing = {"existing": places[:stands]} if stands else {}
    plan = geodbscan.plan(
        trips, stations=4, goal="served", candidates=places[stands:], effort=effort,
        **existing, **FIXED,
    )  # fmt: skip
    near = metres(places, trips) <= 300
    unserved = ~near[:stands].any(axis=0)
    most = optimum(near[stands:], unserved.astype(int), 4) + (~unserved).sum()
    assert (metres(plan.stations, trips) <= 300).any(axis=0).sum() == most


def test_a_shorter_walk_for_thousands_does_not_cost_one_trip():
    trips = frame([(0, 0), (500, 0), (5000, 0)], people=[100_000, 1, 100_000])
    places = frame([(0, 0), (250, 0), (5000, 0), (5100, 0)])
    plan = geodbscan.plan(
        trips, weight="people", stations=2, goal="served", candidates=places, **FIXED
    )
    assert (metres(plan.stations, places[1:3]).min(axis=0) < 1).all()


@seeds
@pytest.mark.parametrize("count", [3, 10, 25])
def test_the_relaxation_bounds_the_optimum_closely_on_any_number_of_threads(seed, count):
    values, weight = scattered(seed, sites=600, cells=80, radius=0.1)
    problem = as_ones(csr_array(values)), weight, count, np.full(80, 0.5), (0, 1), 200
    prices, surplus = relax(*problem)
    bound = weight @ prices + np.sort((values > 0) @ (weight * (1 - prices)))[-count:].sum()
    assert 1 - 1e-6 <= bound / optimum(values, weight, count) <= 1.02
    assert surplus.tolist() == relax(*problem, workers=Workers(2)).surplus.tolist()
