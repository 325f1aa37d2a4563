"""Changes to single stations, and to the areas that they must keep clear of.

A station is changed in the draft's base table, just as a planner might change stations.csv.
"""

import json
from typing import Annotated, Any

import geopandas
import msgspec
import pandas as pd
import shapely

from geodbscan.app.work.changes import Change, with_file
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import Draft
from geodbscan.app.work.resiting import by_hand, layout_of, resited
from geodbscan.errors import InputError
from geodbscan.inputs.geography.layers import read_shapes
from geodbscan.options import kinds
from geodbscan.plans.history import HISTORY_KEY
from geodbscan.stations.table import NO_STATIONS
from geodbscan.study.planning import load

Position = tuple[
    Annotated[float, msgspec.Meta(ge=-90, le=90)], Annotated[float, msgspec.Meta(ge=-540, le=540)]
]


class _StationChange(Change):
    """`layout` is that of the plan which the page showed, since another tab may have changed it."""

    layout: str

    @property
    def action(self) -> str:
        raise NotImplementedError

    def edited(self, stations: pd.DataFrame) -> pd.DataFrame:
        """The table after this change."""
        raise NotImplementedError

    def make(self, desk: Desk) -> None:
        def changed(draft: Draft) -> Draft:
            if self.layout != layout_of(draft):
                raise InputError("The stations have changed since. Look at them, and try again.")
            stations = desk.analysis.stations(draft)
            edited = self.edited(stations)
            edited.attrs = stations.attrs
            after = by_hand(desk, draft, edited)
            desk.analysis.ask(load, after.in_force())  # It refuses a place that breaks a rule.
            return after

        desk.history.change(self.action, changed)


def _row_of(stations: pd.DataFrame, number: int) -> Any:
    is_meant = stations["station"] == number
    if not is_meant.any():
        raise InputError(f"Station {number} is no longer in the plan.")
    return is_meant


class MoveStation(_StationChange):
    """Move a station to a `place` as it would be typed. What is placed by hand is pinned."""

    station: int
    place: str

    @property
    def action(self) -> str:
        return f"moving station {self.station}"

    def edited(self, stations: pd.DataFrame) -> pd.DataFrame:
        row = _row_of(stations, self.station)
        stations.loc[row, ["lat", "lon"]] = _position(self.place)
        stations.loc[row, "fixed"] = True
        return stations


class AddStation(_StationChange):
    place: str

    @property
    def action(self) -> str:
        return "adding a station"

    def edited(self, stations: pd.DataFrame) -> pd.DataFrame:
        last_given = json.loads(stations.attrs[HISTORY_KEY])["lineage"]["last_station"]
        number = max([last_given, *stations["station"]]) + 1
        lat, lon = _position(self.place)
        row = {"station": number, "lat": lat, "lon": lon, "name": "", "ref": ""}
        added = pd.DataFrame([row | {"existing": False, "fixed": True}])
        types = NO_STATIONS.table.dtypes
        joined = pd.concat([stations, added], ignore_index=True)
        return joined.astype({name: types[name] for name in joined if name in types})


def _position(place: str) -> list[float]:
    position: list[float] = kinds.POSITIONS.check([place], "A position")[0]
    return position


class RemoveStation(_StationChange):
    station: int

    @property
    def action(self) -> str:
        return f"removing station {self.station}"

    def edited(self, stations: pd.DataFrame) -> pd.DataFrame:
        return stations[~_row_of(stations, self.station)]


class PinStation(_StationChange):
    station: int
    is_pinned: bool

    @property
    def action(self) -> str:
        return f"{'pinning' if self.is_pinned else 'unpinning'} station {self.station}"

    def edited(self, stations: pd.DataFrame) -> pd.DataFrame:
        stations.loc[_row_of(stations, self.station), "fixed"] = self.is_pinned
        return stations


class SiteTheRest(Change):
    def make(self, desk: Desk) -> None:
        desk.history.change("siting the rest again", lambda draft: resited(desk, draft))


def clear_areas(desk: Desk, draft: Draft) -> Any:
    """The shapes that a draft keeps clear, in degrees, as a GeoSeries."""
    if "exclude" not in draft.files:
        return geopandas.GeoSeries([], crs=4326)
    desk.analysis.refuse_lost([draft.files["exclude"]])
    return read_shapes(desk.analysis.table(draft, "exclude"), "--exclude").geometry


def _with_clear_areas(desk: Desk, draft: Draft, shapes: list[Any]) -> Draft:
    table = geopandas.GeoDataFrame(geometry=shapes, crs=4326)
    stored = desk.workspace.store_table("exclude", table) if shapes else None
    return with_file(desk, draft, "exclude", stored)


class DrawArea(Change):
    """Keep new stations out of the area within these corners, and site the rest again."""

    corners: Annotated[list[Position], msgspec.Meta(max_length=1000)]

    def make(self, desk: Desk) -> None:
        ring = [(lon, lat) for lat, lon in self.corners]
        outline = shapely.Polygon(ring if len(ring) >= 3 else None)
        area = shapely.make_valid(outline, method="structure", keep_collapsed=False)
        if not area.area:
            raise InputError("An area needs three corners or more, and not all in one line.")

        def changed(draft: Draft) -> Draft:
            after = _with_clear_areas(desk, draft, [*clear_areas(desk, draft), area])
            desk.analysis.ask(load, after.in_force())  # It refuses one over a pinned station.
            return after

        desk.history.change("drawing the area", changed)


class RemoveArea(Change):
    """Open one of the `clear_areas` again, by its place among them from 0."""

    area: int

    def make(self, desk: Desk) -> None:
        def changed(draft: Draft) -> Draft:
            shapes = enumerate(clear_areas(desk, draft))
            return _with_clear_areas(desk, draft, [one for row, one in shapes if row != self.area])

        desk.history.change("removing the area", changed)
