"""Each station's pickups, drop-offs and fares: those within the plan's walk of it."""

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, Times
from geodbscan._core.sphere import Points
from geodbscan.fleet.rides import Rides
from geodbscan.trips.times.durations import SECOND_US
from geodbscan.walking.model import Walking, is_served

FLOW_TYPES = {"pickups": "Int64", "dropoffs": "Int64", "fares": "float64"}


def flows_by_hour(rides: Rides, stations: pd.DataFrame, walking: Walking) -> pd.DataFrame:
    """Count the rides that begin and that end at each station, by the hour in which they do.

    Returns
    -------
    DataFrame
        `station`, `weekday` and `hour`, the last two of which may be null, then `pickups`,
        `dropoffs`, and the pickups' `fares`. It has only the hours with a pickup or a drop-off.
        A column is null throughout if no ride has what it needs.
    """
    find = walking.finder(Points.of(stations))

    def at_stations(points: Points, time: Times, hour: Ints, **sums: object) -> pd.DataFrame:
        nearest = find(points)
        table = pd.DataFrame(
            {
                "station": stations["station"].to_numpy()[nearest.station],
                "weekday": pd.array(pd.DatetimeIndex(time).day_of_week, "Int64"),
                "hour": pd.Series(hour).where(lambda hours: hours >= 0).astype("Int64"),
                **sums,
            }
        )
        return table[is_served(nearest.walk_m, walking.walk_m)]

    # Fares are summed in whole cents, which add up to the same in any order of rows.
    cents = np.rint(100 * np.nan_to_num(rides.fare)) * rides.trips
    pickups = at_stations(rides.pickups, rides.time, rides.hour, pickups=rides.trips, fares=cents)
    ended = rides.take(rides.has_dropoff)
    end = ended.time + (np.nan_to_num(ended.duration_s) * SECOND_US).astype("timedelta64[us]")
    end_hour = np.where(ended.is_timed, pd.DatetimeIndex(end).hour, ended.hour)
    dropoffs = at_stations(ended.dropoffs, end, end_hour, dropoffs=ended.trips)
    both = pd.concat([pickups, dropoffs])
    sums = both.groupby(["station", "weekday", "hour"], dropna=False, as_index=False).sum()
    flows = sums[["station", "weekday", "hour", "pickups"]].assign(
        dropoffs=sums["dropoffs"] if rides.has_dropoff.any() else np.nan,
        fares=sums["fares"] / 100 if np.isfinite(rides.fare).any() else np.nan,
    )
    return flows.astype(FLOW_TYPES)


def station_totals(stations: pd.DataFrame, flows: pd.DataFrame, sheet: Ints) -> pd.DataFrame:
    """The table of fleet-stations.csv: each station's summed flows, and its most cars."""
    sums = flows.groupby("station")[list(FLOW_TYPES)].sum().round(2)
    sums = sums.reindex(stations["station"], fill_value=0)
    unknown = [name for name in sums if len(flows) and flows[name].isna().all()]
    known = sums.drop(columns=unknown).reindex(columns=list(FLOW_TYPES)).astype(FLOW_TYPES)
    table = stations[["station", "name", "lat", "lon"]].join(known, on="station")
    return table.assign(most_cars=sheet.max(axis=0))
