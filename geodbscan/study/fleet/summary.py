"""Put together fleet.json, and the tables of a replay."""

from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints
from geodbscan.errors import Notice, notice
from geodbscan.fleet.car_index import NO_CAR
from geodbscan.fleet.fleet_size import TARGET_SHARE
from geodbscan.fleet.pace import KMH_PER_M_S, Pace
from geodbscan.fleet.replay import BY_SHEET, Figures, Replay
from geodbscan.fleet.rides import Rides
from geodbscan.fleet.waits import waits_by, waits_by_square
from geodbscan.notices import full_text, in_words
from geodbscan.plans.fleet_results import (
    LATER_DAYS,
    SAME_TRIPS,
    FleetSummary,
    Replayed,
    ReplayTables,
    SmallestFleet,
)
from geodbscan.plans.summary import FORMAT, Period
from geodbscan.study.fleet.reading import ReadRides, Split
from geodbscan.study.planning import HeldPlan
from geodbscan.trips.loading import trips_table
from geodbscan.trips.times.durations import SECOND_US

#: Times that are all whole multiples of this have been rounded, if there are this many of them.
_ROUNDED_S, _LEAST_ROUNDED_ROWS = 300, 30
#: Past this share of bad drop-offs or fares, the file or its reading may be at fault.
_MOST_BAD_SHARE = 0.02
#: With this many trips to a row, most calls come at the same moment and place as another.
_BUNCHED_TRIPS_PER_ROW = 1.5


class Replays(NamedTuple):
    """The replays of one fleet, and the figures of others.

    Attributes
    ----------
    ride
        Each call's index in the replayed rides.
    tried
        By number of cars, if the smallest fleet was searched for.
    """

    cars: int
    ride: Ints
    by_rule: dict[str, Replay]
    curve: list[Figures]
    tried: dict[int, Figures] | None


def summarise(
    plan: HeldPlan,
    own: ReadRides,
    given: ReadRides | None,
    split: Split,
    pace: Pace,
    sheet: Ints,
    cars: int | None,
    replays: Replays | None,
) -> FleetSummary:
    """The figures of fleet.json, from the plan's trips, any others, and what was made of them."""
    of_plan, ours = plan.data.summary, replays.by_rule[BY_SHEET].figures if replays else None
    of_given = in_words(filter(_matters, given.notices)) if given else []
    notices = [*_notices(plan, split, sheet), *filter(_matters, own.notices)]
    notices += [
        notice("about_trips_to_replay", finding=one["finding"], advice=one["advice"])
        for one in of_given
        if one["kind"] != "bad_fares"  # Only the plan's own fares are used.
    ]
    bases = [one.trips.origin.time_basis for one in (own, given or own)]
    if bases[0] != bases[1] and any(basis.endswith("UTC") for basis in bases):
        notices.insert(0, notice("clocks_may_differ", learnt=bases[0], replayed=bases[1]))
    warnings = in_words(notices)
    return {
        "format": FORMAT,
        "version": version("geodbscan"),
        "cars": cars,
        "stations": len(plan.data.tables.stations),
        "within_5_min": ours["within_5_min"] if ours else None,
        "mean_wait_s": ours["mean_wait_s"] if ours else None,
        "lost_share": ours["lost_share"] if ours else None,
        "empty_share": ours["empty_share"] if ours else None,
        "replayed": _replayed(split.replayed, split.which) if split.replayed else None,
        "not_replayed": None if split.replayed else split.which,
        "learnt_period": _period(split.learnt) if split.learnt.is_timed.any() else None,
        "smallest_fleet": _smallest(replays.tried) if replays and replays.tried else None,
        "rules": {rule: one.figures for rule, one in replays.by_rule.items()} if replays else {},
        "curve": replays.curve if replays else [],
        "speed_kmh": (pace.speeds_m_s * KMH_PER_M_S).round(3).tolist(),
        "speed_from": pace.speeds_from,
        "ride_s": pace.measured_ride_s,
        "most_held": int(sheet.sum(axis=1).max()),
        "without_dropoff": int(own.rides.trips[~own.rides.has_dropoff].sum()),
        "without_fare": int(own.rides.trips[np.isnan(own.rides.fare)].sum()),
        "walk_m": of_plan["walk_m"],
        "distance": of_plan["distance"],
        "rows_read": of_plan["rows_read"],
        "rows_kept": of_plan["rows_kept"],
        "rejected": of_plan["rejected"],
        "trips": of_plan["trips"],
        "inputs": own.trips.origin.inputs,
        "reading": of_plan["reading"],
        "near": of_plan["near"],
        "estimated": of_plan["estimated"],
        "period": of_plan["period"],
        "one_door": of_plan["one_door"],
        "time_basis": of_plan["time_basis"],
        "credits": of_plan["credits"],
        "warnings": list(map(full_text, warnings)),
        "warning_details": warnings,
    }


def _matters(warning: Notice) -> bool:
    """A few bad drop-offs are in every file. They are counted, and need no warning."""
    if warning["kind"] not in ("bad_dropoff_positions", "bad_durations", "bad_fares"):
        return True
    values = warning["values"]
    return bool(sum(values["rows"].values()) > _MOST_BAD_SHARE * values["kept"])


def _period(rides: Rides) -> Period:
    dates = rides.time[rides.is_timed].astype("datetime64[D]")
    return {"first": str(dates.min()), "last": str(dates.max())}


def _replayed(rides: Rides, which: str) -> Replayed:
    return {
        "which": which,
        "calls": int(rides.trips.sum()),
        "period": _period(rides),
        "without_dropoff": int(rides.trips[~rides.has_dropoff].sum()),
        "without_duration": int(rides.trips[np.isnan(rides.duration_s)].sum()),
    }


def _smallest(tried: dict[int, Figures]) -> SmallestFleet:
    best_share = max(one["within_5_min"] for one in tried.values())
    return {
        "target": TARGET_SHARE,
        "is_met": best_share >= TARGET_SHARE,
        "most_cars": max(tried),
        "best_share": best_share,
    }


def _notices(plan: HeldPlan, split: Split, sheet: Ints) -> Iterator[Notice]:
    if not sheet.any():
        yield notice("no_cars_at_stations")
    share = plan.settings["sample_share"]
    if share and share != 1:
        yield notice("fleet_of_a_sample")
    rides = split.replayed
    if rides is None:
        return
    if split.which == SAME_TRIPS:
        yield notice("replayed_as_learnt")
    is_round = rides.time.view(np.int64) % (_ROUNDED_S * SECOND_US) == 0
    is_rounded = is_round.all() and len(is_round) >= _LEAST_ROUNDED_ROWS
    if is_rounded or rides.trips.mean() >= _BUNCHED_TRIPS_PER_ROW:
        yield notice("calls_in_bunches", are_rounded=bool(is_rounded))
    if plan.data.summary["estimated"]:
        yield notice("replayed_between_centres")


def replay_tables(source: ReadRides, split: Split, replays: Replays) -> ReplayTables:
    """The tables of a replay of some of the source's rides."""
    rides, ours = split.replayed, replays.by_rule[BY_SHEET]
    assert rides
    by_hour = {
        rule: waits_by(rides.hour, replays.ride, one.wait_s)
        for rule, one in replays.by_rule.items()
    }
    return ReplayTables(
        _rows(source, split, replays.ride, ours),
        by_hour,
        waits_by_square(rides, replays.ride, ours.wait_s),
    )


def _rows(source: ReadRides, split: Split, ride: Ints, replay: Replay) -> pd.DataFrame:
    """The table of replay.parquet. A row of several trips has the car and the wait of its first."""
    assert split.replayed
    table = source.trips.rows.frame(partial(trips_table, False))[["file", "row"]]
    row, is_fetched = split.replayed.row[ride], replay.car != NO_CAR
    first = np.flatnonzero(np.diff(ride, prepend=-1))
    car, wait_s = np.zeros(len(table), np.int64), np.full(len(table), np.nan)
    car[row[first]], wait_s[row[first]] = replay.car[first] + 1, replay.wait_s[first]

    words = ("not used", "no time", "learnt from", "lost", "fetched")
    outcome = np.zeros(len(table), np.int8)
    outcome[source.rides.row] = words.index("no time")
    if split.which == LATER_DAYS:
        outcome[split.learnt.row] = words.index("learnt from")
    outcome[row[first]] = words.index("lost") + is_fetched[first]
    return table.assign(
        car=pd.arrays.IntegerArray(car, car == 0),
        wait_s=wait_s,
        outcome=pd.array(words, "str").take(outcome),
        calls=np.bincount(row, minlength=len(table)),
        fetched=np.bincount(row[is_fetched], minlength=len(table)),
    )
