"""The stages of a plan, in order. The same code runs in one process and on a cluster."""

from dataclasses import dataclass

from geodbscan.demand.named_periods import parse_periods
from geodbscan.evaluation.closures import measure_today
from geodbscan.evaluation.evaluate import Measures, evaluate
from geodbscan.evaluation.scoring import assign_earlier
from geodbscan.hotspots.choice import FoundHotspots
from geodbscan.options.settings import Settings
from geodbscan.plans.results import PlanData
from geodbscan.siting.problem import SitingMethod
from geodbscan.siting.site import site
from geodbscan.study import choosing
from geodbscan.study.assembly.lineage import trace_lineage
from geodbscan.study.assembly.parts import Chosen, Measured
from geodbscan.study.assembly.review import review_of
from geodbscan.study.assembly.summary import summarise
from geodbscan.study.assembly.tables import plan_tables
from geodbscan.study.city import City
from geodbscan.study.city_demand import CityDemand
from geodbscan.study.preparing import Prepared, prepare, refuse_unfit_trips
from geodbscan.study.recorded import with_recorded
from geodbscan.study.request import PlanRequest
from geodbscan.study.resolving import refuse_lost_files
from geodbscan.study.walks import Walks
from geodbscan.trips.sample_shares import overall_share
from geodbscan.validation.replanning import Replanner


@dataclass(frozen=True)
class HeldPlan:
    """A plan, with all that is needed to change it.

    Attributes
    ----------
    data
        Its figures and tables.
    city, settings
        What it was made from, and with.
    demand, hotspots
        The trips that it was measured on, with each one's hotspot, and those hotspots.
    walks
        How it measures walks. None in an opened plan, which reads its streets only if it must.
    """

    data: PlanData
    city: City
    settings: Settings
    demand: CityDemand
    hotspots: FoundHotspots | None
    walks: Walks | None


def make_plan(city: City, request: PlanRequest, *, clusters: bool = True) -> HeldPlan:
    """Make the plan that a request asks for.

    Parameters
    ----------
    city, request
        The trips, which need not have been read yet, and what is asked of them.
    clusters
        Whether to look for hotspots. A plan that is only scored does without.

    Returns
    -------
    HeldPlan
    """
    # Load and clean.
    prepared, demand = load(city, request, with_records=True)
    # Cluster.
    hotspots = choosing.cluster(city, prepared, demand) if clusters else None
    hotspots = choosing.with_outlines(city, hotspots) if hotspots else None
    # Place.
    demand = choosing.demand_to_choose_on(city, request, demand) if clusters else demand
    method = choosing.siting_method(city, prepared, demand, hotspots)
    chosen = _place(city, prepared, demand, method, hotspots)
    # Measure and report.
    return _measure(city, prepared, chosen, *choosing.in_trips(demand, hotspots, request))


def load(
    city: City, request: PlanRequest, *, with_records: bool = False
) -> tuple[Prepared, CityDemand]:
    """Read and clean the trips unless that is done, and check the request against them.

    `with_records` also measures what they say of stands and waits, which only a plan needs.
    """
    refuse_unfit_trips(request, city.trips)
    demand = city.demand(request.settings, at_hotspots=request.is_at_hotspots)
    walks = city.walks(request.settings)
    if with_records:
        request = with_recorded(city, request, walks, demand)
    return prepare(request, walks, demand, city.trips.counts), demand


def measure_again(plan: HeldPlan, request: PlanRequest) -> HeldPlan:
    """Make a request's edits to a plan, and measure its stations on the same trips."""
    city, demand = plan.city, plan.demand
    walks = walks_of(plan)
    request = with_recorded(city, request, walks, demand)
    prepared = prepare(request, walks, demand, city.trips.counts)
    chosen = _place(city, prepared, demand, SitingMethod(), plan.hotspots)
    return _measure(city, prepared, chosen, demand, plan.hotspots)


def walks_of(plan: HeldPlan) -> Walks:
    """How a plan measures walks. An opened plan reads its streets for this."""
    if plan.walks:
        return plan.walks
    if plan.settings.has("streets"):
        refuse_lost_files(plan.settings.only(["streets", "must_serve"]))
    return plan.city.walks_around(plan.demand.demand, plan.demand.areas, plan.settings)


def _place(
    city: City,
    prepared: Prepared,
    demand: CityDemand,
    method: SitingMethod,
    hotspots: FoundHotspots | None,
) -> Chosen:
    """Place the stations, and test the method that placed them.

    That comes before measuring, so that each trip's results are not held while the tests run.
    """
    settings, problem = prepared.request.settings, prepared.problem
    stations, selection = site(demand.demand, problem, method, hotspots, city.workers)
    periods = [period.part for period in parse_periods(settings["period"])]
    replanner = Replanner(demand.demand, problem, method, selection, periods, city.workers)
    records = demand.records(city.trips.counts)
    validation = replanner.validate(stations.points, records, city.holdout_split(settings))
    descent = trace_lineage(city, prepared, demand, stations, selection, validation, method.goal)
    return Chosen(stations, selection, method.goal, validation, descent)


def _measure(
    city: City,
    prepared: Prepared,
    chosen: Chosen,
    demand: CityDemand,
    hotspots: FoundHotspots | None,
) -> HeldPlan:
    """Measure the stations and today's stands, and put the plan's tables and summary together."""
    request, walks, counts = prepared.request, prepared.walks, city.trips.counts
    settings = request.settings
    measures = Measures(
        walks.walking,
        districts=request.districts.polygons if request.districts else None,
        sizing=request.sizing,
        goal=chosen.descent.lineage.get("goal", "access"),
        periods=parse_periods(settings["period"]),
        sample_share=overall_share(settings["sample_share"]) or 1.0,
        namer=walks.namer(request.landmarks),
        kerbs=walks.kerbs,
        traffic=settings["traffic"],
        today=prepared.today,
        recorded=request.recorded,
    )
    trips, stands_score = demand.demand, None
    if prepared.today.size:
        stands_score, trips = assign_earlier(trips, walks.walking, prepared.today.points)
    stations = chosen.stations
    evaluation = evaluate(trips, stations, measures, counts, demand.sample.spots, demand.doors)
    today = None
    if stands_score:
        today = measure_today(
            evaluation.demand, walks.walking, prepared.today, stands_score, stations
        )
    measured = Measured(demand, hotspots, measures, evaluation, today)
    measured = measured._replace(review=review_of(city, prepared, stations, measured))
    tables = plan_tables(prepared, chosen, measured)
    summary = summarise(city, prepared, chosen, measured, tables)
    data = PlanData(
        summary, tables, evaluation.timeline, evaluation.overview, evaluation.outcomes, counts
    )
    # A repeat must use the same streets, and must notice if the base has been replaced.
    if walks.download:
        settings = settings.with_values(streets=walks.download)
    if request.start.checksum:
        settings = settings.with_values(base_checksum=request.start.checksum)
    return HeldPlan(data, city, settings, demand, hotspots, walks)
