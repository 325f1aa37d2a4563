"""Bring a plan that was saved in format 1, by version 0.1.0, up to today's format.

That format kept the shapes of districts and of street reach in its report alone, to about 10 m.
They are read from there, for the map and for nothing else.
"""

import base64
import hashlib
import json
import re
import zlib
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Floats, Ints
from geodbscan.evaluation.time.timeline import Timeline
from geodbscan.plans.summary import OSM_CREDIT

#: That format's report cut the names of districts to this length.
_NAME_LENGTH = 120


def summary(saved: dict[str, Any]) -> dict[str, Any]:
    """The summary with the keys that later formats cannot do without."""
    digest = hashlib.sha256(json.dumps([saved["stations"], saved["access"]]).encode())
    lineage = {
        "id": digest.hexdigest()[:16],
        "last_station": saved["stations"],
        "fitted_trips": None,
        "fitted_stations": 0,
        "optimism": {"served_share": 0.0, "access": 0.0},
    }
    is_osm = str(saved["settings"].get("streets")).endswith((".pbf", ".osm"))
    credits = [OSM_CREDIT] if is_osm else []
    return saved | {"lineage": lineage, "unserved": [], "credits": credits}


def timeline(counted: Timeline, station_hours: pd.DataFrame, numbers: Ints) -> Timeline:
    """Restore the hours of trips with no date, which format 1 kept in station_hours.csv alone.

    Parameters
    ----------
    counted
        The timeline as it was counted from trips.parquet.
    station_hours
        The table of station_hours.csv.
    numbers
        The stations' numbers, by row of their table.

    Returns
    -------
    Timeline
        `counted` itself if it has hours already, or if there are none to restore.
    """
    undated = station_hours[station_hours["weekday"].isna()]
    if not len(undated) or (counted.counts["hour"] >= 0).any():
        return counted
    hours = pd.DataFrame(
        {
            "place": pd.Index(numbers).get_indexer(undated["station"]) + 1,
            "weekday": -1,
            "hour": undated["hour"].to_numpy(np.int64),
            "trips": undated["trips"].to_numpy(),
            "records": undated["trips"].to_numpy(),
        }
    )
    return counted._replace(counts=pd.concat([counted.counts.query("place == 0"), hours]))


def districts(folder: Path, table: pd.DataFrame) -> list[Any]:
    """A shape, or None, for each row of districts.csv."""
    # A ring inside another is a hole, which is what their symmetric difference makes of it.
    shapes = {
        district["name"]: reduce(shapely.symmetric_difference, map(_polygon, district["rings"]))
        for district in _map_data(folder).get("districts", [])
        if district["rings"]
    }
    return [shapes.get(name[:_NAME_LENGTH]) for name in table["district"]]


def reach(folder: Path) -> list[Any]:
    """For each station, a line that runs through both ends of each stretch of its streets."""
    lines = map(_coordinates, _map_data(folder).get("streetReach") or [])
    return [shapely.linestrings(line) if len(line) else None for line in lines]


def _map_data(folder: Path) -> dict[str, Any]:
    """What the report's map was drawn from, or nothing if the report is gone."""
    try:
        page = (folder / "report.html").read_text(encoding="utf-8")
        (payload,) = re.findall(r'drawPlan\(map_plan, "([\w+/=]+)"', page)
        return dict(json.loads(zlib.decompress(base64.b64decode(payload))))
    except (OSError, ValueError, zlib.error):
        return {}


def _coordinates(steps: list[list[int]]) -> Floats:
    """Longitudes and latitudes, from steps of latitude and longitude in ten-thousandths."""
    return np.asarray(np.cumsum(steps, axis=1)[::-1].T / 1e4)


def _polygon(steps: list[list[int]]) -> Any:
    ring = shapely.polygons(_coordinates(steps))
    return shapely.make_valid(ring, method="structure", keep_collapsed=False)
