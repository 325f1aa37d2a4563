"""Decide which hotspots get a station, and score that choice for the search for parameters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import EARTH_RADIUS_M, Points, join_points
from geodbscan.demand.sampling import evenly_thinned
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.scoring import score_spots
from geodbscan.hotspots.setting_trials import Verdict
from geodbscan.hotspots.significance import SignificanceTest
from geodbscan.siting.constraints.rules import Rules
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


class Screening(NamedTuple):
    """What a hotspot must pass to get a station, where the product chose the parameters.

    Attributes
    ----------
    test
        Tells a real concentration of trips from a clump that chance made.
    most_stations
        No more hotspots than this get one.
    leniency
        How many times more often than usual a chance clump may pass the test.
    """

    test: SignificanceTest
    most_stations: int
    leniency: float = 1.0


def screen(
    centres: Points, placed: Points, allowed: Flags, rules: Rules, screening: Screening | None
) -> tuple[Ints, dict[str, int]]:
    """Go through hotspots, largest first, and give each a station unless there is a reason not to.

    Parameters
    ----------
    centres, placed, allowed
        Each hotspot's centroid, where its station would stand, and whether one may stand there.
    rules
        The stations that are there already, and the spacing.
    screening
        With None, only the rules can keep a hotspot from its station.

    Returns
    -------
    kept
        The rows of the hotspots that get a station.
    left_out
        How many get none, by reason.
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
    twin_within_m = np.zeros(centres.size)
    if screening:
        # The radius within which each stands out from its surroundings, or infinity for none.
        radius_m = np.zeros(centres.size)
        radius_m[rows] = screening.test.radius_m(centres.take(rows), screening.leniency)
        rows = rule_out(rows, np.isinf(radius_m[rows]), CHANCE)
        # What made a hotspot stand out must be its own trips, and not a larger neighbour's.
        twin_within_m = np.maximum(2 * radius_m, TWIN_WALKS * rules.walking.walk_m)
    reasons[rows] = _in_turn(placed.take(rows), twin_within_m[rows], rules, screening)
    words, counts = np.unique(reasons[reasons != ""], return_counts=True)
    return np.flatnonzero(reasons == ""), dict(zip(words, counts.tolist(), strict=True))


def _in_turn(
    sites: Points, twin_within_m: Floats, rules: Rules, screening: Screening | None
) -> list[str]:
    """Each site's reason to have no station, or "", given the stations that came before it."""
    too_close = rules.crowding(sites)
    is_crowded = np.zeros(sites.size, bool)
    reasons = []
    # Positions in metres. The first `open_count` rows are those of the stations so far.
    open_at = join_points(rules.fixed, sites).vectors() * EARTH_RADIUS_M
    open_count = rules.fixed.size

    def is_twin(site: int, position: Floats) -> bool:
        squared_m = ((open_at[:open_count] - position) ** 2).sum(axis=1)
        return bool((squared_m < twin_within_m[site] ** 2).any())

    for site, position in enumerate(open_at[open_count:].copy()):
        if is_crowded[site]:
            reasons.append(CROWDED)
        elif screening and is_twin(site, position):
            reasons.append(TWIN)
        elif screening and open_count - rules.fixed.size == screening.most_stations:
            return reasons + [CAPPED] * (sites.size - site)
        else:
            reasons.append("")
            if rules.spacing_m:
                is_crowded[too_close(site)] = True
            open_at[open_count] = position
            open_count += 1
    return reasons


class CentroidJudge:
    """Scores the stations that some hotspots would get, for the search for eps and min_samples.

    Parameters
    ----------
    sample
        The trips to score on. Each spot counts as its `counted` says.
    rules, screening
        As for `screen`.
    """

    def __init__(self, sample: Spots, rules: Rules, screening: Screening | None) -> None:
        self._rules, self._screening = rules, screening
        self._scored = evenly_thinned(sample.cut(sample.counted), _JUDGED_POSITIONS).spots
        self._unreachable = ~rules.walking.covers(self._scored.points)
        self._straight = replace(rules, walking=StraightLine(rules.walking.walk_m))
        self.is_rough = not isinstance(rules.walking, StraightLine)
        self.fixed = rules.fixed.size

    def __call__(self, centres: Points, *, exactly: bool = False) -> Verdict:
        """Finding paths is slow, so walks are by straight line unless asked for `exactly`."""
        rules = self._rules if exactly else self._straight
        placed, allowed = self._rules.place(centres, rules.centroid_snap_m)
        kept, left_out = screen(centres, placed, allowed, rules, self._screening)
        stations = join_points(placed.take(kept), rules.fixed)
        nearest = rules.walking.finder(stations)(self._scored.points)
        nearest.walk_m[self._unreachable] = np.inf
        scored = score_spots(self._scored, nearest, stations.size, rules.walking.walk_m)
        return Verdict(len(kept), CAPPED in left_out, scored.served_share, scored.access)
