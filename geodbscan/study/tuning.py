"""The stages of `tune` and `compare`, which weigh a plan's parameters and its method."""

from dataclasses import replace
from typing import NamedTuple

from geodbscan._core.sphere import Points
from geodbscan.demand.model import local
from geodbscan.evaluation.scoring import score
from geodbscan.hotspots.choice import ClusterParameters, FoundHotspots, cluster
from geodbscan.hotspots.knee import DEFAULT_K, MAX_K, k_distances
from geodbscan.hotspots.sweep import sweep
from geodbscan.plans.results import ComparisonData, TuningData
from geodbscan.plans.summary import Rival, TuningSummary
from geodbscan.siting.by_search import BySearch
from geodbscan.siting.centroids import CentroidSettings
from geodbscan.siting.screening import CentroidJudge, Screening
from geodbscan.siting.search_run import SearchSettings, allowed_pickups
from geodbscan.study import choosing
from geodbscan.study.assembly.summary import trips_record
from geodbscan.study.city import City
from geodbscan.study.city_demand import CityDemand
from geodbscan.study.planning import load
from geodbscan.study.preparing import Prepared
from geodbscan.study.request import PlanRequest
from geodbscan.validation.other_methods import compare_methods


class _DefaultPlan(NamedTuple):
    """What `plan` would choose, before anything is measured.

    Attributes
    ----------
    prepared, every_trip
        What was asked, and the demand with every trip counted.
    demand, hotspots
        The demand that was clustered, and its hotspots, both counted in trips.
    screening, stations
        What a hotspot had to pass, and the stations that came of it.
    """

    prepared: Prepared
    every_trip: CityDemand
    demand: CityDemand
    hotspots: FoundHotspots
    screening: Screening | None
    stations: Points


def _default_plan(city: City, request: PlanRequest) -> _DefaultPlan:
    prepared, every_trip = load(city, request)
    hotspots = choosing.cluster(city, prepared, every_trip)
    demand = choosing.demand_to_choose_on(city, request, every_trip)
    method = choosing.siting_method(city, prepared, demand, hotspots)
    stations = method.choose(demand.demand, prepared.problem, city.workers).new.points
    screening = choosing.screening_for(city, request, demand)
    demand, hotspots = choosing.in_trips(demand, hotspots, request)
    assert hotspots is not None, "they are always sought where they are to be the stations"
    return _DefaultPlan(prepared, every_trip, demand, hotspots, screening, stations)


def make_tuning(city: City, request: PlanRequest) -> TuningData:
    """Choose the parameters, and set them beside the knee's and a sweep of others."""
    plan = _default_plan(city, request)
    rules, demand = plan.prepared.problem.rules(), plan.demand
    judge = CentroidJudge(demand.sample.spots, rules, plan.screening)
    sample = demand.to_cluster()[1]
    table = sweep(sample, plan.hotspots.setting, judge, rules.walking.walk_m, city.workers)

    def figures(stations: Points) -> Rival:
        scored = score(demand.demand, rules.walking, stations)
        return {"stations": stations.size, **scored.figures()}

    # The knee is the textbook's choice, so it goes by every trip.
    every_trip = plan.every_trip.in_trips().to_cluster()[0]
    k = min(request.clustering.min_samples or DEFAULT_K, MAX_K)
    curve = k_distances(local(every_trip).spots, k, city.workers)
    at_knee = cluster(every_trip, ClusterParameters(curve.knee_m, k))[0] if curve.knee_m else None
    summary: TuningSummary = {
        **trips_record(city, plan.prepared, demand, plan.hotspots),
        "k": k,
        "knee_m": curve.knee_m,
        "sample_share": demand.sample.share,
        "chosen": figures(plan.stations),
        "knee": figures(at_knee.centres) if at_knee else None,
    }
    return TuningData(summary, table, curve)


def make_comparison(city: City, request: PlanRequest) -> ComparisonData:
    """Score other methods against DBSCAN with the parameters that `plan` would choose."""
    plan = _default_plan(city, request)
    problem = plan.prepared.problem
    for_siting = city.discounted(plan.every_trip, request.settings).demand
    count = min(plan.stations.size, allowed_pickups(for_siting, problem).size)

    def site_as_plan_would() -> Points:
        return BySearch(SearchSettings(count)).choose(for_siting, problem, city.workers).new.points

    to_cluster, sample = plan.demand.to_cluster()
    compared = compare_methods(
        local(to_cluster),
        sample,
        replace(request.clustering, **plan.hotspots.setting._asdict()),
        problem.rules(),
        CentroidSettings(screening=plan.screening),
        local(plan.demand.demand),
        site_as_plan_would,
    )
    record = trips_record(city, plan.prepared, plan.demand, plan.hotspots)
    return ComparisonData(record, compared, count)
