"""Columns whose cells are shapes: well-known text or binary, GeoJSON, or GeoParquet's own lists."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Flags, Ints
from geodbscan.errors import InputError
from geodbscan.inputs.cells import HEX_SHAPE, is_binary, is_text

#: In well-known binary, a MultiPoint of two takes this many bytes, and any single point fewer.
_TWO_POINTS_BYTES = 51


def from_hex(cells: pa.Array) -> pa.Array:
    """Decode a column of well-known binary that is written in hex, as PostGIS exports it.

    Returns
    -------
    pyarrow.Array
        Bytes, with null for each cell that is no such shape. A column that has none is returned
        unchanged.
    """
    if not is_text(cells):
        return cells
    is_hex = pc.match_substring_regex(cells, HEX_SHAPE)
    if not pc.any(is_hex).as_py():
        return cells
    texts = pc.if_else(is_hex, cells, None).to_pylist()
    digits = [text.strip().removeprefix("\\x") if text else None for text in texts]
    return pa.array([bytes.fromhex(text) if text else None for text in digits], pa.binary())


def stated_crs(cells: pa.Array) -> str | None:
    """Find the coordinate system that cells state by an SRID, as those from PostGIS do.

    Returns
    -------
    str or None
        Such as "EPSG:2263", or None if no cell states one.

    Raises
    ------
    InputError
        If they state several.
    """
    import shapely

    if is_binary(cells):
        shapes = shapely.from_wkb(cells.to_numpy(zero_copy_only=False), on_invalid="ignore")
        srids = set(shapely.get_srid(shapes).tolist())
    elif is_text(cells):
        stated = pc.extract_regex(cells, r"(?i)^\s*SRID=(?P<srid>\d{1,9});").drop_null()
        srids = set(map(int, stated.field("srid").to_pylist()))
    else:
        return None
    names = [f"EPSG:{srid}" for srid in sorted(srids) if srid > 0]
    if len(names) > 1:
        raise InputError(f"its points are in both {names[0]} and {names[1]}. Export them in one.")
    return names[0] if names else None


def split_multipoints(cells: pa.Array) -> tuple[pa.Array, Ints] | None:
    """Give each point of a MultiPoint a cell of its own.

    Returns
    -------
    (cells, rows) or None
        The longer column, and for each of its cells the row that it came from. None if there is no
        MultiPoint.
    """
    suspects = _may_be(cells, "multipoint")
    if not suspects.any():
        return None
    import shapely

    shapes = _parsed(cells, suspects)
    is_multi = shapely.get_type_id(shapes) == shapely.GeometryType.MULTIPOINT
    is_multi &= ~shapely.is_empty(shapes)
    if not is_multi.any():
        return None
    points_per_row = np.where(is_multi, shapely.get_num_geometries(shapes), 1)
    rows = np.repeat(np.arange(len(cells)), points_per_row)
    return _replaced(cells.take(rows), is_multi[rows], shapely.get_parts(shapes[is_multi])), rows


def points_inside(cells: pa.Array) -> pa.Array:
    """The same column of shapes, with each polygon replaced by a point inside it."""
    suspects = _may_be(cells, "polygon")
    if not suspects.any():
        return cells
    import shapely

    shapes = _parsed(cells, suspects)
    areas = shapely.get_dimensions(shapes) == 2
    return _replaced(cells, areas, shapely.point_on_surface(shapes[areas]))


def native_to_binary(cells: pa.Array, encoding: str) -> pa.Array:
    """GeoParquet's nested lists of x and y as well-known binary. `encoding` names their shape."""
    import shapely

    offsets: list[Ints] = []
    while not pa.types.is_struct(cells.type):
        offsets.insert(0, np.cumsum([0, *pc.list_value_length(cells).fill_null(0).to_numpy()]))
        cells = cells.flatten()
    xy = np.column_stack([cells.field(axis).to_numpy(zero_copy_only=False) for axis in "xy"])
    shapes = shapely.from_ragged_array(shapely.GeometryType[encoding.upper()], xy, tuple(offsets))
    return pa.array(shapely.to_wkb(shapes), pa.binary())


def _may_be(cells: pa.Array, shape: str) -> Flags:
    """Which cells could hold this shape, by a quick test that spares plain points the parsing."""
    if is_text(cells):
        fits = pc.match_substring(cells, shape, ignore_case=True)
    elif is_binary(cells):
        fits = pc.greater_equal(pc.binary_length(cells), _TWO_POINTS_BYTES)
    else:
        return np.zeros(len(cells), bool)
    return np.asarray(fits.fill_null(False))


def _parsed(cells: pa.Array, chosen: Flags) -> Any:
    """The chosen cells as shapely's shapes, with None for the rest and for any that is broken."""
    import shapely

    shapes = np.full(len(cells), None)
    chosen_cells = cells.filter(chosen)
    if is_binary(cells):
        shapes[chosen] = shapely.from_wkb(
            chosen_cells.to_numpy(zero_copy_only=False), on_invalid="fix"
        )
        return shapes
    text = pc.replace_substring_regex(chosen_cells, r"(?i)^\s*(SRID=\d+;)?", "")
    is_json = np.asarray(pc.starts_with(text, "{"))
    text = text.to_numpy(zero_copy_only=False)
    rows = np.flatnonzero(chosen)
    shapes[rows[is_json]] = shapely.from_geojson(text[is_json], on_invalid="ignore")
    shapes[rows[~is_json]] = shapely.from_wkt(text[~is_json], on_invalid="fix")
    return shapes


def _replaced(cells: pa.Array, chosen: Flags, shapes: Any) -> pa.Array:
    """The cells, with these shapes written in place of the chosen ones."""
    import shapely

    written = shapely.to_wkb(shapes) if is_binary(cells) else shapely.to_wkt(shapes, -1)
    return pc.replace_with_mask(cells, pa.array(chosen), pa.array(written, cells.type))
