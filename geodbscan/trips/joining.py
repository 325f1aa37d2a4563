"""Join small batches of raw rows into larger parts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points, join_points
from geodbscan.trips.parsing import RawRows
from geodbscan.trips.rides.raw_rides import RawRides
from geodbscan.trips.times.raw_times import RawTimes
from geodbscan.trips.traces.trace_columns import Pings


def join_raw(parts: list[RawRows]) -> RawRows:
    """One or more consecutive parts of one table as one part, with the id of the first."""
    first = parts[0]
    if len(parts) == 1:
        return first
    times = _join_times([part.times for part in parts])
    pings = None
    if first.pings:
        vehicle, state, ping_times = zip(*(part.pings for part in parts), strict=True)
        joined_times = times if first.pings.times is first.times else _join_times(ping_times)
        pings = Pings(_join(vehicle), _join(state), joined_times)
    labels = first.labels
    if labels is not None:
        labels = labels.append([part.labels for part in parts[1:]])
    arrays = ("weight", "rejected", "wanted", "fare", "trip_id")
    return first._replace(
        points=join_points(*(part.points for part in parts)),
        times=times,
        extra={name: _join_column(parts, name) for name in first.extra},
        labels=labels,
        evidence=sum((part.evidence for part in parts), Counter()),
        pings=pings,
        ride=_join_rides([part.ride for part in parts if part.ride]) if first.ride else None,
        **{name: _join([getattr(part, name) for part in parts]) for name in arrays},
    )


def _join(arrays: Sequence[Any]) -> Any:
    """Arrays end to end. Those that only repeat a default value still take no memory."""
    if all(array.strides == (0,) and len(array) for array in arrays):
        return np.broadcast_to(arrays[0][0], sum(map(len, arrays)))
    return np.concatenate(arrays)


def _join_column(parts: list[RawRows], name: str) -> Any:
    return pd.concat([pd.Series(part.extra[name]) for part in parts]).array


def _join_rides(parts: Sequence[RawRides]) -> RawRides:
    dropoffs, starts, ends, *numbers, evidence = zip(*parts, strict=True)
    duration_s, bare_duration, fare_by_point, fare_by_comma = map(_join, numbers)
    return RawRides(
        Points(*map(_join, zip(*dropoffs, strict=True))),
        _join_times(starts),
        _join_times(ends),
        duration_s,
        bare_duration,
        fare_by_point,
        fare_by_comma,
        sum(evidence, Counter()),
    )


def _join_times(parts: Sequence[RawTimes]) -> RawTimes:
    month_first = _join([part.month_first for part in parts])
    are_same = all(part.month_first is part.day_first for part in parts)
    return RawTimes(
        month_first,
        month_first if are_same else _join([part.day_first for part in parts]),
        _join([part.hour for part in parts]),
        sum((part.evidence for part in parts), Counter()),
        _join([part.dateless_ms for part in parts]),
        _join([part.may_be_pm for part in parts]),
    )
