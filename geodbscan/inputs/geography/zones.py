"""Read zones' polygons, and match the values by which trips name them."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import Points
from geodbscan.inputs.columns import Column, named_column
from geodbscan.inputs.geography.layers import Layer, Polygons, layer_name, polygons_of, read_shapes
from geodbscan.inputs.vocabulary import plain

_WHOLE = re.compile(r"0*(\d+)(?:\.0*)?")


def _loosely(value: str) -> str:
    """The same for 7, 007 and 7.0, and for a name in any case, spacing and accents."""
    if whole := _WHOLE.fullmatch(value):
        return whole[1]
    return plain(value) if any(map(str.isalpha, value)) else value


class Field(NamedTuple):
    """One column of a layer of zones. Polygons with the same value in it are one zone."""

    name: str
    #: The distinct values as the layer writes them, and which of them each polygon has, or -1.
    ids: pd.Index
    of_polygon: Ints

    def find(self, values: Iterable[str]) -> Ints:
        """The zone that each value names, or -1. One that could name two must be exact."""
        values = list(values)
        keys = pd.Series(range(len(self.ids)), self.ids.map(_loosely))
        keys = keys[~keys.index.duplicated(keep=False)]
        loose = keys.reindex(list(map(_loosely, values)), fill_value=-1).to_numpy()
        exact = self.ids.get_indexer(values)
        return np.asarray(np.where(exact >= 0, exact, loose))


class Zones(NamedTuple):
    """Each zone's shape, its name for a reader, and a point inside it that stands for it."""

    field: Field
    shapes: Any
    names: list[str]
    anchors: Points


class ZoneLayer(NamedTuple):
    name: str
    polygons: Polygons
    #: The columns that may hold the zones' ids.
    fields: list[Field]

    def by(self, field: Field) -> Zones:
        import shapely

        members = pd.Series(field.of_polygon).groupby(field.of_polygon).indices
        own = [members[zone] for zone in range(len(field.ids))]
        shapes = np.array([shapely.union_all(self.polygons.shapes[rows]) for rows in own])
        labels = [{self.polygons.names[row] for row in rows} for rows in own]
        names = [
            min(found) if len(found) == 1 else id_
            for found, id_ in zip(labels, field.ids, strict=True)
        ]
        inside = shapely.point_on_surface(shapes)
        # Rounded, so that zones which were saved and read again give the very same points.
        lat, lon = shapely.get_y(inside).round(7), shapely.get_x(inside).round(7)
        return Zones(field, shapes, names, Points(lat, lon))


def read_zone_layer(layer: Layer, field: Column | None) -> ZoneLayer:
    """The polygons of --zones, with the column of ids if the user named one, or else them all."""
    import shapely

    table, name = read_shapes(layer, "--zones"), layer_name(layer)
    polygons = polygons_of(table, name, "--zones")
    table = pd.DataFrame(table.drop(columns=table.geometry.name))
    names = list(map(str, table.columns))
    chosen = range(len(names)) if field is None else [named_column(names, field, "--zone-id", name)]
    fields = []
    for column in chosen:
        text = table.iloc[:, column].astype("str").str.strip()
        codes, ids = pd.factorize(text.mask((text == "") | shapely.is_empty(polygons.shapes)))
        fields.append(Field(names[column], ids, codes))
    return ZoneLayer(name, polygons, fields)
