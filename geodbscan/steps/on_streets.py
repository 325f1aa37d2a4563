"""Read the streets once it is known where the trips are, and put a request on them."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points, cell_centres, cell_ids, join_points
from geodbscan.demand.areas import Areas
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError
from geodbscan.evaluation.stations import Stations
from geodbscan.inputs.places import Places
from geodbscan.siting.base import with_stands
from geodbscan.steps.request import Request
from geodbscan.walking.kerbs import CLEARANCES_M, find_kerbs
from geodbscan.walking.lines import read_lines
from geodbscan.walking.names import Namer
from geodbscan.walking.network import build_network
from geodbscan.walking.streets import Streets

_CELL_M = 1000
#: Streets are kept this far beyond the trips and two walks, for paths that go round and for edits.
_MARGIN_M = 2000


def on_streets(request: Request, demand: Demand, areas: Areas | None) -> Request:
    """The request with its streets, if it has any: those around this demand, or its areas."""
    settings = request.settings
    if not settings.has("streets"):
        return request
    around, walk_m = _cells(demand, areas), settings["walk_m"]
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
        rules=replace(request.rules, walking=walking, kerbs=kerbs),
        measures=request.measures._replace(
            walking=walking, kerbs=kerbs, traffic=settings["traffic"], namer=namer
        ),
        marks=lines.marks,
        from_osm=lines.is_osm,
    )
    return _with_mapped_stands(request, lines.stands) if settings["osm_stands"] else request


def _cells(demand: Demand, areas: Areas | None) -> Points:
    if areas:
        # Zones are seldom wider than the margin, so their outlines and middles reach all of them.
        lon, lat = shapely.get_coordinates(shapely.segmentize(areas.shapes, 0.01)).T
        ids = cell_ids(join_points(Points(lat, lon), areas.anchors), _CELL_M)
    else:
        ids = np.concatenate(list(demand.each(partial(_ids, _CELL_M), "Reading the streets")))
    return cell_centres(np.unique(ids), _CELL_M)


def _ids(side_m: float, spots: Spots) -> Ints:
    return np.asarray(pd.unique(cell_ids(spots.points, side_m)))


def _with_mapped_stands(request: Request, stands: pd.DataFrame) -> Request:
    if not len(stands):
        raise InputError("--osm-stands found no taxi stand near the trips in the street file.")
    points = Points.of(stands)
    places = Places(points, *(stands[name].to_numpy() for name in ("name", "ref", "bays")))
    stations = with_stands(request.start.stations, Stations.at(places, existing=True))
    return replace(request, start=request.start._replace(stations=stations))
