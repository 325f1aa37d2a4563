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
    #: As in zones.geojson.
    table: pd.DataFrame
    shapes: Any
    #: As in spread.parquet: the made-up positions, and their results.
    spread: pd.DataFrame
    #: `trips` by `area` and by `station`: its row from 1, or 0 for unserved trips.
    flows: pd.DataFrame


def named_zones(demand: Demand) -> Polygons | None:
    """The zones that the trips came in, if they did. They name places where no districts do."""
    if isinstance(demand, SpreadDemand) and demand.areas.kind == ZONES:
        return Polygons(demand.areas.shapes, demand.areas.names)
    return None


def measure_areas(demand: SpreadDemand, walk_m: float) -> ByArea:
    """Sum up spread demand whose spots know their stations."""
    areas, spots = demand.areas, demand.spots
    served = is_served(spots.walk_m, walk_m)
    named = (
        {"zone": areas.ids, "name": areas.names} if areas.kind == ZONES else areas.anchors._asdict()
    )
    table = pd.DataFrame(named).assign(
        trips=demand.recorded.trips.astype(np.int64),
        served=tally(demand.area, spots.trips * served, len(areas.ids)),
    )
    table["served_share"] = (table["served"] / table["trips"]).fillna(0)
    columns = {
        name: column
        for name, column in spots.columns().items()
        if name not in ("counted", "trip_weight")
    }
    spread = pd.DataFrame({"area": demand.area, **columns})[spots.trips > 0]
    keys, trips = sum_by_key(demand.area << 32 | (spots.station + 1) * served, spots.trips)
    flows = pd.DataFrame({"area": keys >> 32, "station": keys & 0xFFFFFFFF, "trips": trips})
    return ByArea(table, areas.shapes, spread.reset_index(drop=True), flows[trips > 0])


def to_stations(flows: pd.DataFrame, area: Ints, trips: Ints) -> tuple[Ints, Ints, Ints]:
    """Share out counts among the stations that serve their areas, which must be in order.

    Returns for each share the count that it came from, its station, and its trips. They are whole
    numbers, rounded so that each station gets exactly its own total.
    """
    counts = pd.DataFrame({"area": area, "count": np.arange(len(area)), "own": trips})
    by_area = counts.groupby("area")["own"]
    pairs = counts.assign(after=by_area.cumsum(), total=by_area.transform("sum")).merge(flows)
    share = pairs["trips"] / pairs["total"]
    dealt = np.rint(pairs["after"] * share) - np.rint((pairs["after"] - pairs["own"]) * share)
    return pairs["count"].to_numpy(), pairs["station"].to_numpy(), dealt.to_numpy(np.int64)
