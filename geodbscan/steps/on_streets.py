"""Read the streets once it is known where the trips are, and put a request on them."""

import os
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Ints, sum_by_key, sum_parts
from geodbscan._core.downloaded import Downloaded
from geodbscan._core.sphere import Points, cell_centres, cell_ids, join_points
from geodbscan._core.workers import Workers
from geodbscan.demand.areas import Areas
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError
from geodbscan.inputs.geography.places import Places
from geodbscan.options import kinds
from geodbscan.options.settings import Settings
from geodbscan.stations.station_files import with_stands
from geodbscan.stations.table import Stations
from geodbscan.steps.request import Request
from geodbscan.walking.kerbs import CLEARANCES_M, find_kerbs
from geodbscan.walking.lines import read_lines
from geodbscan.walking.names import Namer
from geodbscan.walking.network import build_network
from geodbscan.walking.osm import overpass
from geodbscan.walking.osm.download_area import area_around, in_busy_squares
from geodbscan.walking.streets import Streets

_CELL_M = 1000
#: Streets are kept this far beyond the trips and two walks, for paths that go round and for edits.
_MARGIN_M = 2000
#: Less is downloaded, since that is rounded out to squares of some kilometres.
_DOWNLOAD_MARGIN_M = 1000


def on_streets(request: Request, demand: Demand, areas: Areas | None, workers: Workers) -> Request:
    """The request with its streets, if it has any: those around this demand, or its areas."""
    settings = request.settings
    if not settings.has("streets"):
        return request
    if areas:
        around = busy = _area_cells(areas)
    else:
        ids, trips = sum_parts(demand.each(partial(_trips_by_cell, _CELL_M), "Reading the streets"))
        around = cell_centres(ids, _CELL_M)
        busy = in_busy_squares(around, trips)
    if isinstance(settings["streets"], str):
        settings = Settings({"streets": _download(settings, busy, workers)}).over(settings)
    walk_m = settings["walk_m"]
    lines = read_lines(settings["streets"], around, _MARGIN_M + 2 * walk_m)
    network = build_network(lines)
    walking = Streets(network, walk_m)
    kerbs = find_kerbs(
        network, lines.marks, settings["setback_m"], CLEARANCES_M | (settings["clearance"] or {})
    )
    given = request.measures.namer
    namer = Namer(
        network, given.landmarks if given and settings.has("landmarks") else lines.landmarks
    )
    request = replace(
        request,
        settings=settings,
        rules=replace(request.rules, walking=walking, kerbs=kerbs),
        measures=request.measures._replace(
            walking=walking, kerbs=kerbs, traffic=settings["traffic"], namer=namer
        ),
        marks=lines.marks,
        from_osm=lines.is_osm,
    )
    return _with_mapped_stands(request, lines.stands) if settings["osm_stands"] else request


def _download(settings: Settings, around: Points, workers: Workers) -> Downloaded:
    """The streets around some places, from the server that was chosen."""
    url = settings["overpass_url"] or kinds.URL.check(
        os.environ.get("OVERPASS_URL") or overpass.PUBLIC_URL, "OVERPASS_URL"
    )
    boxes = area_around(around, _DOWNLOAD_MARGIN_M + 2 * settings["walk_m"])
    return overpass.download(boxes, url, workers.doing)


def _area_cells(areas: Areas) -> Points:
    """Zones are seldom wider than the margin, so their outlines and middles reach all of them."""
    lon, lat = shapely.get_coordinates(shapely.segmentize(areas.shapes, 0.01)).T
    ids = cell_ids(join_points(Points(lat, lon), areas.anchors), _CELL_M)
    return cell_centres(np.unique(ids), _CELL_M)


def _trips_by_cell(side_m: float, spots: Spots) -> tuple[Ints, Ints]:
    return sum_by_key(cell_ids(spots.points, side_m), spots.trips)


def _with_mapped_stands(request: Request, stands: pd.DataFrame) -> Request:
    if not len(stands):
        raise InputError("--osm-stands found no taxi stand near the trips in the street file.")
    points = Points.of(stands)
    places = Places(points, *(stands[name].to_numpy() for name in ("name", "ref", "bays")))
    stations = with_stands(request.start.stations, Stations.at(places, existing=True))
    return replace(request, start=request.start._replace(stations=stations))
