"""Turn columns of cells into numbers and points. A cell that cannot be read becomes NaN."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.vocabulary import meaning

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
# An angle in degrees, with optional minutes and seconds, and a sign or hemisphere at either end.
_PART = r"\d+(?:\.\d+)?"
_ANGLE = (
    rf"^(?P<before>[-+NSEW]?) *(?P<degrees>{_PART}) *(?:[°º: ] *"
    rf"(?:(?P<minutes>{_PART}) *(?:['\x{{2032}}\x{{2019}}: ] *"
    rf"(?:(?P<seconds>{_PART}) *(?:\"|''|\x{{2033}}|\x{{201D}})?)?)?)?)? *(?P<after>[NSEW]?)$"
)
# Well-known text or a JSON array, both longitude first. A line counts as its first point.
_POINT = (
    r"(?i)^\s*(?:(?:SRID=\d+;)?(?:MULTI)?(?:POINT|LINESTRING) ?Z?M?[\s(]+|(?:\{.*?)?\[[\s\[]*)"
    rf"(?P<first>{NUMBER})[\s,]+(?P<second>{NUMBER})"
)
#: Well-known binary in hex, as PostGIS writes it: the byte order, a kind of shape up to a
#: MultiPolygon with its flags, and then at least one point.
HEX_SHAPE = (
    r"(?i)^\s*(?:\\x)?(?:01(?:0[1-6]00|e[9a-e]03)00[0-9a-f]0|00[0-9a-f]000000[1-6])"
    r"(?:[0-9a-f]{2}){16,}\s*$"
)
# Two bare numbers, whose order only the column's name can give.
_PAIR = rf"^[\s(\[]*(?P<first>{NUMBER})\s*[,; ]\s*(?P<second>{NUMBER})[\s)\]]*$"
#: Whether a cell holds a point shows in this many of its first characters.
_POINT_START_CHARS = 500


def is_text(cells: pa.Array) -> bool:
    """Whether a column's type is one of Arrow's two for strings."""
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def is_binary(cells: pa.Array) -> bool:
    """Whether a column's type is one of Arrow's two for bytes."""
    return bool(pa.types.is_binary(cells.type) or pa.types.is_large_binary(cells.type))


def as_text(cells: pa.Array) -> pa.Array:
    """The cells as trimmed text, with "" for a missing one. A list of words reads as [one, two]."""
    if pa.types.is_list(cells.type) and pa.types.is_string(cells.type.value_type):
        cells = pc.binary_join_element_wise("[", pc.binary_join(cells, ", "), "]", "")
    return pc.utf8_trim_whitespace(pc.cast(cells, pa.string())).fill_null("")


def distinct(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """Find a column's different values.

    Returns
    -------
    values : pyarrow.Array
        Each value once, as trimmed text, with "" for a missing cell.
    codes : Ints
        For each row, the index of its value.
    """
    if not pa.types.is_integer(cells.type):
        cells = as_text(cells)
    coded = pc.dictionary_encode(cells, null_encoding="encode")
    return as_text(coded.dictionary), np.asarray(coded.indices)


def labels(cells: pa.Array) -> tuple[list[str], Ints]:
    """Find the different values of a column of any type.

    Returns
    -------
    values : list of str
        Each value once. A column that cannot be cast to text, as of raw bytes, has only "".
    codes : Ints
        For each row, the index of its value.
    """
    try:
        text, codes = distinct(cells)
    except pa.ArrowException:
        return [""], np.zeros(len(cells), np.int32)
    return text.to_pylist(), codes


def matches(cells: pa.Array, values: Sequence[str]) -> Flags:
    """Test each cell against some values.

    Parameters
    ----------
    cells
        A column of any type that can be cast to text.
    values
        They are compared as text in any case, and also as numbers, so that 2 matches 2.0.

    Returns
    -------
    Flags
        For each row, whether it equals any of the values.
    """
    text, codes = distinct(cells)
    allowed = pa.array([value.strip() for value in values], pa.string())
    fits = np.array(pc.is_in(pc.utf8_lower(text), pc.utf8_lower(allowed)), bool)
    numbers = plain_numbers(allowed)
    # A float cannot tell longer ids apart, so those are compared only as text.
    exact = numbers[np.abs(numbers) < 2**53]
    fits |= np.isin(plain_numbers(pc.replace_substring(text, ",", ".")), exact)
    return np.asarray(fits[codes])


def _floats(cells: pa.Array) -> Floats:
    return np.array(pc.cast(cells, pa.float64(), safe=False), dtype=np.float64)


def plain_numbers(text: pa.Array) -> Floats:
    """The value of each text that is a number with no marks but a decimal point, or else NaN."""
    return _floats(pc.if_else(pc.match_substring_regex(text, f"^{NUMBER}$"), text, None))


def coordinates(cells: pa.Array) -> Floats:
    """Read a column of degrees or projected units.

    Parameters
    ----------
    cells
        Numbers, or text with a decimal point or comma, or with degrees, minutes and a hemisphere.

    Returns
    -------
    Floats
        One value for each row, in the column's own unit. NaN where a cell cannot be read.
    """
    try:
        return _floats(cells)
    except pa.ArrowNotImplementedError:
        return np.full(len(cells), np.nan)
    except pa.ArrowInvalid:
        text = as_text(cells)
    values = plain_numbers(pc.replace_substring(text, ",", "."))
    unread = np.flatnonzero(np.isnan(values))
    if len(unread):
        values[unread] = _typed_coordinates(text.take(unread))
    return values


def _typed_coordinates(text: pa.Array) -> Floats:
    """Read coordinates as people type them: with hemispheres, minutes, brackets or thousands."""
    text = pc.replace_substring_regex(text, r"^'|^=\"(.*)\"$", r"\1")  # spreadsheets' text marks
    text = pc.replace_substring_regex(text, r"^[\x{2212}\x{2013}]", "-")
    text = pc.replace_substring_regex(text, r"^\(([\d.,]+)\)$", r"-\1")  # accountants' negatives
    text = pc.replace_substring_regex(text, r"^([\d.,]+)-$", r"-\1")
    text = pc.replace_substring_regex(text, r"[\x{A0}\x{202F}]", " ")
    # Marks between thousands are removed only if a different decimal mark follows them. Without
    # one, as in 40.749.972, there is no telling where the decimals start.
    for mark, decimal in (("[, ]", r"\."), ("[. ]", ",")):
        grouped = pc.match_substring_regex(text, rf"^-?\d{{1,3}}(?:{mark}\d{{3}})+{decimal}\d+$")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, mark, ""), text)
    text = pc.utf8_upper(pc.replace_substring(text, ",", "."))
    parts = pc.extract_regex(text, _ANGLE)
    before, *numbers, after = (field.fill_null("") for field in parts.flatten())
    degrees, minutes, seconds = (plain_numbers(number) for number in numbers)
    minutes, seconds = np.nan_to_num(minutes), np.nan_to_num(seconds)
    sign = pc.binary_join_element_wise(before, after, "")
    negative = np.array(pc.match_substring_regex(sign, "[-SW]"))
    angle = np.where(negative, -1, 1) * (degrees + minutes / 60 + seconds / 3600)
    return np.where((minutes < 60) & (seconds <= 60), angle, np.nan)


def count_dotted(cells: pa.Array) -> int:
    """How many cells are like 40.749.972, with marks for thousands and none for decimals."""
    if not is_text(cells):
        return 0
    dotted = pc.match_substring_regex(cells, r"^\s*-?\d{1,3}([.,]\d{3}){2,}\s*$")
    return int(pc.sum(dotted).as_py() or 0)


def counts(cells: pa.Array, decimal_comma: bool) -> Floats:
    """Read a column of counts, which may have marks between their thousands.

    Parameters
    ----------
    cells
        Numbers or text.
    decimal_comma
        Whether the file writes decimals with a comma, so that 2.000 is two thousand.

    Returns
    -------
    Floats
        One value for each row. NaN where a cell cannot be read.

    Raises
    ------
    InputError
        If the file's decimal mark also seems to be what separates the thousands.
    """
    if not is_text(cells):
        return coordinates(cells)
    text = as_text(cells)
    thousands, decimal = ".," if decimal_comma else ",."
    doubtful = text.filter(pc.match_substring_regex(text, rf"^{_grouped(decimal)}$"))
    # 2.000 is two if the whole column is written to three decimals. Beside a bare 40, it may be two
    # thousand.
    if len(doubtful) and pc.any(pc.utf8_is_digit(text)).as_py():
        raise InputError(
            f"the count {doubtful[0]} could have a decimal mark or a thousands separator. "
            "Save the column that --weight names as plain whole numbers."
        )
    marks = rf"{thousands} '\x{{2019}}\x{{A0}}\x{{202F}}"
    grouped = pc.match_substring_regex(text, rf"^{_grouped(marks)}(?:[.,]0+)?$")
    text = pc.if_else(grouped, pc.replace_substring_regex(text, f"[{marks}]", ""), text)
    return plain_numbers(pc.replace_substring(text, ",", "."))


def _grouped(marks: str) -> str:
    """The pattern of a whole number with any of these marks between its thousands."""
    return rf"[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+"


def has_decimal_comma(cells: pa.Array) -> bool:
    """Whether any cell ends in a comma and digits, as 48,86 does."""
    return is_text(cells) and bool(pc.any(pc.match_substring_regex(cells, r",\d+\s*$")).as_py())


def _point_pattern(name: str) -> tuple[str, bool]:
    """The pattern of a column's points, and whether latitude comes first in it."""
    axes = [kind for kind in meaning(name).kinds if kind in ("lat", "lon")]
    if len(axes) == 2:
        return _PAIR, axes[0] == "lat"
    return _POINT, False


def looks_like_point(cell: str, name: str) -> bool:
    """Whether a cell of the column with this name holds a whole point as text."""
    pattern, _ = _point_pattern(name)
    return bool(re.match(pattern, cell[:_POINT_START_CHARS]) or re.match(HEX_SHAPE, cell))


def position(lat: pa.Array, lon: pa.Array, name: str, one_column: bool) -> Points:
    """Read positions from two columns of coordinates, or from one of whole points.

    Parameters
    ----------
    lat, lon
        The cells of the two axes.
    name
        The name of the column `lat`. One such as lat_lon gives the order of a bare pair of numbers.
    one_column
        Whether `lat` holds whole points. `lon` is then ignored.

    Returns
    -------
    Points
        In the file's own coordinate system, with NaN where a cell cannot be read. A line counts as
        its first point.

    Raises
    ------
    InputError
        If the cells are polygons in well-known binary.
    """
    return whole_points(lat, name) if one_column else Points(coordinates(lat), coordinates(lon))


def whole_points(cells: pa.Array, name: str, refuse_polygons: bool = True) -> Points:
    """Read a column of whole points: text, well-known binary, or GeoArrow's x and y.

    A polygon in binary raises an InputError, or gives NaN if polygons are not to be refused.
    """
    if pa.types.is_struct(cells.type):
        fields = dict(zip(cells.type.names, cells.flatten(), strict=True))
        return Points(_floats(fields["y"]), _floats(fields["x"]))
    if is_binary(cells):
        return _first_vertices(cells, refuse_polygons)
    pattern, lat_first = _point_pattern(name)
    first, second = map(_floats, pc.extract_regex(as_text(cells), pattern).flatten())
    return Points(first, second) if lat_first else Points(second, first)


def _first_vertices(cells: pa.Array, refuse_polygons: bool) -> Points:
    """The first point of each shape in well-known binary that is no polygon."""
    import shapely

    shapes = shapely.from_wkb(cells.to_numpy(zero_copy_only=False), on_invalid="fix")
    is_polygon = shapely.get_dimensions(shapes) == 2
    if refuse_polygons and is_polygon.any():
        raise InputError(
            "it holds polygons, and a zone is too large to place a station in. "
            "Use a file with a point for each row."
        )
    shapes[is_polygon] = None
    xy, row_of_vertex = shapely.get_coordinates(shapes, return_index=True)
    rows, first = np.unique(row_of_vertex, return_index=True)
    lon, lat = np.full((2, len(cells)), np.nan)
    lon[rows], lat[rows] = xy[first].T
    return Points(lat, lon)
