"""Small inputs, and oracles that share no code with the package."""

import base64
import json
import os
import re
import zlib
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import Geod
from sklearn.metrics.pairwise import haversine_distances
from typer.testing import CliRunner

from geodbscan.cli.commands import app

ROOT = Path(__file__).parents[1]
CASES = ROOT / "tests" / "cases"
SAMPLE = ROOT / "data" / "synthetic-pickups.csv.gz"
REAL = Path(os.environ.get("GEODBSCAN_DATA", ROOT.parent / "shared" / "data"))
YELLOW, DAY = REAL / "nyc-yellow-2016-01.csv.gz", REAL / "nyc-2015-12-01.csv.gz"
RADIUS_M = 6_371_008.8
HOME = 40.75, -73.99
FIXED = {"eps_m": 50, "min_samples": 10}

real_data = pytest.mark.skipif(not REAL.is_dir(), reason=f"the real data is not at {REAL}")


def at(xy, origin=HOME):
    """Latitude and longitude of metres east and north of an origin."""
    x, y = np.atleast_2d(np.asarray(xy, float)).T
    start = np.full(len(x), origin[1]), np.full(len(x), origin[0])
    lon, lat, _ = Geod(a=RADIUS_M, f=0).fwd(*start, np.degrees(np.arctan2(x, y)), np.hypot(x, y))
    return np.column_stack([lat, lon])


def frame(xy, origin=HOME, **columns):
    return pd.DataFrame(at(xy, origin), columns=["lat", "lon"]).assign(**columns)


def blobs(*groups, spread_m=8, seed=0):
    """Metres of Gaussian groups, each given as x, y and a count."""
    random = np.random.default_rng(seed)
    return np.vstack([random.normal((x, y), spread_m, (count, 2)) for x, y, count in groups])


def town(seed, trips=400, side_m=1500):
    """Uneven demand: a few busy places over a thin background."""
    random = np.random.default_rng(seed)
    centres = random.uniform(0, side_m, (8, 2))[random.integers(8, size=trips * 3 // 4)]
    busy = centres + random.normal(0, 1, centres.shape) * random.uniform(5, 70, (len(centres), 1))
    return np.vstack([busy, random.uniform(0, side_m, (trips - len(busy), 2))])


def metres(a, b):
    """All great-circle distances between two tables or arrays of latitude and longitude."""
    a, b = (p[["lat", "lon"]] if isinstance(p, pd.DataFrame) else p for p in (a, b))
    radians = (np.radians(np.atleast_2d(np.asarray(p, float))) for p in (a, b))
    return haversine_distances(*radians) * RADIUS_M


def layer(shapes_m, **columns):
    """A GeoDataFrame of shapes drawn in metres."""
    shapes = shapely.transform(np.array(shapes_m), lambda xy: at(xy)[:, ::-1])
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=4326)


def run(*arguments):
    return CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def map_contents(page):
    """The unpacked data of each plugin of a page's map, by its layer's name or else its maker."""
    contents = {}
    for maker, payload in re.findall(r'= geodbscan\.(\w+)\(\s*map_\w+, "(.*?)"', page):
        data = json.loads(zlib.decompress(base64.b64decode(payload)))
        contents[data.get("name", maker)] = data
    return contents
