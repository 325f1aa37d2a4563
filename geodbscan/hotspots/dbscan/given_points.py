"""Read the positions that an estimator is given: rows of degrees, or points in any CRS."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers, slices
from geodbscan.errors import InputError
from geodbscan.inputs.geography.crs import checked_crs, transformed
from geodbscan.inputs.vocabulary import meaning

#: Rows whose range is checked at once: few enough to stay in the cache.
_CHECKED_AT_ONCE = 1 << 17


class GivenPoints(NamedTuple):
    """Positions in degrees, and whether they are all so near 0,0 that they may be radians."""

    points: Points
    may_be_radians: bool


def read_points(X: Any, workers: Workers) -> GivenPoints:
    """Read and check the positions in `X`.

    Parameters
    ----------
    X
        Rows of latitude and longitude in degrees, or a GeoDataFrame or GeoSeries of points.

    Returns
    -------
    GivenPoints
        The points may share the memory of `X`.

    Raises
    ------
    InputError
        If there is no row, or any row is not a position on the globe.
    """
    shapes = shapes_of(X)
    if shapes is None:
        points = _from_columns(X)
        advice = "Check the order, or clean the rows with geodbscan.read_trips."
    elif shapes.crs is None:
        points = _from_shapes(shapes)
        advice = "X has no coordinate system (CRS). Give it one with set_crs."
    else:
        points = _from_shapes(shapes)
        advice = "Check that the points fit their coordinate system (CRS)."
    lat, lon = points

    def farthest(rows: slice) -> tuple[float, float]:
        return np.abs(lat[rows]).max(), np.abs(lon[rows]).max()

    most_lat, most_lon = np.max(workers.map(farthest, slices(len(lat), _CHECKED_AT_ONCE)), 0)
    if not (most_lat <= 90 and most_lon <= 180):
        row = np.flatnonzero(~((np.abs(lat) <= 90) & (np.abs(lon) <= 180)))[0]
        raise InputError(
            f"Row {row} of X is ({lat[row]}, {lon[row]}), which is no latitude and longitude "
            f"in degrees. {advice}"
        )
    has_crs = shapes is not None and shapes.crs is not None
    return GivenPoints(points, not has_crs and most_lat <= math.pi / 2 and most_lon <= math.pi)


def shapes_of(X: Any) -> Any:
    """The geometry array of a GeoSeries or of a table, or None if `X` has none."""
    if not isinstance(X, pd.DataFrame):
        is_shapes = getattr(getattr(X, "dtype", None), "name", None) == "geometry"
        return getattr(X, "array", X) if is_shapes else None
    names = [name for name, dtype in X.dtypes.items() if dtype.name == "geometry"]
    active = getattr(X, "active_geometry_name", None)
    return X[active if active in names else names[0]].array if names else None


def _from_columns(X: Any) -> Points:
    """The two columns of an array or a table."""
    try:
        degrees = check_array(X, dtype=np.float64, ensure_all_finite=False)
    except (TypeError, ValueError) as fault:
        raise InputError(f"X must be rows of latitude and longitude: {fault}") from None
    if degrees.shape[1] != 2:
        raise InputError(f"X needs 2 columns, latitude and longitude, not {degrees.shape[1]}.")
    first, second = (set(meaning(str(name)).kinds) for name in getattr(X, "columns", ("", "")))
    if first & {"lon", "x"} or second & {"lat", "y"}:
        raise InputError("X has longitude first. Pass latitude, then longitude.")
    return Points(*degrees.T)


def _from_shapes(shapes: Any) -> Points:
    """A geometry array of points as WGS 84 degrees. With no CRS they are taken to be those."""
    import shapely

    cells = np.asarray(shapes)
    if not len(cells):
        raise InputError("X has no rows.")
    is_point = shapely.get_type_id(cells) == shapely.GeometryType.POINT
    xy = shapely.get_coordinates(cells[is_point])
    if len(xy) < len(cells):
        row = np.flatnonzero(~is_point | shapely.is_empty(cells))[0]
        if cells[row] is None or cells[row].is_empty:
            raise InputError(f"Row {row} of X has a missing or empty point. Drop such rows.")
        raise InputError(
            f"Row {row} of X is a {cells[row].geom_type}, and not a point. "
            "Make points first, with explode() or representative_point()."
        )
    try:
        crs = checked_crs(shapes.crs)
    except InputError:
        raise InputError(
            f"The coordinate system (CRS) of X, {shapes.crs.name}, cannot be placed on the globe."
        ) from None
    raw = Points(xy[:, 1], xy[:, 0])
    return raw if crs is None else transformed(raw, crs)
