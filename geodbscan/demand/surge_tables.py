"""Say where and when events and venues surge, from the rows that they take up."""

from functools import partial

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints, weighted_quantile
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import cell_centres, cell_ids, unwrap_lon
from geodbscan.demand.surges import STEP, Surges
from geodbscan.trips.rows import Rows

#: Positions are summed in cells this wide, which is as fine as a page shows them.
_CELL_M = 10.0
#: An event's days have this share of its busiest day's extra trips. Days of setting up have fewer.
_MAIN_DAY_SHARE = 0.25
#: Its hours are those that are left when this share of its extra trips is cut from each end.
_TAIL_SHARE = 0.03
#: A venue's usual hours leave out more, since they are those of many nights.
_USUAL_TAIL_SHARE = 0.1
#: Hours that span more than this are no usual ones.
_MOST_USUAL_HOURS = 12
#: A night belongs to the day before until this hour.
_DAY_STARTS = pd.Timedelta(hours=4)
_HOUR = pd.Timedelta(hours=1)
_PLACE_TYPES = {"lat": "float64", "lon": "float64"}
_TRIP_TYPES = {"trips": "int64", "usual_trips": "int64"}
_TIME = "datetime64[s]"
EVENT_TYPES = _PLACE_TYPES | {"start": _TIME, "end": _TIME} | _TRIP_TYPES
VENUE_TYPES = _PLACE_TYPES | {"days": "int64", "first": _TIME, "last": _TIME, "hours": "str"}
VENUE_TYPES |= _TRIP_TYPES


def event_table(rows: Parts[Rows], events: Surges | None) -> pd.DataFrame:
    """Describe events.

    Returns
    -------
    DataFrame
        A row for each, with the most extra trips first: `lat` and `lon`, the `start` of its first
        hour and the `end` of its last, its `trips` between those, and the `usual_trips` there then.
    """
    described = []
    for _, trips in _by_surge(rows, events):
        day_extra = trips.groupby(_day_of(trips))["extra"].transform("sum")
        main = trips[day_extra >= _MAIN_DAY_SHARE * day_extra.max()]
        first, last = _middle_span(main["hour"], main["extra"], _TAIL_SHARE)
        during = trips[trips["hour"].between(first, last)]
        described.append({**_place_and_trips(during), "start": first, "end": last + _HOUR})
    return _ranked(described, EVENT_TYPES)


def venue_table(rows: Parts[Rows], venues: Surges | None) -> pd.DataFrame:
    """Describe venues.

    Returns
    -------
    DataFrame
        A row for each, with the most extra trips first: `lat` and `lon`, the `days` on which it
        surged, the `first` and the `last` of those, any usual `hours` such as "21:00-00:00", and
        its `trips` and `usual_trips` in all those surges.
    """
    described = []
    for _, trips in _by_surge(rows, venues):
        day = _day_of(trips)
        first, last = _middle_span(trips["hour"] - day, trips["extra"], _USUAL_TAIL_SHARE)
        hours = f"{first // _HOUR % 24:02}:00-{(last // _HOUR + 1) % 24:02}:00"
        if last - first >= _MOST_USUAL_HOURS * _HOUR:
            hours = ""
        days = {"days": day.nunique(), "first": day.min(), "last": day.max(), "hours": hours}
        described.append({**_place_and_trips(trips), **days})
    return _ranked(described, VENUE_TYPES)


def _day_of(trips: pd.DataFrame) -> pd.Series:
    return (trips["hour"] - _DAY_STARTS).dt.normalize()


def _sums(surges: Surges, rows: Rows) -> pd.DataFrame:
    """One part's trips by key, hour and small cell. They are whole, so parts add up exactly."""
    found, key = surges.find(rows)
    hour = rows.time[found].astype("datetime64[h]").astype(_TIME)
    cell = cell_ids(rows.points.take(found), _CELL_M)
    table = pd.DataFrame({"key": key, "hour": hour, "cell": cell, "trips": rows.weight[found]})
    return table.astype({"trips": "int64"}).groupby(["key", "hour", "cell"]).sum()


def _by_surge(rows: Parts[Rows], surges: Surges | None) -> list[tuple[int, pd.DataFrame]]:
    """For each surge, its `trips` and the `extra` ones among them, by `hour` and small `cell`."""
    if surges is None or not surges.size:
        return []
    parts = pd.concat(rows.each(partial(_sums, surges), STEP))
    table = parts.groupby(parts.index.names).sum().reset_index()
    key: Ints = table["key"].to_numpy()
    table["extra"] = table["trips"] * (1 - surges.usual_share[key]).clip(0)
    return [pair for pair in table.groupby(surges.surge[key]) if pair[1]["extra"].any()]


def _middle_span(times: pd.Series, weights: pd.Series, tail_share: float) -> pd.Series:
    """The first and the last of some times, once a share of the weight is cut from each end."""
    order = np.argsort(times.to_numpy(), kind="stable")
    shares = weights.iloc[order].cumsum() / weights.sum()
    return times.iloc[order[np.searchsorted(shares, [tail_share, 1 - tail_share])]]


def _place_and_trips(trips: pd.DataFrame) -> dict[str, float]:
    """The median position of the extra trips, and the sums of all and of the usual ones."""
    lat, lon = cell_centres(trips["cell"].to_numpy(), _CELL_M)
    extra, total = trips["extra"].to_numpy(), trips["trips"].sum()
    middle_lon = weighted_quantile(unwrap_lon(lon, lon[0]), extra, 0.5)
    return {
        "lat": round(weighted_quantile(lat, extra, 0.5), 5),
        "lon": round(float(unwrap_lon(middle_lon, 0)), 5),
        "trips": total,
        "usual_trips": round(total - extra.sum()),
    }


def _ranked(described: list[dict[str, object]], types: dict[str, str]) -> pd.DataFrame:
    table = pd.DataFrame(described, columns=list(types)).astype(types)
    order = np.lexsort((table["lon"], table["lat"], table["usual_trips"] - table["trips"]))
    return table.iloc[order].reset_index(drop=True)
