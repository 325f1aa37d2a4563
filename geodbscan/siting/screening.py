"""Decide which hotspots get a station, and score that choice for the search for parameters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import EARTH_RADIUS_M, Points, join_points
from geodbscan.demand.sampling import evenly_thinned
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.scoring import score_spots
from geodbscan.hotspots.setting_trials import Verdict
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.problem import Centroids, Earning, SitingProblem
from geodbscan.walking.model import is_served
from geodbscan.walking.straight import StraightLine

# Why a hotspot gets no station. Each is a key of the summary's `hotspots_without_station`.
CLOSED = "off the streets or excluded"
BY_A_STAND = "within a walk of an existing stand"
CROWDED = "closer than --spacing to another station"
CHANCE = "no more than a chance clump"
TWIN = "the twin of a larger hotspot"
CAPPED = "past --max-stations"
WEAK = "under --min-served"
#: Two stations this many walks apart, or closer, share most of their riders.
TWIN_WALKS = 0.5
#: Settings are told apart by half a point of access, which this many positions can measure.
_JUDGED_POSITIONS = 10_000


class Screened(NamedTuple):
    #: The hotspots that get a station, largest first.
    kept: Ints
    #: How many get none, by reason.
    left_out: dict[str, int]


def screen(
    centres: Points, placed: Points, allowed: Flags, rules: Rules, earning: Earning | None
) -> Screened:
    """Go through hotspots, largest first, and give each a station unless there is a reason not to.

    `placed` is where each one's station would stand, and `allowed` whether it may.
    """
    reasons = np.where(allowed, "", CLOSED).astype(object)

    def rule_out(rows: Ints, failed: Flags, reason: str) -> Ints:
        reasons[rows[failed]] = reason
        return rows[~failed]

    rows: Ints = np.flatnonzero(allowed)
    if rules.fixed.size:
        walk_m = rules.walking.finder(rules.fixed)(placed.take(rows)).walk_m
        rows = rule_out(rows, is_served(walk_m, rules.walking.walk_m), BY_A_STAND)
        rows = rule_out(rows, ~rules.clear_of_fixed(placed.take(rows)), CROWDED)
    own_m = np.zeros(centres.size)
    if earning:
        own_m[rows] = earning.contrast.radius_m(centres.take(rows), earning.leniency)
        rows = rule_out(rows, np.isinf(own_m[rows]), CHANCE)
        # What made a hotspot stand out must be its own trips, and not a larger neighbour's.
        own_m = np.maximum(2 * own_m, TWIN_WALKS * rules.walking.walk_m)
    reasons[rows] = _in_turn(placed.take(rows), own_m[rows], rules, earning)
    words, counts = np.unique(reasons[reasons != ""], return_counts=True)
    return Screened(np.flatnonzero(reasons == ""), dict(zip(words, counts.tolist(), strict=True)))


def _in_turn(sites: Points, own_m: np.ndarray, rules: Rules, earning: Earning | None) -> list[str]:
    """Each site's reason to have no station, or "", given the stations that came before it."""
    too_close = rules.crowding(sites)
    crowded, reasons = np.zeros(sites.size, bool), []
    taken = join_points(rules.fixed, sites).vectors() * EARTH_RADIUS_M
    positions, count = taken[rules.fixed.size :].copy(), rules.fixed.size
    for site, position in enumerate(positions):
        if crowded[site]:
            reasons.append(CROWDED)
        elif earning and (((taken[:count] - position) ** 2).sum(axis=1) < own_m[site] ** 2).any():
            reasons.append(TWIN)
        elif earning and count - rules.fixed.size == earning.most_stations:
            return reasons + [CAPPED] * (sites.size - site)
        else:
            reasons.append("")
            if rules.spacing_m:
                crowded[too_close(site)] = True
            taken[count], count = position, count + 1
    return reasons


class CentroidJudge:
    """Scores the stations that some hotspots would get under the rules, on the trips that count."""

    def __init__(self, sample: Spots, rules: Rules, earning: Earning | None) -> None:
        self._rules, self._earning = rules, earning
        self._scored = evenly_thinned(sample.cut(sample.counted), _JUDGED_POSITIONS).spots
        self._unreachable = ~rules.walking.covers(self._scored.points)
        self._straight = replace(rules, walking=StraightLine(rules.walking.walk_m))
        self.is_rough = not isinstance(rules.walking, StraightLine)
        self.fixed = rules.fixed.size

    def __call__(self, centres: Points, *, exactly: bool = False) -> Verdict:
        """Finding paths is slow, so walks are by straight line unless asked for `exactly`."""
        rules = self._rules if exactly else self._straight
        placed, allowed = self._rules.place(centres, rules.centroid_snap_m)
        kept, left_out = screen(centres, placed, allowed, rules, self._earning)
        stations = join_points(placed.take(kept), rules.fixed)
        nearest = rules.walking.finder(stations)(self._scored.points)
        nearest.walk_m[self._unreachable] = np.inf
        found = score_spots(self._scored, nearest, stations.size, rules.walking.walk_m)
        return Verdict(len(kept), CAPPED in left_out, found.served_share, found.access)


def judge_for(sample: Spots, problem: SitingProblem, earning: Earning | None) -> CentroidJudge:
    """The rules bear on the choice of hotspots only where those are to be the stations."""
    plain = Rules(StraightLine(problem.rules.walking.walk_m))
    rules = problem.rules if isinstance(problem.wanted, Centroids) else plain
    return CentroidJudge(sample, rules, earning)
