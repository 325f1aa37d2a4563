"""Say where and when events and venues surge, from the rows that they take up."""

from functools import partial
from typing import Any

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
_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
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
        A trip with a date and no hour counts as lasting all of that day.
    """
    described = []
    for _, trips in _by_surge(rows, events):
        day_extra = trips.groupby("day")["extra"].transform("sum")
        main = trips[day_extra >= _MAIN_DAY_SHARE * day_extra.max()]
        start, end = _middle_span(main["start"], main["end"], main["extra"], _TAIL_SHARE)
        during = trips[trips["start"].between(start, end, inclusive="left")]
        described.append({**_place_and_trips(during), "start": start, "end": end})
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
        day = trips["day"]
        start, end = _middle_span(
            trips["start"] - day, trips["end"] - day, trips["extra"], _USUAL_TAIL_SHARE
        )
        hours = f"{start // _HOUR % 24:02}:00-{end // _HOUR % 24:02}:00"
        if end - start > _MOST_USUAL_HOURS * _HOUR:
            hours = ""
        days = {"days": day.nunique(), "first": day.min(), "last": day.max(), "hours": hours}
        described.append({**_place_and_trips(trips), **days})
    return _ranked(described, VENUE_TYPES)


def _sums(surges: Surges, rows: Rows) -> pd.DataFrame:
    """One part's trips by key, hour and small cell. They are whole, so parts add up exactly."""
    found, key = surges.find(rows)
    groups = {
        "key": key,
        "start": rows.time[found].astype("datetime64[h]").astype(_TIME),
        "has_hour": rows.hour[found] >= 0,
        "cell": cell_ids(rows.points.take(found), _CELL_M),
    }
    table = pd.DataFrame({**groups, "trips": rows.weight[found].astype(np.int64)})
    return table.groupby(list(groups)).sum()


def _by_surge(rows: Parts[Rows], surges: Surges | None) -> list[tuple[int, pd.DataFrame]]:
    """For each surge, its `trips` and the `extra` ones among them, by small `cell` and by hour.

    Each hour has its `start`, its `end` and the `day` that it belongs to.
    """
    if surges is None or not surges.size:
        return []
    parts = pd.concat(rows.each(partial(_sums, surges), STEP))
    table = parts.groupby(parts.index.names).sum().reset_index()
    start, has_hour = table["start"], table["has_hour"]
    table["end"] = (start + _HOUR).where(has_hour, start + _DAY)
    table["day"] = (start - _DAY_STARTS).where(has_hour, start).dt.normalize()
    key: Ints = table["key"].to_numpy()
    table["extra"] = table["trips"] * (1 - surges.usual_share[key]).clip(0)
    return [pair for pair in table.groupby(surges.surge[key]) if pair[1]["extra"].any()]


def _middle_span(
    starts: pd.Series, ends: pd.Series, weights: pd.Series, tail_share: float
) -> tuple[Any, Any]:
    """The start and the end of some hours, once a share of the weight is cut from each end."""
    order = np.argsort(starts.to_numpy(), kind="stable")
    shares = weights.iloc[order].cumsum() / weights.sum()
    first, last = order[np.searchsorted(shares, [tail_share, 1 - tail_share])]
    return starts.iloc[first], ends.iloc[last]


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
