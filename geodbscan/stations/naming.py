"""Name stations and other places, so that people can find them.

A place is named by its streets and landmark where those are known. Failing that it takes the name
of its district, and failing that of the nearest town.
"""

from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.inputs.geography.towns import towns_near
from geodbscan.walking.names import NAME_PARTS, PlaceNamer, compose_name


def _area_names(points: Points, districts: Polygons | None) -> Any:
    """Each point's district, or else its town, or else nothing."""
    names = np.array([town.rpartition(", ")[0] for town in towns_near(points)], object)
    if districts:
        district = districts.locate(points)
        names[district >= 0] = np.array(districts.names, object)[district[district >= 0]]
    return names


def place_names(points: Points, namer: PlaceNamer | None, districts: Polygons | None) -> list[str]:
    """Names for places that are not stations, such as hotspots.

    Parameters
    ----------
    points
        The places.
    namer, districts
        The streets and landmarks, and the districts, as far as the user gave them.

    Returns
    -------
    list of str
        One for each place, which is "" if nothing is known near it.
    """
    area_names = _area_names(points, districts)
    if not namer:
        return list(area_names)
    # Such a place is not on one block, so it is "near" a cross street and not "between" two.
    rows = namer.parts(points).assign(other_cross_street="").to_dict("records")
    return [compose_name(parts) or area for parts, area in zip(rows, area_names, strict=True)]


def station_names(
    stations: pd.DataFrame,
    sides: pd.DataFrame | None,
    namer: PlaceNamer | None,
    districts: Polygons | None,
) -> pd.DataFrame:
    """Name the stations.

    A name that a person gave stays. So does one that was made from streets which are now unknown.

    Parameters
    ----------
    stations
        The station table, with `name` and `has_made_name`.
    sides
        From `choose_sides`, for a plan on streets.
    namer, districts
        The streets and landmarks, and the districts, as far as the user gave them.

    Returns
    -------
    DataFrame
        With the index of `stations`. It has `name`, and then those of the columns that names are
        made from for which there is a source: the streets, `landmark`, `side` and `side_from`.
    """
    points = Points.of(stations)
    table = namer.parts(points) if namer else pd.DataFrame(index=stations.index)
    if sides is not None:
        table = table.join(sides[["side", "side_from"]].astype("str")).fillna("")
    made = pd.Series(
        [compose_name(row) for row in table.to_dict("index").values()], table.index, "str"
    )
    takes_made_name = (stations["name"] == "") | (stations["has_made_name"] & (made != ""))
    made[made == ""] = _area_names(points.take((made == "").to_numpy()), districts)
    if not (namer and namer.network):
        table = table.filter(["landmark", "side", "side_from"])
    return table.assign(name=made.where(takes_made_name, stations["name"]))[["name", *table]]


def are_made(table: pd.DataFrame) -> Any:
    """Which names in a saved station table were made by geodbscan, and not given by a person.

    A made name is made afresh when its station moves. It is recognised by being what the row's own
    streets, its district or its town would give.
    """
    parts = table.reindex(columns=[*NAME_PARTS, "side", "district"]).astype("str").fillna("")
    towns = _area_names(Points.of(table), None)
    rows = zip(table["name"], parts.to_dict("records"), towns, strict=True)
    is_made = [name in (compose_name(row), row["district"], town) for name, row, town in rows]
    return np.array(is_made, bool)
