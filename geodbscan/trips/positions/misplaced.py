"""Refuse a table whose positions, as a whole, cannot be what they were read as."""

from collections import Counter

import numpy as np

from geodbscan._core.arrays import Ints, weighted_quantile
from geodbscan._core.sphere import Points
from geodbscan._core.units import distance_text
from geodbscan.errors import InputError
from geodbscan.inputs.geography.crs import WHOLE_DEGREES
from geodbscan.inputs.geography.towns import IN_TOWN_M, REMOTE_M, to_town_m, town_near
from geodbscan.trips.positions.position_columns import PositionColumns
from geodbscan.trips.positions.strays import SOUTHERN_LIMIT, is_about_zero
from geodbscan.trips.rows import OUT_OF_RANGE, UNREADABLE, ZERO

#: A file is in the wrong place only if hardly any of it is in the right one.
_LEAST_NEAR_SHARE = 0.05
#: Kilometres that are read as degrees spread a town over more than this.
_WIDE_DEGREES = 1.0
#: One number in ten ends in a zero, and so is shorter once that is dropped. Bad fixes are rarer.
_SHORT_SHARE = 0.01
_POINT_REMEDY = "Export the original again, with the columns of position as text."


def position_evidence(points: Points, rejected: Ints) -> Counter[str]:
    """How many of a part's rows have a position, and how many of those are impossible."""
    placed, outside = (rejected != UNREADABLE) & (rejected != ZERO), rejected == OUT_OF_RANGE
    lat, lon = points.take(outside | (placed & (points.lat < SOUTHERN_LIMIT)))
    fine_if_swapped = (np.abs(lat) <= 180) & (lon <= 90) & (lon >= SOUTHERN_LIMIT)
    return Counter(
        placed=int(placed.sum()),
        swapped=int(fine_if_swapped.sum()),
        projected=int((~fine_if_swapped & ((np.abs(lat) > 90) | (np.abs(lon) > 180))).sum()),
    )


def refuse_impossible(file: str, position: PositionColumns, tally: Counter[str]) -> None:
    """Raise an InputError if a table has no positions, or most are swapped or in other units."""
    lat, lon = position.names
    if tally["dotted"] > _SHORT_SHARE * tally["rows"]:
        raise InputError(
            f"{tally['dotted']:,} of the positions in {file} are written like 40.749.972, "
            "with marks for thousands and no decimal point, as a spreadsheet that is set to "
            f"another country leaves them. {_POINT_REMEDY}"
        )
    if tally["rows"] and not tally["placed"]:
        raise InputError(
            f"{file} has no usable rows: every position in {lat!r} and {lon!r} is blank, 0,0 or "
            "unreadable. Name other columns with --lat and --lon, or leave the file out."
        )
    if tally["in_degrees"] > tally["placed"] / 2:
        raise InputError(
            f"The positions in {file} look like degrees already, but its coordinate system is a "
            "projected one. Leave out --crs, or correct the file's own. If they have thousands "
            "separators, save them without."
        )
    if tally["swapped"] > tally["placed"] / 2:
        raise InputError(
            f"Latitude and longitude look swapped in {file}: most rows are out of range or in "
            f"Antarctica, and would not be otherwise. {_swap_remedy(position)} If they are on a "
            "grid, name it with --crs."
        )
    if tally["projected"] > tally["placed"] / 2:
        raise InputError(
            f"The positions in {file} are too large for degrees, so they look projected. Name "
            "their coordinate system with --crs, such as --crs EPSG:2263. Degrees that are written "
            "as whole millionths need --crs e6, and ten-millionths --crs e7. If a spreadsheet has "
            "dropped their decimal point, export the original again."
        )


def refuse_short_numbers(file: str, position: PositionColumns, cells: Points, rows: Ints) -> None:
    """Raise an InputError if degrees that are whole numbers differ in how many decimals they hide.

    `cells` are the middles of the small areas where the table has so many `rows`.
    """
    if position.crs not in WHOLE_DEGREES or not rows.sum():
        return
    for name, axis in zip(position.names, cells, strict=True):
        # Within a degree of 0, real positions too can be a tenth of one another.
        if abs(usual := weighted_quantile(axis, rows, 0.5)) < 1:
            continue
        is_shifted = np.isclose(axis * 10, usual, rtol=0.1) | np.isclose(axis / 10, usual, rtol=0.1)
        if rows[is_shifted].sum() > _SHORT_SHARE * rows.sum():
            raise InputError(
                f"The numbers in {name!r} of {file} have lost their decimal point, and some had "
                f"fewer decimals than others, so no one scale fits them all. {_POINT_REMEDY}"
            )


def _swap_remedy(position: PositionColumns) -> str:
    if position.is_one_column:
        return "Write its points with longitude first."
    return f"Swap them with {position.swapped().flags}."


def refuse_remote(file: str, position: PositionColumns, cells: Points, rows: Ints) -> None:
    """Raise an InputError if a table lies far from every town, and a misreading explains that.

    `cells` are the middles of the small areas where it has so many `rows`.
    """
    if position.by_hand or position.crs is not None or not rows.sum():
        return
    insist = f"If the positions are right as they stand, give {position.flags}."
    if not (fixed := ~is_about_zero(cells)).any():
        raise InputError(
            f"All the positions in {file} lie about 0,0, in the ocean, as those of a receiver with "
            f"no fix do. If they are not degrees, name their system with --crs. {insist}"
        )
    cells, rows = cells.take(fixed), rows[fixed]
    town_m = to_town_m(cells)
    if (nearest_m := weighted_quantile(town_m, rows, _LEAST_NEAR_SHARE)) > REMOTE_M:
        remote = f"its trips lie {distance_text(round(nearest_m, -3))} from any town"
        if town := _town_of(Points(cells.lon, cells.lat), rows):
            raise InputError(
                f"Latitude and longitude look swapped in {file}: {remote}, and swapped they lie "
                f"near {town}. {_swap_remedy(position)} {insist}"
            )
        if town := _town_of(Points(cells.lat, -np.abs(cells.lon)), rows):
            raise InputError(
                f"The longitudes in {file} seem to lack their minus sign: {remote}, and with it "
                f"they lie near {town}. Correct the file. {insist}"
            )
    spread = min(np.ptp([weighted_quantile(axis, rows, q) for q in (0.25, 0.75)]) for axis in cells)
    limit_m = IN_TOWN_M / 2 if spread > _WIDE_DEGREES else REMOTE_M
    if position.is_x_and_y and weighted_quantile(town_m, rows, 0.5) > limit_m:
        raise InputError(
            f"The x and y in {file} seem not to be degrees: read so, most trips lie far from any "
            f"town. Name their coordinate system with --crs. {insist}"
        )


def _town_of(cells: Points, rows: Ints) -> str | None:
    """The town that these rows lie in, if most lie in any."""
    town_m = to_town_m(cells)
    if weighted_quantile(town_m, rows, 0.5) > IN_TOWN_M:
        return None
    return town_near(cells.take(np.argmax(rows * (town_m <= IN_TOWN_M), keepdims=True)))
