"""Name stations and other places, so that people can find them."""

from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.inputs.geography.towns import towns_near
from geodbscan.walking.names import PARTS, Namer, compose


def _areas(points: Points, districts: Polygons | None) -> Any:
    """Each point's district, or else its town, or else nothing."""
    names = np.array([town.rpartition(", ")[0] for town in towns_near(points)], object)
    if districts:
        home = districts.locate(points)
        names[home >= 0] = np.array(districts.names, object)[home[home >= 0]]
    return names


def place_names(points: Points, namer: Namer | None, districts: Polygons | None) -> list[str]:
    """Names for places that are not stations, such as hotspots."""
    parts = (
        namer.parts(points).assign(other_cross_street="").to_dict("records")
        if namer
        else [{}] * points.size
    )
    return [
        compose(own) or area for own, area in zip(parts, _areas(points, districts), strict=True)
    ]


def station_names(
    stations: pd.DataFrame,
    sides: pd.DataFrame | None,
    namer: Namer | None,
    districts: Polygons | None,
) -> pd.DataFrame:
    """`name`, and where there is a `namer`, the columns that it is made from.

    A name that a person gave stays. So does one that was made from streets which are now unknown.
    """
    points = Points.of(stations)
    table = namer.parts(points) if namer else pd.DataFrame(index=stations.index)
    if sides is not None:
        table = table.join(sides[["side", "side_from"]].astype("str")).fillna("")
    made = pd.Series([compose(row) for row in table.to_dict("index").values()], table.index, "str")
    is_open = (stations["name"] == "") | (stations["has_made_name"] & (made != ""))
    made[made == ""] = _areas(points.take((made == "").to_numpy()), districts)
    known = [
        name
        for name in table
        if name in ("landmark", "side", "side_from") or (namer and namer.network)
    ]
    return table[known].assign(name=made.where(is_open, stations["name"]))[["name", *known]]


def are_made(table: pd.DataFrame) -> Any:
    """Which names in a plan's own table geodbscan made, and so follow their stations."""
    parts = table.reindex(columns=[*PARTS, "side", "district"]).astype("str").fillna("")
    areas = _areas(Points.of(table), None)
    rows = zip(table["name"], parts.to_dict("records"), areas, strict=True)
    return np.array(
        [name in (compose(own), own["district"], town) for name, own, town in rows], bool
    )
