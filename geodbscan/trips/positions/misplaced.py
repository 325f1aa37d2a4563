"""Refuse a table whose positions, as a whole, cannot be what they were read as.

The checks go from the plainest to the subtlest: numbers that cannot be degrees, whole numbers
that hide differing numbers of decimals, and real degrees that lie far from every town. Each refusal
names the misreading that would explain it, and the option that mends it.
"""

from collections import Counter

import numpy as np

from geodbscan._core.arrays import Ints, weighted_quantile
from geodbscan._core.sphere import Points
from geodbscan._core.units import distance_text
from geodbscan.errors import InputError
from geodbscan.inputs.geography.crs import WHOLE_DEGREES
from geodbscan.inputs.geography.towns import IN_TOWN_M, REMOTE_M, to_town_m, town_near
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.positions.position_columns import PositionColumns
from geodbscan.trips.positions.strays import SOUTHERN_LIMIT, is_about_zero
from geodbscan.trips.rows import OUT_OF_RANGE, UNREADABLE, ZERO

#: A table counts as remote only if less than this share of its trips is near a town.
_LEAST_NEAR_SHARE = 0.05
#: Kilometres that are read as degrees spread a town over more than this.
_WIDE_DEGREES = 1.0
#: When a spreadsheet drops the decimal point, the one number in ten that ended in a zero comes out
#: a digit short. Bad GPS fixes are rarer than this share, so more than it shows such damage.
_DAMAGED_SHARE = 0.01
_POINT_REMEDY = "Export the original again, with the columns of position as text."


def position_evidence(points: Points, rejected: Ints) -> Evidence:
    """Count a part's rows that are "placed", and those that look "swapped" or "projected"."""
    placed = (rejected != UNREADABLE) & (rejected != ZERO)
    impossible = (rejected == OUT_OF_RANGE) | (placed & (points.lat < SOUTHERN_LIMIT))
    lat, lon = points.take(impossible)
    fine_if_swapped = (np.abs(lat) <= 180) & (lon <= 90) & (lon >= SOUTHERN_LIMIT)
    too_large = (np.abs(lat) > 90) | (np.abs(lon) > 180)
    return Counter(
        placed=int(placed.sum()),
        swapped=int(fine_if_swapped.sum()),
        projected=int((too_large & ~fine_if_swapped).sum()),
    )


def refuse_impossible(file: str, position: PositionColumns, evidence: Evidence) -> None:
    """Raise an InputError if a table has no positions, or most are swapped or in other units."""
    lat, lon = position.names
    if evidence["dotted"] > _DAMAGED_SHARE * evidence["rows"]:
        raise InputError(
            f"{evidence['dotted']:,} of the positions in {file} are written like 40.749.972, "
            "with marks for thousands and no decimal point, as a spreadsheet that is set to "
            f"another country leaves them. {_POINT_REMEDY}"
        )
    if evidence["rows"] and not evidence["placed"]:
        raise InputError(
            f"{file} has no usable rows: every position in {lat!r} and {lon!r} is blank, 0,0 or "
            "unreadable. Name other columns with --lat and --lon, or leave the file out."
        )
    if evidence["in_degrees"] > evidence["placed"] / 2:
        raise InputError(
            f"The positions in {file} look like degrees already, but its coordinate system is a "
            "projected one. Leave out --crs, or correct the file's own. If they have thousands "
            "separators, save them without."
        )
    if evidence["swapped"] > evidence["placed"] / 2:
        raise InputError(
            f"Latitude and longitude look swapped in {file}: most rows are out of range or in "
            f"Antarctica, and would not be otherwise. {_swap_remedy(position)} If they are on a "
            "grid, name it with --crs."
        )
    if evidence["projected"] > evidence["placed"] / 2:
        raise InputError(
            f"The positions in {file} are too large for degrees, so they look projected. Name "
            "their coordinate system with --crs, such as --crs EPSG:2263. Degrees that are written "
            "as whole millionths need --crs e6, and ten-millionths --crs e7. If a spreadsheet has "
            "dropped their decimal point, export the original again."
        )


def refuse_short_numbers(file: str, position: PositionColumns, cells: Points, rows: Ints) -> None:
    """Check degrees that are written as whole numbers, such as 40749972.

    Parameters
    ----------
    cells, rows
        The middles of the 1 km cells in which the table has trips, and the records in each.

    Raises
    ------
    InputError
        If many of the numbers are about ten times, or a tenth of, the usual one.
    """
    if position.crs not in WHOLE_DEGREES or not rows.sum():
        return
    for name, axis in zip(position.names, cells, strict=True):
        usual = weighted_quantile(axis, rows, 0.5)
        if abs(usual) < 1:  # This close to 0, real positions too can be a tenth of one another.
            continue
        is_shifted = np.isclose(axis * 10, usual, rtol=0.1) | np.isclose(axis / 10, usual, rtol=0.1)
        if rows[is_shifted].sum() > _DAMAGED_SHARE * rows.sum():
            raise InputError(
                f"The numbers in {name!r} of {file} have lost their decimal point, and some had "
                f"fewer decimals than others, so no one scale fits them all. {_POINT_REMEDY}"
            )


def _swap_remedy(position: PositionColumns) -> str:
    if position.is_one_column:
        return "Write its points with longitude first."
    return f"Swap them with {position.swapped().flags}."


def refuse_remote(file: str, position: PositionColumns, cells: Points, rows: Ints) -> None:
    """Check plain degrees against the towns of the world, unless the user named its columns.

    Parameters
    ----------
    cells, rows
        As for `refuse_short_numbers`.

    Raises
    ------
    InputError
        If the table lies far from every town, and a misreading would explain that.
    """
    if position.by_hand or position.crs is not None or not rows.sum():
        return
    insist = f"If the positions are right as they stand, give {position.flags}."
    has_fix = ~is_about_zero(cells)
    if not has_fix.any():
        raise InputError(
            f"All the positions in {file} lie about 0,0, in the ocean, as those of a receiver with "
            f"no fix do. If they are not degrees, name their system with --crs. {insist}"
        )
    cells = cells.take(has_fix)
    rows = rows[has_fix]
    town_m = to_town_m(cells)
    nearest_m = weighted_quantile(town_m, rows, _LEAST_NEAR_SHARE)
    if nearest_m > REMOTE_M:
        remote = f"its trips lie {distance_text(round(nearest_m, -3))} from any town"
        town = _town_of(Points(cells.lon, cells.lat), rows)
        if town:
            raise InputError(
                f"Latitude and longitude look swapped in {file}: {remote}, and swapped they lie "
                f"near {town}. {_swap_remedy(position)} {insist}"
            )
        town = _town_of(Points(cells.lat, -np.abs(cells.lon)), rows)
        if town:
            raise InputError(
                f"The longitudes in {file} seem to lack their minus sign: {remote}, and with it "
                f"they lie near {town}. Correct the file. {insist}"
            )
    # Numbers that are spread over degrees can fall near towns by chance, so they must be nearer.
    quartiles = np.array([0.25, 0.75])
    spread_degrees = min(np.ptp(weighted_quantile(axis, rows, quartiles)) for axis in cells)
    limit_m = IN_TOWN_M / 2 if spread_degrees > _WIDE_DEGREES else REMOTE_M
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
    busiest = np.argmax(np.where(town_m <= IN_TOWN_M, rows, 0), keepdims=True)
    return town_near(cells.take(busiest))
