"""Read districts, with what each is to get."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core import units
from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.columns import Column, named_column
from geodbscan.inputs.geography.layers import Layer, Polygons, layer_name, polygons_of, read_shapes


class DistrictNeeds(NamedTuple):
    """By district, in the order of `names`. Polygons with one name are one district."""

    polygons: Polygons
    names: list[str]
    stations: Ints
    shares: Floats
    priorities: Floats

    def locate(self, points: Points) -> Ints:
        """Each point's district, or -1."""
        of_polygon = pd.Index(self.names).get_indexer(self.polygons.names)
        return np.asarray(np.append(of_polygon, -1)[self.polygons.locate(points)])


def read_districts(
    layer: Layer,
    name: Column | None,
    stations: Any = None,
    share: Any = None,
    priority: Column | None = None,
) -> DistrictNeeds:
    """`stations` and `share` are each None, a number for every district, or a column's name."""
    table, file = read_shapes(layer, "--districts"), layer_name(layer)
    polygons, columns = polygons_of(table, file, "--districts"), list(map(str, table.columns))

    def cells(column: Column, option: str) -> pd.Series:
        own = table.iloc[:, named_column(columns, column, option, file)]
        return (
            own.astype("str").str.strip().str.removesuffix(".0").fillna("").reset_index(drop=True)
        )

    if name is not None:
        labels = cells(name, "--district-column")
        polygons = polygons._replace(
            names=[text or f"Area {i}" for i, text in enumerate(labels, 1)]
        )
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
    # A column of 20 and 35 is in percent.
    shares = shares / 100 if shares.max() > 1 else shares
    if shares.max() > 1:
        raise InputError(f"The column {share!r} for --district-share has a share of over 100%.")
    counts = by_district(
        stations, "--district-stations", 0, lambda v, blame: units.whole(v, blame, 0)
    )
    priorities = by_district(priority and str(priority), "--priority", 1, _amount)
    if not priorities.any():
        raise InputError(f"The column {priority!r} for --priority is 0 for every district.")
    return DistrictNeeds(polygons, names, counts.astype(np.int64), shares, priorities)


def _amount(text: str, blame: str) -> float:
    value = pd.to_numeric(text.rstrip("% ").replace(",", "."), errors="coerce")
    if not 0 <= value < np.inf:
        raise InputError(f"{blame} needs numbers from 0, not {text!r}.")
    return float(value / 100 if text.endswith("%") else value)
