"""The results for trips that are known only by their area."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, sum_by_key, tally
from geodbscan.demand.areas import ZONES
from geodbscan.demand.model import Demand
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.walking.model import is_served


class ByArea(NamedTuple):
    """How well each area is served.

    Attributes
    ----------
    table, shapes
        As in zones.geojson: each area's `trips`, `served` and `served_share`, and its polygon.
    spread
        As in spread.parquet: the made-up positions, and their results.
    flows
        `trips` by `area` and by `station`, which is its row from 1, or 0 for unserved trips.
    """

    table: pd.DataFrame
    shapes: Any
    spread: pd.DataFrame
    flows: pd.DataFrame


def named_zones(demand: Demand) -> Polygons | None:
    """The zones that the trips came in, if they did. They name places where no districts do."""
    if isinstance(demand, SpreadDemand) and demand.areas.kind == ZONES:
        return Polygons(demand.areas.shapes, demand.areas.names)
    return None


def measure_areas(demand: SpreadDemand, walk_m: float) -> ByArea:
    """Sum up by area some spread demand whose spots know their stations."""
    areas, spots = demand.areas, demand.spots
    served = is_served(spots.walk_m, walk_m)
    if areas.kind == ZONES:
        table = pd.DataFrame({"zone": areas.ids, "name": areas.names})
    else:
        table = pd.DataFrame(areas.anchors._asdict())
    table = table.assign(
        trips=demand.recorded.trips.astype(np.int64),
        served=tally(demand.area, spots.trips * served, len(areas.ids)),
    )
    table["served_share"] = (table["served"] / table["trips"]).fillna(0)
    spread = pd.DataFrame({"area": demand.area, **spots.columns()})[spots.trips > 0]
    spread = spread.drop(columns=["counted", "trip_weight"], errors="ignore")
    station = np.where(served, spots.station + 1, 0)
    keys, trips = sum_by_key(demand.area << 32 | station, spots.trips)
    flows = pd.DataFrame({"area": keys >> 32, "station": keys & 0xFFFFFFFF, "trips": trips})
    return ByArea(table, areas.shapes, spread.reset_index(drop=True), flows[trips > 0])


def to_stations(flows: pd.DataFrame, area: Ints, trips: Ints) -> tuple[Ints, Ints, Ints]:
    """Share out counts of trips among the stations that serve their areas.

    Running totals are rounded, and not each share, so every station gets exactly its own total.

    Parameters
    ----------
    flows
        See `ByArea`.
    area, trips
        The area and the trips of each count, in order of area.

    Returns
    -------
    source, station, trips : arrays of int
        For each share: the index of the count that it came from, its station as in `flows`, and
        its whole trips, which may be 0.
    """
    counts = pd.DataFrame({"area": area, "source": np.arange(len(area)), "count": trips})
    by_area = counts.groupby("area")["count"]
    counts = counts.assign(running=by_area.cumsum(), area_trips=by_area.transform("sum"))
    pairs = counts.merge(flows, on="area")
    share = pairs["trips"] / pairs["area_trips"]
    dealt = np.rint(pairs["running"] * share) - np.rint((pairs["running"] - pairs["count"]) * share)
    return pairs["source"].to_numpy(), pairs["station"].to_numpy(), dealt.to_numpy(np.int64)
