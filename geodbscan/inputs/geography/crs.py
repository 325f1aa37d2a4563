"""Coordinate systems, and positions in them as degrees."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.geography import china


class CustomSystem(NamedTuple):
    """A way of writing degrees that PROJ does not know.

    Attributes
    ----------
    name
        As the user gives it to --crs.
    convert
        From positions as written to WGS 84 degrees.
    is_projected
        Always False. It lets callers ask this of a pyproj CRS and of this class alike.
    """

    name: str
    convert: Callable[[Points], Points]
    is_projected: bool = False


def _divided(parts: float, raw: Points) -> Points:
    return Points(raw.lat / parts, raw.lon / parts)


#: Degrees as whole numbers, as GPS units and phones store them.
WHOLE_DEGREES = (
    CustomSystem("e6", partial(_divided, 1e6)),
    CustomSystem("e7", partial(_divided, 1e7)),
)
_CHINESE_SYSTEMS = (CustomSystem("gcj02", china.from_gcj02), CustomSystem("bd09", china.from_bd09))
_CUSTOM_SYSTEMS = {system.name: system for system in (*_CHINESE_SYSTEMS, *WHOLE_DEGREES)}


def to_degrees(raw: Points, crs: Any) -> Points:
    """Convert positions to WGS 84 degrees.

    Parameters
    ----------
    raw
        Positions as written, with northings as `lat` and eastings as `lon`.
    crs
        Their coordinate system, from `checked_crs`.

    Returns
    -------
    Points
        A position of 0,0 stays so, because it marks a missing GPS fix in any system.
    """
    y, x = transformed(raw, crs)
    missing = (raw.lat == 0) & (raw.lon == 0)
    return Points(np.where(missing, 0.0, y), np.where(missing, 0.0, x))


def transformed(raw: Points, crs: Any) -> Points:
    """As `to_degrees`, but 0,0 is a position like any other."""
    if isinstance(crs, CustomSystem):
        return crs.convert(raw)
    lon, lat = _transformer(crs).transform(raw.lon, raw.lat)
    return Points(lat, lon)


@lru_cache(maxsize=16)
def _transformer(crs: Any) -> Any:
    import pyproj

    return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)


def checked_crs(crs: Any) -> Any:
    """Check a coordinate system that the user or a file gave.

    Parameters
    ----------
    crs
        Anything that pyproj reads, the name of a `CustomSystem`, or None.

    Returns
    -------
    pyproj.CRS, CustomSystem or None
        None if the positions are WGS 84 degrees already.

    Raises
    ------
    InputError
        If it is unknown, or cannot be converted to degrees.
    """
    if crs is None or (isinstance(crs, str) and crs in ("EPSG:4326", "OGC:CRS84")):
        return None
    name = crs.lower().replace("-", "") if isinstance(crs, str) else ""
    if name in _CUSTOM_SYSTEMS:
        return _CUSTOM_SYSTEMS[name]
    import pyproj

    try:
        system = pyproj.CRS.from_user_input(crs)
        _transformer(system)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"{str(crs)[:80]!r} is not a coordinate system that can be placed on the globe. "
            f"Give --crs a code such as EPSG:2263, or one of {', '.join(_CUSTOM_SYSTEMS)}."
        ) from None
    return None if system.equals("EPSG:4326", ignore_axis_order=True) else system


def calls_northing_x(crs: Any) -> bool:
    """Whether a grid's own definition has X run north or south, as many national grids do."""
    if crs is None or not crs.is_projected:
        return False
    first, second = crs.axis_info[:2]
    is_north_east = first.direction in ("north", "south") and second.direction in ("east", "west")
    return is_north_east and first.abbrev.upper() != "N"
