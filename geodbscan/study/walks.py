"""How a plan's walks are measured: by straight line, or along the streets around its trips."""

import os
from typing import NamedTuple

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
from geodbscan.stations.table import Stations
from geodbscan.walking.kerbs import CLEARANCES_M, Kerbs, find_kerbs
from geodbscan.walking.lines import read_lines
from geodbscan.walking.model import Walking
from geodbscan.walking.names import PlaceNamer
from geodbscan.walking.network import build_network
from geodbscan.walking.osm import overpass
from geodbscan.walking.osm.download_area import area_around, in_busy_squares
from geodbscan.walking.straight import StraightLine
from geodbscan.walking.streets import Streets

#: The options that `street_walks` depends on.
STREET_OPTIONS = ("streets", "walk_m", "setback_m", "clearance")
#: Where the trips are is told in square cells of this side.
_CELL_M = 1000
#: Streets are kept this far beyond the trips and two walks, for paths that go round and for edits.
_MARGIN_M = 2000
#: Less is downloaded, since that is rounded out to squares of some kilometres.
_DOWNLOAD_MARGIN_M = 1000
#: An area's outline gets a corner this often, which is about once in each cell.
_CORNER_STEP_DEGREES = 0.01


class Walks(NamedTuple):
    """How walks are measured. All but the first of these come from streets.

    Attributes
    ----------
    walking
        Measures a walk, and holds the longest that counts as served.
    kerbs, marks
        Where a rank could be built, and the crossings, signals and the like that forbid one.
    landmarks, stands
        The named places and the taxi stands that the street file has.
    is_osm
        Whether the streets are OpenStreetMap's, which must be credited.
    download
        The streets as they were downloaded, if they were.
    """

    walking: Walking
    kerbs: Kerbs | None = None
    marks: pd.DataFrame | None = None
    landmarks: pd.DataFrame | None = None
    stands: pd.DataFrame | None = None
    is_osm: bool = False
    download: Downloaded | None = None

    def namer(self, given_landmarks: pd.DataFrame | None) -> PlaceNamer | None:
        """What names places, if anything can. The user's landmarks replace the street file's."""
        landmarks = self.landmarks
        if given_landmarks is not None:
            landmarks = given_landmarks.assign(size=1.0, reach_m=self.walking.walk_m)
        if landmarks is None:
            return None
        return PlaceNamer(self.kerbs.network if self.kerbs else None, landmarks)

    def mapped_stands(self) -> Stations:
        """The street file's taxi stands. Raises InputError if it has none."""
        if self.stands is None or not len(self.stands):
            raise InputError("--osm-stands found no taxi stand near the trips in the street file.")
        labels = (self.stands[name].to_numpy() for name in ("name", "ref", "bays"))
        return Stations.at(Places(Points.of(self.stands), *labels), existing=True)


class Extent(NamedTuple):
    """The middles of the cells that have trips, and of those that are worth a download."""

    cells: Points
    busy_cells: Points

    @classmethod
    def of(cls, demand: Demand, areas: Areas | None) -> "Extent":
        """The extent of the demand, or of the `areas` that its positions stand for."""
        if areas is None:
            ids, trips = sum_parts(demand.each(_trips_by_cell, "Reading the streets"))
            cells = cell_centres(ids, _CELL_M)
            return cls(cells, in_busy_squares(cells, trips))
        # Zones are seldom wider than the margin, so their outlines and middles reach all of them.
        lon, lat = shapely.get_coordinates(shapely.segmentize(areas.shapes, _CORNER_STEP_DEGREES)).T
        ids = cell_ids(join_points(Points(lat, lon), areas.anchors), _CELL_M)
        cells = cell_centres(np.unique(ids), _CELL_M)
        return cls(cells, cells)

    def beyond(self, places: Points) -> Points:
        """Those of some places whose streets might not be read for the trips alone."""
        return places.take(StraightLine(_CELL_M).finder(self.busy_cells)(places).walk_m > _CELL_M)

    def with_places(self, places: Points) -> "Extent":
        """The extent that also holds these places, which need streets though they have no trips."""
        return Extent(join_points(self.cells, places), join_points(self.busy_cells, places))


def _trips_by_cell(spots: Spots) -> tuple[Ints, Ints]:
    return sum_by_key(cell_ids(spots.points, _CELL_M), spots.trips)


def download_streets(settings: Settings, extent: Extent, workers: Workers) -> Downloaded:
    """Download the streets around the trips. The arguments are as for `street_walks`."""
    url = settings["overpass_url"] or kinds.URL.check(
        os.environ.get("OVERPASS_URL") or overpass.PUBLIC_URL, "OVERPASS_URL"
    )
    boxes = area_around(extent.busy_cells, _DOWNLOAD_MARGIN_M + 2 * settings["walk_m"])
    return overpass.download(boxes, url, workers.doing)


def street_walks(settings: Settings, extent: Extent, workers: Workers) -> Walks:
    """Read the streets around the trips, downloading them first if --streets is osm.

    Parameters
    ----------
    settings
        For the `STREET_OPTIONS`, and the server to download from.
    extent
        Where the trips are. Streets that lie far beyond it are not kept.
    workers
        Told of the progress of a download.

    Returns
    -------
    Walks
    """
    streets, walk_m = settings["streets"], settings["walk_m"]
    if isinstance(streets, str):
        streets = download_streets(settings, extent, workers)
    lines = read_lines(streets, extent.cells, _MARGIN_M + 2 * walk_m)
    network = build_network(lines)
    clearances_m = CLEARANCES_M | (settings["clearance"] or {})
    return Walks(
        Streets(network, walk_m),
        find_kerbs(network, lines.marks, settings["setback_m"], clearances_m),
        lines.marks,
        lines.landmarks,
        lines.stands,
        lines.is_osm,
        streets if isinstance(streets, Downloaded) else None,
    )
