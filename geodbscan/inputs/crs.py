"""Coordinate systems, and positions in them as degrees."""

from functools import lru_cache
from typing import Any

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan.errors import InputError


def to_degrees(raw: Points, crs: Any) -> Points:
    """Reproject northings and eastings. 0,0 is the mark of a missing fix in any system."""
    x, y = _transformer(crs).transform(raw.lon, raw.lat)
    missing = (raw.lat == 0) & (raw.lon == 0)
    return Points(np.where(missing, 0.0, y), np.where(missing, 0.0, x))


@lru_cache(maxsize=16)
def _transformer(crs: Any) -> Any:
    import pyproj

    return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)


def checked_crs(crs: Any) -> Any:
    """A pyproj CRS, or None if it is plain degrees already."""
    if crs is None or (isinstance(crs, str) and crs in ("EPSG:4326", "OGC:CRS84")):
        return None
    import pyproj

    try:
        found = pyproj.CRS.from_user_input(crs)
        _transformer(found)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"{str(crs)[:80]!r} is not a coordinate system that can be placed on the globe. "
            "Give --crs a code such as EPSG:2263."
        ) from None
    return None if found.equals("EPSG:4326", ignore_axis_order=True) else found
