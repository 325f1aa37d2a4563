"""Put a station at the centroid of each hotspot."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import NO_POINTS, Points, chord_within, distance_m, join_points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, totals
from geodbscan.demand.sampling import record_sample
from geodbscan.errors import InputError
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.choice import FoundHotspots, cluster
from geodbscan.hotspots.outlines import Hotspots
from geodbscan.hotspots.search import SAMPLE_POSITIONS
from geodbscan.hotspots.significance import SignificanceTest
from geodbscan.inputs.geography.places import Places
from geodbscan.siting.candidates import hotspot_pickups
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.problem import Selection, SitingMethod, SitingProblem
from geodbscan.siting.screening import CAPPED, CROWDED, WEAK, Screening, screen
from geodbscan.stations.table import Stations

#: With fewer trips, a real hotspot is less certain. A plan from a part of them must still be as
#: large as the real one to be compared with it, so its test of chance is eased by these in turn.
_LENIENCIES = (1.0, 30.0, 1000.0)
#: With each of those, min_samples falls to this share of itself.
_MIN_SAMPLES_STEP = 0.85
#: Such a plan is large enough with this share of the real one's stations.
_ENOUGH_STATIONS = 0.95


class CentroidSettings(NamedTuple):
    """Which hotspots get a station, and where.

    Attributes
    ----------
    at_pickup
        Whether a station stands at the pickup nearest to its centroid, and not at the centroid.
    min_served
        The fewest trips that a station may serve.
    screening
        What a hotspot must pass to get a station. With None, every hotspot gets one.
    """

    at_pickup: bool = False
    min_served: int = 0
    screening: Screening | None = None


class Centroids(NamedTuple):
    """Stations, the hotspot of each from 0, and how many hotspots got none, by reason."""

    points: Points
    hotspot: Ints
    left_out: dict[str, int]


@dataclass(frozen=True)
class AtHotspots(SitingMethod):
    """One new station for each of these hotspots, or for each that earns one.

    A constraint may add stations that belong to no hotspot.
    """

    hotspots: FoundHotspots
    settings: CentroidSettings
    is_testable: bool = True

    def choose(self, demand: Demand, problem: SitingProblem, workers: Workers) -> Selection:
        found = self.hotspots
        placed = place_centroids(found.demand, found.hotspots, problem.rules(), self.settings)
        moved_m = distance_m(placed.points, found.hotspots.centres.take(placed.hotspot))
        new = Stations.at(
            Places.unnamed(placed.points), hotspot=placed.hotspot + 1, moved_m=moved_m
        )
        is_capped = None
        if self.settings.screening:
            is_capped = found.is_capped or CAPPED in placed.left_out
        amended, refusal = _amended(new, problem)
        if refusal:
            raise InputError(refusal)
        left_out = dict(placed.left_out)
        gave_way = new.size - int(amended.table["hotspot"].count())
        if gave_way:
            left_out[CROWDED] = left_out.get(CROWDED, 0) + gave_way
        return Selection(problem.start, amended, hotspots_left_out=left_out, is_capped=is_capped)

    def alternatives(
        self, demand: Demand, problem: SitingProblem, workers: Workers
    ) -> Iterator[tuple[str | int, Points]]:
        for constraint in problem.constraints:
            if constraint.amends_hotspots:
                others = tuple(one for one in problem.constraints if one is not constraint)
                without = self.choose(demand, replace(problem, constraints=others), workers)
                yield constraint.keyword, without.points

    def choose_again(
        self, part: Demand, problem: SitingProblem, selection: Selection, workers: Workers
    ) -> Points:
        rules, count = problem.rules(), int(selection.new.table["hotspot"].count())
        centroids = self._centroids_of(part, rules, count) if count else NO_POINTS
        new, _ = _amended(Stations.at(Places.unnamed(centroids)), problem)
        return join_points(new.points, rules.fixed)

    def _centroids_of(self, part: Demand, rules: Rules, count: int) -> Points:
        """Numbers of trips are scaled to the part's share, and eased until enough hotspots pass."""
        share = totals(part)[0] / totals(self.hotspots.demand)[0]
        parameters = self.hotspots.setting
        least_samples = min(parameters.min_samples, 2)
        min_samples = max(round(parameters.min_samples * share), least_samples)
        min_served = round(self.settings.min_served * share)
        test = None
        if self.settings.screening:
            sample = record_sample(part, SAMPLE_POSITIONS)
            test = SignificanceTest(sample.spots, rules.walking.walk_m)
        tried = []
        for leniency in _LENIENCIES:
            hotspots, labelled = cluster(part, parameters._replace(min_samples=min_samples))
            screening = Screening(test, count, leniency) if test else None
            settings = CentroidSettings(self.settings.at_pickup, min_served, screening)
            tried.append(place_centroids(labelled, hotspots, rules, settings).points)
            if tried[-1].size >= _ENOUGH_STATIONS * count:
                break
            fewer = min(int(min_samples * _MIN_SAMPLES_STEP), min_samples - 1)
            min_samples = max(fewer, least_samples)
        fullest = max(tried, key=lambda points: min(points.size, count))
        return fullest.take(slice(count))


def _amended(new: Stations, problem: SitingProblem) -> tuple[Stations, str | None]:
    """The hotspots' stations as the constraints amend them, and why any is still not met."""
    refusal = None
    for constraint in problem.constraints:
        if constraint.amends_hotspots:
            amendment = constraint.amend(problem.rules(), new.points)
            new = new.take(amendment.kept).joined(Stations.at(Places.unnamed(amendment.added)))
            refusal = refusal or amendment.refusal
    return new, refusal


def place_centroids(
    demand: Demand, hotspots: Hotspots, rules: Rules, settings: CentroidSettings
) -> Centroids:
    """Give hotspots their stations.

    Parameters
    ----------
    demand, hotspots
        The trips with each one's hotspot, and those hotspots.
    rules
        Where a station may stand. A centroid where none may gives way to the nearest pickup of its
        hotspot where one may.
    settings
        Which hotspots get a station.

    Returns
    -------
    Centroids
        In the hotspots' own order.
    """
    centres, largest_first = hotspots.centres, hotspots.turns
    placed, allowed = rules.place(centres, rules.centroid_snap_m)
    placed = Points(placed.lat.copy(), placed.lon.copy())
    allowed &= not settings.at_pickup
    moved, pickups = hotspot_pickups(
        demand, rules, np.flatnonzero(~allowed), centres.take(~allowed)
    )
    placed.lat[moved], placed.lon[moved] = pickups
    allowed[moved] = True
    kept, left_out = screen(
        centres.take(largest_first),
        placed.take(largest_first),
        allowed[largest_first],
        rules,
        settings.screening,
    )
    kept = np.sort(largest_first[kept])
    strong = _serve_enough(demand, rules, placed.take(kept), settings.min_served)
    if not strong.all():
        left_out[WEAK] = int((~strong).sum())
    return Centroids(placed.take(kept[strong]), kept[strong], left_out)


def _serve_enough(demand: Demand, rules: Rules, sites: Points, min_served: int) -> Flags:
    """Which sites are left once the weakest have been dropped until each serves enough.

    Closing a station changes only those within two walks of it. So each pass closes every weak
    station with no weaker one that near, and ends as closing them one by one would.
    """
    kept = np.ones(sites.size, bool)
    two_walks = chord_within(2.01 * rules.walking.walk_m)
    while min_served and kept.any():
        left = np.flatnonzero(kept)
        stations = join_points(sites.take(left), rules.fixed)
        served = score(demand, rules.walking, stations).by_station[: len(left)]
        weakest_first = np.lexsort((-left, served))
        weak = left[weakest_first[served[weakest_first] < min_served]]
        if not len(weak):
            break
        pairs = KDTree(sites.take(weak).vectors()).query_pairs(two_walks, output_type="ndarray")
        has_weaker_neighbour = pairs.max(axis=1)
        kept[np.delete(weak, has_weaker_neighbour)] = False
    return kept
