"""Complete a request with what the trips recorded: the stands that they left from, and waits."""

from dataclasses import replace

from geodbscan.errors import InputError, Notice, notice
from geodbscan.evaluation.bays.assumptions import BayFigures, settle_sizing
from geodbscan.evaluation.evaluate import Recorded
from geodbscan.evaluation.recorded import stand_use
from geodbscan.evaluation.recorded.waits import gather_waits, measure_dwell
from geodbscan.options.declared import OPTIONS
from geodbscan.siting.constraints.constraint import Asked
from geodbscan.siting.constraints.registry import asked_constraints
from geodbscan.stations.table import Stations
from geodbscan.study.city import City
from geodbscan.study.city_demand import CityDemand
from geodbscan.study.preparing import refuse_unfit_trips
from geodbscan.study.request import PlanRequest, asks_for_bays, given_bay_figures
from geodbscan.study.walks import Walks
from geodbscan.trips.rows import FROM_STAND, STOOD_S

#: A message gives no more ids than this as examples, and no more of each than fits on a line.
_MOST_IDS = 5
_MOST_ID_LETTERS = 30


def with_recorded(
    city: City, request: PlanRequest, walks: Walks, demand: CityDemand
) -> PlanRequest:
    """Measure what the trips recorded, and size bays by that wherever no figure was given.

    Parameters
    ----------
    city, request
        The trips, and what was asked of them.
    walks, demand
        How walks are measured, and the trips' demand.

    Returns
    -------
    PlanRequest
        With its `recorded`, and with its `sizing` if bays are to be counted.

    Raises
    ------
    InputError
        If --from-stand matches no stand, or if bays lack a figure that could not be measured.
    """
    trips, start = city.trips, request.start
    if trips.recorded and request.settings["osm_stands"]:
        start = start.with_stands(walks.mapped_stands())
    use, waits, dwell, notices = None, None, None, list(request.notices)
    if FROM_STAND in trips.recorded:
        use, about_ids = _stand_use(city, request, start.today, walks, demand)
        notices += about_ids
    if STOOD_S in trips.recorded and not demand.estimated:
        waits = city.memory.call(gather_waits, trips.rows)
        dwell = measure_dwell(waits, start.today.points)
    request = replace(request, recorded=Recorded(use, waits, dwell), notices=tuple(notices))
    if request.sizing:
        return request
    measured = BayFigures(
        dwell_s=dwell["dwell_s"] if dwell else None,
        stand_share=use["stand_share"] if use else None,
    )
    return _with_sizing(city, request, measured)


def _stand_use(
    city: City, request: PlanRequest, today: Stations, walks: Walks, demand: CityDemand
) -> tuple[stand_use.StandUse | None, list[Notice]]:
    """The use of today's stands, and a warning if some trips name other stands."""
    rows, stands = city.trips.rows, stand_use.stand_ids(today)
    matched = stand_use.match_ids(rows, stands)
    examples = _examples(list(matched.unknown))
    if not matched.trips:
        # A table of trips may bring the column along to a plan that never asked for it.
        if not request.settings.has("from_stand"):
            return None, []
        raise InputError(_why_none_match(today, _examples(list(stands.rows_by_id)), examples))
    walking = None if demand.estimated else walks.walking
    use = stand_use.measure_stand_use(rows, stands, matched, walking)
    if not matched.unknown:
        return use, []
    count, trips = len(matched.unknown), use["unmatched_trips"]
    return use, [notice("unknown_stand_ids", count=count, trips=trips, examples=examples)]


def _examples(ids: list[str]) -> list[str]:
    return [one[:_MOST_ID_LETTERS] for one in ids[:_MOST_IDS]]


def _why_none_match(today: Stations, of_stands: list[str], of_trips: list[str]) -> str:
    if not today.size:
        return "--from-stand matches trips to today's stands. Give those with --existing."
    if not of_stands:
        return "--from-stand needs the stands' ids. Give their file a column called id or ref."
    if not of_trips:
        return "The column of --from-stand is empty for every kept trip. Name another."
    return (
        f"No id in the column of --from-stand is a stand's. It has ids such as "
        f"{', '.join(of_trips)}, and the stands have {', '.join(of_stands)}."
    )


def _with_sizing(city: City, request: PlanRequest, measured: BayFigures) -> PlanRequest:
    """The request with the sizing that it lacks, if it asks for bays or has all that they need."""
    settings, notices = request.settings, request.notices
    known = given_bay_figures(settings).filled_from(measured)
    # What a base plan measured on its own trips is taken as given for trips that cannot show it.
    carried = {name: value for name, value in request.of_base.items() if not getattr(known, name)}
    if not asks_for_bays(settings):
        has_all = all(known._replace(**carried))
        if not (has_all and 2 * city.trips.counts.by_date.sum() >= city.trips.counts.trips):
            return request
    if carried:
        settings = settings.with_values(**carried)
        flags = [OPTIONS[name].flag for name in carried]
        notices = (*notices, notice("measured_on_earlier_trips", flags=flags))
    sizing = settle_sizing(given_bay_figures(settings), measured, settings["max_bays"])
    constraints = asked_constraints(Asked(settings, request.districts, sizing, city.files.call))
    request = replace(
        request, settings=settings, sizing=sizing, constraints=constraints, notices=notices
    )
    refuse_unfit_trips(request, city.trips)
    return request
