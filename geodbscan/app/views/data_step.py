"""The first step: the pickups as they were read, with any stands and districts."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from geodbscan.app.views.answers import Answer, Asked
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import Draft
from geodbscan.evaluation.overview import Dots, sum_dots
from geodbscan.options.declared import CityOptions, DemandOptions, options_of
from geodbscan.options.settings import READ
from geodbscan.plans.summary import Record
from geodbscan.report.maps.live.sketch_maps import trip_parts
from geodbscan.report.maps.still.trip_scene import trip_still
from geodbscan.stations.table import Stations
from geodbscan.study.assembly.summary import trips_record
from geodbscan.study.city import City
from geodbscan.study.hotspots_in_time import load_for_hotspots
from geodbscan.study.request import PlanRequest

_OF_PLAN_STEP = ("exclude", "must_serve")
_OF_CITY = [name for name in options_of(CityOptions, DemandOptions) if name not in _OF_PLAN_STEP]


class _Looked(NamedTuple):
    summary: Record
    dots: Dots
    stands: Stations
    request: PlanRequest


def data_step(desk: Desk, draft: Draft, asked: Asked) -> Iterator[Answer]:
    """Read the trips and every other file, so that any question about them is asked now."""
    wanted = draft.only([*READ, *_OF_CITY, "walk_m"])
    summary, dots, stands, request = desk.analysis.recall(
        "data", wanted, lambda: desk.analysis.ask(_look, wanted)
    )
    note = "Each dot is all the trips of one area." if summary["estimated"] else ""
    districts = request.districts.polygons if request.districts else None
    yield Answer(
        {"summary": summary, "stands": stands.size, "districts": districts},
        partial(trip_parts, dots, summary["walk_m"], stands.table, districts, note),
        partial(trip_still, dots, summary["walk_m"]),
    )


def _look(city: City, request: PlanRequest) -> _Looked:
    prepared, demand = load_for_hotspots(city, request)
    demand = demand.in_trips()
    recorded, sample = demand.to_cluster()
    dots = sum_dots(recorded, request.settings["walk_m"], sample.spots)
    return _Looked(trips_record(city, prepared, demand, None), dots, prepared.today, request)
