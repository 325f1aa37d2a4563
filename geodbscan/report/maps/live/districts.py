"""The districts as a layer of a live map."""

from collections.abc import Callable
from typing import Any

import numpy as np

from geodbscan.evaluation.by_district import Districts
from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.report import style
from geodbscan.report.maps.live import features
from geodbscan.report.station_rows import cell_text


def district_layer(
    districts: Districts, view: style.View, properties_of: Callable[[Any], dict[str, Any]]
) -> features.FeatureLayer:
    """The first districts that have a shape. `properties_of` describes a row of their table."""
    table, shapes = districts
    drawn = [row for row, shape in enumerate(shapes) if shape is not None][:MOST_STATIONS]
    described = (
        (
            f"district-{row.Index}",
            {"title": cell_text("district", row.district), **properties_of(row)},
        )
        for row in table.iloc[drawn].itertuples()
    )
    outlines = features.areas(view, np.array(shapes, object)[drawn], described)
    look = {"color": style.INK, "weight": 0.6, "opacity": 0.14, "fillOpacity": 0}
    return features.FeatureLayer("Districts", outlines, lambda _: look, level="ground")
