"""Each of some points' nearest station."""

import os
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.arrow_streams import from_arrow_stream
from geodbscan.inputs.geography.places import read_places
from geodbscan.stations.table import Stations, numbers_of
from geodbscan.walking.model import Walking, is_served


def nearest_stations(given: Any, stations: Stations, walking: Walking) -> pd.DataFrame:
    """The table that `Plan.nearest` returns."""
    given = from_arrow_stream(given, "points")
    given = given.to_frame() if hasattr(given, "crs") and isinstance(given, pd.Series) else given
    is_layer = isinstance(given, pd.DataFrame | str | os.PathLike)
    points = read_places(given).points if is_layer else _pairs(given)
    row, walk_m = walking.finder(stations.points)(points)
    columns = {
        **points._asdict(),
        "station": pd.arrays.IntegerArray(numbers_of(row, stations.numbers), row < 0),
        "walk_m": np.where(row < 0, np.nan, walk_m),
        "served": is_served(walk_m, walking.walk_m),
    }
    # A MultiPoint gives several rows, which the table's index cannot label.
    same_rows = isinstance(given, pd.DataFrame) and len(given) == points.size
    return pd.DataFrame(columns, given.index if same_rows else None)


def _pairs(given: Any) -> Points:
    """Positions from one pair of latitude and longitude, or from several."""
    try:
        pairs = np.asarray(given, float)
        pairs = np.atleast_2d(pairs) if pairs.size else np.empty((0, 2))
        sound = pairs.shape[1:] == (2,) and bool((np.abs(pairs) <= [90, 180]).all())
    except (TypeError, ValueError):
        sound = False
    if not sound:
        raise InputError(
            "points must be pairs of latitude and longitude in degrees, or a table of places."
        )
    return Points(*pairs.T.copy())
