"""The search's moves, against a dense matrix from which everything is worked out afresh."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array

from geodbscan._core.workers import ONE_THREAD
from geodbscan.siting.search.layout import Search

#: More than any search here uses before it gives up.
AMPLE_WORK = 10**9
seeds = pytest.mark.parametrize("seed", range(6))
spacings = pytest.mark.parametrize("spacing", [0, 0.25])


@dataclass
class Problem:
    values: np.ndarray  # sites by cells
    weight: np.ndarray
    base: np.ndarray
    clash: np.ndarray  # sites by sites
    xy: np.ndarray

    def search(self):
        return Search(
            csr_array(self.values.astype(np.int16)),
            self.weight,
            self.base.astype(np.int16),
            np.column_stack([self.xy, np.ones(len(self.xy))]),
            lambda site: np.flatnonzero(self.clash[site]),
        )

    def cell_values(self, chosen):
        return np.vstack([self.base, self.values[list(chosen)]]).max(axis=0)

    def value(self, chosen):
        return int((self.cell_values(chosen) - self.base) @ self.weight)

    def allows(self, chosen):
        return len(set(chosen)) == len(chosen) and not self.clash[np.ix_(chosen, chosen)].any()

    def free(self, chosen):
        return [site for site in range(len(self.values)) if self.allows([*chosen, site])]

    def best_site(self, chosen):
        gains = {s: self.value([*chosen, s]) - self.value(chosen) for s in self.free(chosen)}
        return max(gains.items(), key=lambda item: item[1], default=(-1, 0))

    def greedy(self, count):
        chosen = []
        while len(chosen) < count and self.free(chosen):
            chosen.append(self.best_site(chosen)[0])
        return chosen

    def optimum(self, count):
        sets = combinations(range(len(self.values)), count)
        return max(self.value(chosen) for chosen in sets if self.allows(chosen))


def scattered(seed, spacing=0, sites=20, cells=60):
    """Sites and cells in a unit square. Values often tie, and their sums pass 32 bits."""
    random = np.random.default_rng(seed)
    xy, cell_xy = random.random((sites, 2)), random.random((cells, 2))
    closeness = np.maximum(1 - np.linalg.norm(xy[:, None] - cell_xy, axis=2) / 0.35, 0)
    clash = (np.linalg.norm(xy[:, None] - xy, axis=2) < spacing) & ~np.eye(sites, dtype=bool)
    return Problem(
        values=np.ceil(closeness * 10).astype(np.int64) * 3000,
        weight=random.integers(0, 200_000, cells, dtype=np.int32),
        base=random.choice([0, 0, 0, 9000, 21_000], cells),
        clash=clash,
        xy=xy,
    )


def in_a_row(values, clashes=()):
    """Sites along a line, with one trip in each cell and no existing stands."""
    sites, cells = np.shape(values)
    clash = np.zeros((sites, sites), bool)
    for a, b in clashes:
        clash[a, b] = clash[b, a] = True
    xy = np.column_stack([np.arange(sites), np.zeros(sites)])
    return Problem(np.array(values), np.ones(cells, int), np.zeros(cells, int), clash, xy)


def assert_exact(search, problem):
    assert problem.allows(search.chosen)
    assert search.value == problem.value(search.chosen)
    np.testing.assert_array_equal(search.cell_values, problem.cell_values(search.chosen))
    assert search.best_site() == problem.best_site(search.chosen)


@seeds
@spacings
def test_value_and_gains_stay_exact_through_any_moves(seed, spacing):
    problem, random = scattered(seed, spacing), np.random.default_rng(seed)
    search, chosen = problem.search(), []
    assert_exact(search, problem)
    for _ in range(80):
        free = problem.free(chosen)
        if free and (not chosen or random.random() < 0.55):
            chosen.append(int(random.choice(free)))
            search.open(chosen[-1])
        else:
            search.close(chosen.pop(random.integers(len(chosen))))
        assert search.chosen == chosen
        assert_exact(search, problem)


@seeds
@spacings
@pytest.mark.parametrize("count", [0, 5, 99])
def test_fill_is_greedy_and_stops_when_no_site_is_free(seed, spacing, count):
    problem = scattered(seed, spacing)
    search = problem.search()
    search.fill(count)
    assert search.chosen == problem.greedy(count)
    assert_exact(search, problem)


def test_a_site_is_blocked_until_all_that_conflict_with_it_close():
    search = in_a_row(np.diag([1, 9, 2]), clashes=[(0, 1), (1, 2)]).search()
    search.open(0)
    search.open(2)
    assert search.best_site() == (-1, 0)
    search.close(0)
    assert search.best_site() == (0, 1)
    search.close(2)
    assert search.best_site() == (1, 9)


@seeds
@spacings
def test_losses_are_those_of_closing_each_site_alone_and_change_nothing(seed, spacing):
    problem = scattered(seed, spacing)
    search, chosen = problem.search(), problem.greedy(6)
    search.fill(6)
    losses = [problem.value(chosen) - problem.value(set(chosen) - {site}) for site in chosen]
    assert search.losses().tolist() == losses
    assert search.chosen == chosen
    assert_exact(search, problem)


@seeds
@spacings
def test_restore_reaches_any_set_from_any_other(seed, spacing):
    problem, random = scattered(seed, spacing), np.random.default_rng(seed)
    search = problem.search()
    for count in (5, 3, 8, 8, 0):
        wanted = []
        while len(wanted) < count and (free := problem.free(wanted)):
            wanted.append(int(random.choice(free)))
        search.restore(wanted)
        assert sorted(search.chosen) == sorted(wanted)
        assert_exact(search, problem)


@seeds
@spacings
@pytest.mark.parametrize("count", [5, 12])
def test_improve_never_gets_worse(seed, spacing, count):
    problem = scattered(seed, spacing)
    search, greedy = problem.search(), problem.greedy(count)
    standings = [(len(greedy), problem.value(greedy))]
    for _ in range(20):
        search.improve(count, 1, ONE_THREAD)  # The least work: one rebuild.
        assert_exact(search, problem)
        standings.append((len(search.chosen), search.value))
    assert standings == sorted(standings)
    assert len(search.chosen) <= count


@seeds
@spacings
def test_improve_finds_the_optimum_of_a_small_problem(seed, spacing):
    problem = scattered(seed, spacing, sites=14)
    search = problem.search()
    search.improve(4, AMPLE_WORK, ONE_THREAD)
    assert search.value == problem.optimum(4)
    assert_exact(search, problem)


def test_improve_escapes_a_trap_that_no_single_swap_can():
    # Sites 0 and 1 share the cells by rows, and 2 and 3 by columns, which is worth more.
    problem = in_a_row([[11, 11, 0, 0], [0, 0, 8, 8], [10, 0, 10, 0], [0, 10, 0, 10]])
    search = problem.search()
    search.fill(2)
    assert (search.chosen, search.value) == ([0, 1], 38)
    assert all(problem.value([kept, new]) < 38 for kept in (0, 1) for new in (2, 3))
    search.improve(2, AMPLE_WORK, ONE_THREAD)
    assert (sorted(search.chosen), search.value) == ([2, 3], 40)


def test_improve_gives_up_value_to_make_room_for_the_count():
    search = in_a_row(np.diag([1, 9, 2]), clashes=[(0, 1), (1, 2)]).search()
    search.fill(2)
    assert search.chosen == [1]
    search.improve(2, AMPLE_WORK, ONE_THREAD)
    assert (sorted(search.chosen), search.value) == ([0, 2], 3)


def test_improve_stops_at_its_limit_of_work_or_once_it_gains_nothing():
    limited, unlimited = scattered(0).search(), scattered(0).search()
    limited.improve(5, 2_000_000, ONE_THREAD)
    unlimited.improve(5, AMPLE_WORK, ONE_THREAD)
    assert 2_000_000 <= limited.work < 3_000_000 < unlimited.work < AMPLE_WORK / 2


@seeds
def test_improve_repeats(seed):
    problem = scattered(seed, 0.1, sites=60)
    first, second = problem.search(), problem.search()
    for search in (first, second):
        search.improve(8, 3_000_000, ONE_THREAD)
    assert (first.chosen, first.value, first.work) == (second.chosen, second.value, second.work)
