"""Read districts, with the stations, share of trips served and priority that each is to get."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core import units
from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.columns import Column, named_column
from geodbscan.inputs.geography.layers import (
    Layer,
    Polygons,
    area_names,
    layer_name,
    polygons_of,
    read_shapes,
)


class DistrictNeeds(NamedTuple):
    """What each district is to get. Polygons with one name are one district.

    Attributes
    ----------
    polygons
        The layer's polygons, each with the name of its district.
    names
        The districts, sorted. The arrays are in this order.
    stations
        The least number of stations in each.
    shares
        The least share of each one's trips that must be served, from 0 to 1.
    priorities
        How much a trip in each counts in the search. The default is 1.
    """

    polygons: Polygons
    names: list[str]
    stations: Ints
    shares: Floats
    priorities: Floats

    def locate(self, points: Points) -> Ints:
        """Each point's district as an index into `names`, or -1 if it is in none."""
        of_polygon = pd.Index(self.names).get_indexer(self.polygons.names)
        return np.asarray(np.append(of_polygon, -1)[self.polygons.locate(points)])


def read_districts(
    layer: Layer,
    name: Column | None,
    stations: Any = None,
    share: Any = None,
    priority: Column | None = None,
) -> DistrictNeeds:
    """Read the layer of --districts.

    Parameters
    ----------
    layer
        The polygons.
    name
        The column of the districts' names, or None to choose one.
    stations, share
        Each is None, one number for every district, or a column's name. A column of shares may be
        in percent.
    priority
        The column of priorities, or None for equal ones.

    Returns
    -------
    DistrictNeeds
        A district of several polygons gets the highest value that any of them has.

    Raises
    ------
    InputError
        If a column is missing, or holds a value that is out of range.
    """
    table = read_shapes(layer, "--districts")
    file = layer_name(layer)
    polygons = polygons_of(table, file, "--districts")
    columns = list(map(str, table.columns))

    def cells(column: Column, option: str) -> list[str]:
        values = table.iloc[:, named_column(columns, column, option, file)]
        return list(values.astype("str").str.strip().str.removesuffix(".0").fillna(""))

    if name is not None:
        polygons = polygons._replace(names=area_names(cells(name, "--district-column")))
    names = sorted(set(polygons.names))

    def by_district(
        given: Any, option: str, blank: float, check: Callable[[Any, str], float]
    ) -> Floats:
        if not isinstance(given, str):
            return np.full(len(names), blank if given is None else given, float)
        values = [
            check(text, f"The column {given!r} for {option}") if text else np.nan
            for text in cells(given, option)
        ]
        return np.asarray(pd.Series(values).groupby(polygons.names).max().fillna(blank)[names])

    shares = by_district(share, "--district-share", 0, _amount)
    if shares.max() > 1:  # A column of values such as 20 and 35 is in percent.
        shares = shares / 100
    if shares.max() > 1:
        raise InputError(f"The column {share!r} for --district-share has a share of over 100%.")
    counts = by_district(stations, "--district-stations", 0, _count)
    priority_column = None if priority is None else str(priority)
    priorities = by_district(priority_column, "--priority", 1, _amount)
    if not priorities.any():
        raise InputError(f"The column {priority!r} for --priority is 0 for every district.")
    return DistrictNeeds(polygons, names, counts.astype(np.int64), shares, priorities)


def _count(text: str, blame: str) -> int:
    return units.whole(text, blame, 0)


def _amount(text: str, blame: str) -> float:
    """A number from 0, such as 1,5 or 20%. `blame` is what an error calls the column."""

    value = pd.to_numeric(text.rstrip("% ").replace(",", "."), errors="coerce")
    if not 0 <= value < np.inf:
        raise InputError(f"{blame} needs numbers from 0, not {text!r}.")
    return float(value / 100 if text.endswith("%") else value)
