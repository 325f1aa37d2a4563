"""Coordinate systems, and positions in them as degrees."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.geography import china


class OwnSystem(NamedTuple):
    """A way of writing degrees that PROJ does not know."""

    name: str
    convert: Callable[[Points], Points]
    is_projected: bool = False


def _divided(parts: float, raw: Points) -> Points:
    return Points(raw.lat / parts, raw.lon / parts)


#: Degrees as whole numbers, as GPS units and phones store them.
WHOLE_DEGREES = (
    OwnSystem("e6", partial(_divided, 1e6)),
    OwnSystem("e7", partial(_divided, 1e7)),
)
_OWN_SYSTEMS = {
    system.name: system
    for system in (
        OwnSystem("gcj02", china.from_gcj02),
        OwnSystem("bd09", china.from_bd09),
        *WHOLE_DEGREES,
    )
}


def to_degrees(raw: Points, crs: Any) -> Points:
    """Reproject northings and eastings. 0,0 is the mark of a missing fix in any system."""
    if isinstance(crs, OwnSystem):
        y, x = crs.convert(raw)
    else:
        x, y = _transformer(crs).transform(raw.lon, raw.lat)
    missing = (raw.lat == 0) & (raw.lon == 0)
    return Points(np.where(missing, 0.0, y), np.where(missing, 0.0, x))


@lru_cache(maxsize=16)
def _transformer(crs: Any) -> Any:
    import pyproj

    return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)


def checked_crs(crs: Any) -> Any:
    """A pyproj CRS or an `OwnSystem`, or None if it is plain degrees already."""
    if crs is None or (isinstance(crs, str) and crs in ("EPSG:4326", "OGC:CRS84")):
        return None
    if isinstance(crs, str) and (own := _OWN_SYSTEMS.get(crs.lower().replace("-", ""))):
        return own
    import pyproj

    try:
        found = pyproj.CRS.from_user_input(crs)
        _transformer(found)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"{str(crs)[:80]!r} is not a coordinate system that can be placed on the globe. "
            f"Give --crs a code such as EPSG:2263, or one of {', '.join(_OWN_SYSTEMS)}."
        ) from None
    return None if found.equals("EPSG:4326", ignore_axis_order=True) else found


def calls_northing_x(crs: Any) -> bool:
    """Whether a grid's own definition has X run north or south, as many national grids do."""
    if crs is None or not crs.is_projected:
        return False
    first = crs.axis_info[0]
    return (
        first.direction in ("north", "south")
        and first.abbrev.upper() != "N"
        and (crs.axis_info[1].direction in ("east", "west"))
    )
