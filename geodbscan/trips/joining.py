"""Join small batches of raw rows into larger parts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.sphere import join_points
from geodbscan.trips.parsing import RawRows
from geodbscan.trips.times.raw_times import RawTimes
from geodbscan.trips.traces.trace_columns import Pings


def join_raw(parts: list[RawRows]) -> RawRows:
    """Consecutive parts of one file as one."""
    if len(parts) == 1:
        return parts[0]
    *columns, fare, trip_id = zip(*parts, strict=True)
    place, points, clocks, weight, rejected, wanted, extra, labels, faults, untyped, pings = columns
    clock, joined_pings = _join_clocks(clocks), None
    if pings[0]:
        vehicle, state, steady = zip(*pings, strict=True)
        own_clock = clock if steady[0] is clocks[0] else _join_clocks(steady)
        joined_pings = Pings(_join(vehicle), _join(state), own_clock)
    kept = {name: pd.concat([pd.Series(one[name]) for one in extra]).array for name in extra[0]}
    return RawRows(
        place[0], join_points(*points), clock, _join(weight), _join(rejected), _join(wanted),
        kept, None if labels[0] is None else labels[0].append(list(labels[1:])),
        sum(faults, Counter()), untyped[0], joined_pings, _join(fare), _join(trip_id),
    )  # fmt: skip


def _join(arrays: Sequence[Any]) -> Any:
    """Arrays end to end. Those that only repeat a default value still take no memory."""
    if all(array.strides == (0,) and len(array) for array in arrays):
        return np.broadcast_to(arrays[0][0], sum(map(len, arrays)))
    return np.concatenate(arrays)


def _join_clocks(clocks: Sequence[RawTimes]) -> RawTimes:
    first = _join([clock.month_first for clock in clocks])
    same = all(clock.month_first is clock.day_first for clock in clocks)
    return RawTimes(
        first,
        first if same else _join([clock.day_first for clock in clocks]),
        _join([clock.hour for clock in clocks]),
        sum((clock.evidence for clock in clocks), Counter()),
        _join([clock.dateless_ms for clock in clocks]),
        _join([clock.may_be_pm for clock in clocks]),
    )
