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


def _match_key(value: str) -> str:
    """A key that is the same for 7, 007 and 7.0, and for a name in any case, spacing or accents."""
    whole = _WHOLE.fullmatch(value)
    if whole:
        return whole[1]
    return plain(value) if any(map(str.isalpha, value)) else value


class ZoneIdColumn(NamedTuple):
    """One column of a layer of zones. Polygons with the same value in it are one zone.

    Attributes
    ----------
    name
        The column's name.
    ids
        Its distinct values as the layer writes them, one for each zone.
    of_polygon
        Each polygon's zone as an index into `ids`, or -1 if its value is blank or its shape empty.
    """

    name: str
    ids: pd.Index
    of_polygon: Ints

    def find(self, values: Iterable[str]) -> Ints:
        """Find the zones that trips name.

        Parameters
        ----------
        values
            Ids as text. They may differ from the layer's in case, spacing or leading zeros, unless
            two zones differ only in that way.

        Returns
        -------
        Ints
            For each value, an index into `ids`, or -1 if no zone has it.
        """
        values = list(values)
        keys = pd.Series(range(len(self.ids)), self.ids.map(_match_key))
        keys = keys[~keys.index.duplicated(keep=False)]
        loose = keys.reindex(list(map(_match_key, values)), fill_value=-1).to_numpy()
        exact = self.ids.get_indexer(values)
        return np.asarray(np.where(exact >= 0, exact, loose))


class Zones(NamedTuple):
    """The zones that one column of a layer gives, in the order of its `ids`.

    Attributes
    ----------
    field
        That column.
    shapes
        Each zone's polygons as one shapely geometry, in degrees.
    names
        The name that a zone's polygons share, or else its id.
    anchors
        A point inside each zone, which stands for it.
    """

    field: ZoneIdColumn
    shapes: Any
    names: list[str]
    anchors: Points


class ZoneLayer(NamedTuple):
    """The layer of --zones, before it is known which column holds the ids that the trips use.

    Attributes
    ----------
    name
        What messages call the layer.
    polygons
        Its polygons.
    fields
        The columns that may hold the ids.
    """

    name: str
    polygons: Polygons
    fields: list[ZoneIdColumn]

    def by(self, field: ZoneIdColumn) -> Zones:
        """Join the polygons into zones by one of `fields`."""
        import shapely

        members = pd.Series(field.of_polygon).groupby(field.of_polygon).indices
        zone_rows = [members[zone] for zone in range(len(field.ids))]
        shapes = np.array([shapely.union_all(self.polygons.shapes[rows]) for rows in zone_rows])
        labels = [{self.polygons.names[row] for row in rows} for rows in zone_rows]
        names = [
            min(label_set) if len(label_set) == 1 else id_
            for label_set, id_ in zip(labels, field.ids, strict=True)
        ]
        inside = shapely.point_on_surface(shapes)
        # Rounded, so that zones which were saved and read again give the very same points.
        lat, lon = shapely.get_y(inside).round(7), shapely.get_x(inside).round(7)
        return Zones(field, shapes, names, Points(lat, lon))


def read_zone_layer(layer: Layer, field: Column | None) -> ZoneLayer:
    """Read the layer of --zones.

    Parameters
    ----------
    layer
        The polygons.
    field
        The column of ids that the user named, or None to keep every column as a possible one.

    Raises
    ------
    InputError
        If the layer is not one of polygons, or has no such column.
    """
    import shapely

    table = read_shapes(layer, "--zones")
    name = layer_name(layer)

    polygons = polygons_of(table, name, "--zones")
    table = pd.DataFrame(table.drop(columns=table.geometry.name))
    names = list(map(str, table.columns))
    chosen = range(len(names)) if field is None else [named_column(names, field, "--zone-id", name)]
    fields = []
    for column in chosen:
        text = table.iloc[:, column].astype("str").str.strip()
        codes, ids = pd.factorize(text.mask((text == "") | shapely.is_empty(polygons.shapes)))
        fields.append(ZoneIdColumn(names[column], ids, codes))
    return ZoneLayer(name, polygons, fields)
