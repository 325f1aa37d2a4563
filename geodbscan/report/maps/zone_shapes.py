"""Zones as a map shows them, in place of dots at positions that nobody recorded."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from geodbscan._core.arrays import weighted_quantile
from geodbscan.demand.spreading import square_metres
from geodbscan.evaluation.by_area import ByArea
from geodbscan.report.text import plan_text

#: An area's colour by its served share, in equal steps: from the orange of trips that are left out
#: to the blue of those that are served.
SHARE_COLOURS = ("#f0955c", "#f8cfb0", "#e6e6e3", "#b3d1ea", "#66a3d4")
_SHARE_STEP = 100 // len(SHARE_COLOURS)
#: Each of those colours with its meaning, the best served first.
SHARE_KEY = [
    (colour, f"{_SHARE_STEP * step}% to {_SHARE_STEP * (step + 1)}% served")
    for step, colour in enumerate(SHARE_COLOURS)
][::-1]
#: For a zone with the fewest trips for its size. In orange, such zones would be most of a map.
_QUIET = "#f7f1ea"
#: From light to dark. Each shade has three times the trips a square kilometre of the one before.
_DENSITY_SHADES = ("#f3f0f7", "#dcd5ea", "#bfb2da", "#9c89c4", "#755ca8")
_DENSITY_STEP = 3
#: What a page has room for.
_MOST_ZONES = 5000
_LONGEST_NAME = 120


class ShownZones(NamedTuple):
    """The busiest zones that have trips.

    Attributes
    ----------
    shapes, rows
        Each zone's polygon, and its `name`, `trips` and `served_share`, with a `colour` for that
        share and a `density_colour` for its trips a square kilometre.
    key, density_key
        Each of those colours with its meaning, from the best served and from the densest.
    """

    shapes: Any
    rows: list[dict[str, Any]]
    key: list[tuple[str, str]]
    density_key: list[tuple[str, str]]


def share_colour(served_share: float) -> str:
    """The colour of an area with this share served."""
    return SHARE_COLOURS[min(int(served_share * len(SHARE_COLOURS)), len(SHARE_COLOURS) - 1)]


def shown_zones(zones: ByArea) -> ShownZones:
    """The zones that a map shades, with their colours."""
    has_shape = shapely.area(zones.shapes) > 0
    table = zones.table[(zones.table["trips"] > 0) & has_shape].nlargest(_MOST_ZONES, "trips")
    shapes, trips = zones.shapes[table.index], table["trips"].to_numpy()
    density = trips / square_metres(shapes) * 1e6
    # The darkest shade starts at about the density that a usual trip has around it.
    usual = _one_digit(weighted_quantile(density, trips, 0.6) if len(density) else 1)
    powers = range(len(_DENSITY_SHADES) - 2, -1, -1)
    bounds = [_one_digit(usual / _DENSITY_STEP**power) for power in powers]
    shades = np.searchsorted(bounds, density, "right")
    rows = [
        {
            "name": plan_text.shortened(row.get("name") or "Area", _LONGEST_NAME),
            "trips": row["trips"],
            "served_share": row["served_share"],
            "colour": share_colour(row["served_share"]) if shade else _QUIET,
            "density_colour": _DENSITY_SHADES[shade],
        }
        for row, shade in zip(table.to_dict("records"), shades, strict=True)
    ]
    ranges = [f"Under {bounds[0]:,.12g}", *(f"From {bound:,.12g}" for bound in bounds)]
    meanings = [f"{text} trips a km²" for text in ranges]
    key = [*SHARE_KEY, (_QUIET, meanings[0])] if (shades == 0).any() else SHARE_KEY
    return ShownZones(shapes, rows, key, list(zip(_DENSITY_SHADES, meanings, strict=True))[::-1])


def _one_digit(value: Any) -> float:
    """A number rounded to one significant figure."""
    return float(f"{value:.1g}")
