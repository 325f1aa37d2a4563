"""The stages of `fleet`, in order: read, learn the sheet, replay, and report."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import Points
from geodbscan._core.workers import Workers
from geodbscan.errors import InputError
from geodbscan.fleet import fleet_size
from geodbscan.fleet.expected_calls import (
    ExpectedCalls,
    calls_of_rides,
    calls_of_zones,
    expect_calls,
)
from geodbscan.fleet.pace import ASSUMED_KMH, KMH_PER_M_S, Pace, learnt_speeds_m_s, mean_ride_s
from geodbscan.fleet.replay import BY_SHEET, RULES, Replay, Replayer
from geodbscan.fleet.sheet import cars_sheet, room_by_hour, sheet_table
from geodbscan.fleet.station_flows import FLOW_TYPES, flows_by_hour, station_totals
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import FILES, READ, Settings
from geodbscan.plans.fleet_results import FleetData
from geodbscan.study.fleet.reading import ReadRides, Split, plans_rides, read_rides, split_rides
from geodbscan.study.fleet.summary import Replays, replay_tables, summarise
from geodbscan.study.planning import HeldPlan, walks_of
from geodbscan.study.source import TripSource, trip_source
from geodbscan.walking.straight import StraightLine

#: Trips that are mostly this far from every station are of another city.
_OTHER_CITY_M = 200_000


class _Learnt(NamedTuple):
    """What the sheet of any fleet is made from."""

    pace: Pace
    calls: ExpectedCalls
    room: Floats

    def sheet(self, cars: int | None) -> Ints:
        return cars_sheet(self.calls, self.room, self.pace.ride_s, cars)


def trips_to_replay(plan: HeldPlan, settings: Settings) -> TripSource | None:
    """The trips that the settings give to replay, if any. Their times are in the plan's zone."""
    if settings.has(FILES):
        return trip_source(settings.over(plan.settings.only(["timezone", "zones", "zone_id"])))
    for name in filter(settings.changes, READ):
        raise InputError(
            f"{OPTIONS[name].flag} is for the trips to replay, and none were given. The plan's own "
            "are read as they were for the plan."
        )
    return None


def make_fleet(
    plan: HeldPlan, settings: Settings, to_replay: TripSource | None, workers: Workers
) -> FleetData:
    """Find how many cars to keep at a plan's stations, and replay some trips with them.

    Parameters
    ----------
    plan
        Its stations, and the trips to learn from.
    settings
        The `FleetOptions`.
    to_replay
        From `trips_to_replay`.

    Returns
    -------
    FleetData

    Raises
    ------
    InputError
        If the plan has no stations or no times of day, or the trips are of another city.
    """
    stations = plan.data.tables.stations
    if stations.empty:
        raise InputError("The plan has no stations to keep cars at. Plan some with --stations.")
    if not plan.data.counts.trips_with_hour:
        raise InputError(
            "The plan's trips have no times of day, so they cannot show how many cars each hour "
            "needs. Make the plan from a file that has them, or name their column with --time."
        )
    # Read.
    own = plans_rides(plan, settings, workers)
    given = read_rides(to_replay, settings, workers) if to_replay else None
    if given:
        _refuse_other_city(given, Points.of(stations))
    split = split_rides(own, given)
    # Learn.
    learnt = _learn(plan, own, split, settings["speed_kmh"])
    # Replay, and count each station's pickups and drop-offs meanwhile.
    cars, replays, counted_flows = settings["cars"], None, cache(partial(_flows, plan, own))
    with workers.meanwhile(counted_flows):
        if split.replayed:
            replayer = Replayer(split.replayed, Points.of(stations), learnt.calls, learnt.pace)
            replays = _replay(replayer, learnt, cars, workers)
            cars = replays.cars
    # Report.
    sheet, flows = learnt.sheet(cars), counted_flows()
    return FleetData(
        summarise(plan, own, given, split, learnt.pace, sheet, cars, replays),
        plan.data,
        sheet_table(sheet, learnt.calls, stations),
        station_totals(stations, flows, sheet),
        flows,
        replay_tables(given or own, split, replays) if replays else None,
    )


def _refuse_other_city(given: ReadRides, stations: Points) -> None:
    pickups = given.rides.pickups
    some = pickups.take(slice(None, None, pickups.size // 1000 + 1))
    apart_m = np.median(StraightLine(1.0).finder(stations)(some).walk_m)
    if apart_m > _OTHER_CITY_M:
        raise InputError(
            f"The trips to replay lie {apart_m / 1000:,.0f} km from the plan's stations. Give "
            "trips of the same city."
        )


def _learn(plan: HeldPlan, own: ReadRides, split: Split, speed_kmh: float | None) -> _Learnt:
    stations, pace = plan.data.tables.stations, _pace(split, speed_kmh)
    if own.trips.zones:
        numbers = stations["station"].to_numpy()
        seen = calls_of_zones(plan.data.tables.station_hours, numbers, split.learnt_hours)
    else:
        seen = calls_of_rides(split.learnt, split.learnt_hours, Points.of(stations), pace)
    return _Learnt(pace, expect_calls(seen), room_by_hour(stations))


def _pace(split: Split, speed_kmh: float | None) -> Pace:
    """Only where the rides to learn from have no speeds do those to replay give theirs."""
    pace = partial(Pace, measured_ride_s=mean_ride_s(split.learnt))
    if speed_kmh:
        return pace(np.full(24, speed_kmh / KMH_PER_M_S), "given")
    for source, rides in (("learnt", split.learnt), ("replayed", split.replayed)):
        speeds_m_s = learnt_speeds_m_s(rides) if rides else None
        if speeds_m_s is not None:
            return pace(speeds_m_s, source)
    return pace(np.full(24, ASSUMED_KMH / KMH_PER_M_S), "assumed")


def _replay(replayer: Replayer, learnt: _Learnt, cars: int | None, workers: Workers) -> Replays:
    """Replay one fleet under each rule, and some other fleets under ours."""

    def run(fleet: tuple[int, str]) -> Replay:
        size, rule = fleet
        return replayer.run(size, learnt.sheet(size), rule)

    trials = None
    if cars is None:
        trials = fleet_size.FleetTrials(
            lambda size: run((size, BY_SHEET)).figures, workers.doing("Finding the smallest fleet")
        )
        cars = trials.smallest(replayer.busiest, stations=learnt.room.shape[1])
    fleets = [(cars, rule) for rule in RULES]
    fleets += [(size, BY_SHEET) for size in fleet_size.curve_sizes(cars)]
    done = workers.doing("Replaying").map(run, fleets)
    curve = [one.figures for one in (done[0], *done[len(RULES) :])]
    return Replays(
        cars,
        replayer.ride,
        dict(zip(RULES, done, strict=False)),
        sorted(curve, key=lambda figures: figures["cars"]),
        trials.tried if trials else None,
    )


def _flows(plan: HeldPlan, own: ReadRides) -> pd.DataFrame:
    """Trips that are known only by area have no walk, so the plan's own estimate stands."""
    tables = plan.data.tables
    if plan.data.summary["estimated"]:
        pickups = tables.station_hours.rename(columns={"trips": "pickups"})
        return pickups.assign(dropoffs=pd.NA, fares=np.nan).astype(FLOW_TYPES)
    return flows_by_hour(own.rides, tables.stations, walks_of(plan).walking)
