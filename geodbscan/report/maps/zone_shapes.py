"""Zones as a map shows them, in place of dots at positions that nobody recorded."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from geodbscan._core.arrays import Ints, weighted_quantile
from geodbscan._core.units import counted, share_text
from geodbscan.demand.spreading import square_metres
from geodbscan.evaluation.by_area import ByArea

#: From light to dark. Each shade has three times the trips a square kilometre of the one before.
SHADES = ("#eef3f7", "#d3e2ee", "#aecbe2", "#7fabd0", "#4d86b8")
_STEP = 3
#: What a page has room for.
_MOST_ZONES = 5000


class ShownZones(NamedTuple):
    """The busiest zones that have trips."""

    shapes: Any
    shade: Ints
    #: For the map: `name`, `text` and `share` served.
    labels: list[dict[str, Any]]
    #: For each shade, its range of trips a square kilometre.
    key: list[str]


def shown_zones(zones: ByArea) -> ShownZones:
    has_shape = shapely.area(zones.shapes) > 0
    table = zones.table[(zones.table["trips"] > 0) & has_shape].nlargest(_MOST_ZONES, "trips")
    shapes = zones.shapes[table.index]
    density = table["trips"].to_numpy() / square_metres(shapes) * 1e6
    top = float(
        f"{weighted_quantile(density, table['trips'].to_numpy(), 0.6) if len(density) else 1:.1g}"
    )
    bounds = [float(f"{top / _STEP**step:.1g}") for step in range(len(SHADES) - 2, -1, -1)]
    labels = [
        {
            "name": (row.get("name") or "Area")[:120],
            "text": f"{counted(row['trips'], 'trip')}, {share_text(row['served_share'])} served",
            "share": round(row["served_share"], 2),
        }
        for row in table.to_dict("records")
    ]
    key = [f"Under {bounds[0]:,.12g}", *(f"From {bound:,.12g}" for bound in bounds)]
    return ShownZones(shapes, np.searchsorted(bounds, density, "right"), labels, key)
