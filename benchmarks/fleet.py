"""The fleet: its waits, and the time of a replay beside a plan's and other simulators'."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

import geodbscan
from benchmarks.common import DATA, check, python, show, timed
from geodbscan._core.sphere import Plane, Points, distance_m
from geodbscan.fleet.expected_calls import calls_of_rides, expect_calls
from geodbscan.fleet.pace import Pace, learnt_speeds_m_s, mean_ride_s
from geodbscan.fleet.replay import Replayer
from geodbscan.fleet.rides import Rides
from geodbscan.fleet.sheet import cars_sheet, room_by_hour
from geodbscan.options.settings import Settings
from geodbscan.study.fleet.reading import plans_rides
from tests.fleet import simpy_model
from tests.fleet.rides import assert_possible, green_cabs

RIDES = DATA / "nyc-2015-12-01-rides.parquet"
_SPEED_M_S = 12 / 3.6


def fleet() -> None:
    """Every other green-cab ride with 700 cars, and the whole day with 13,000."""
    learnt, replayed = green_cabs(RIDES)
    found = geodbscan.plan(learnt, stations=50).fleet(replayed, cars=700, speed_kmh=12)
    assert_possible(replayed, found)
    for rule, figures in found.summary["rules"].items():
        is_ours = rule == "sheet"
        detail = f"{figures['lost_share']:.1%} lost, {figures['mean_wait_s']:.0f} s"
        show(f"{rule}: within 5 minutes", figures["within_5_min"], detail, least=0.75 * is_ours)
        show(f"{rule}: empty", figures["empty_share"], most=0.4 if is_ours else np.inf)

    with tempfile.TemporaryDirectory() as folder:
        plan, out = Path(folder, "plan"), Path(folder, "fleet")
        plan_s = timed(lambda: python("-m", "geodbscan", "plan", RIDES, "--out", plan))[0]
        command = "-m", "geodbscan", "fleet", plan, "--out", out
        fleet_s = timed(lambda: python(*command, "--cars", 13_000))[0]
        search_s = timed(lambda: python(*command), repeats=1)[0]
        _, replayer, sheet = _prepared(geodbscan.open_plan(plan), 13_000, None)
        replay_s = timed(lambda: replayer.run(13_000, sheet))[0]
    show(
        "one replay of the day, over its plan",
        replay_s / plan_s,
        f"{replay_s:.2f} s, {plan_s:.1f} s",
        most=1,
    )
    show(
        "the command's seven replays and page, over the plan", fleet_s / plan_s, f"{fleet_s:.1f} s"
    )
    show("finding the smallest fleet, over the plan", search_s / plan_s, f"{search_s:.1f} s")


def simulators() -> None:
    """One replay of the green-cab rides with 700 cars, beside SimPy and, if installed, ridepy."""
    plan = geodbscan.plan(green_cabs(RIDES)[1], stations=50)
    rides, replayer, sheet = _prepared(plan, 700, np.full(24, _SPEED_M_S))
    ours_s, ours = timed(lambda: replayer.run(700, sheet))
    rides = rides.take(replayer.ride)
    times_s = (rides.time - np.datetime64("2015-11-30")) / np.timedelta64(1, "s")
    stations = Points.of(plan.stations)
    starts = replayer.first_stations(700)

    ends = (simpy_model.places(*one).tolist() for one in (rides.pickups, rides.dropoffs, stations))
    pickups, dropoffs, places = ends
    # The few rides that are too fast to be true have no duration.
    at_speed_s = distance_m(rides.pickups, rides.dropoffs) / _SPEED_M_S
    ride_s = np.where(np.isnan(rides.duration_s), at_speed_s, rides.duration_s)
    calls = list(zip(times_s.tolist(), pickups, ride_s.tolist(), dropoffs, strict=True))
    speeds = [_SPEED_M_S] * 24
    simpy_s, model = timed(
        lambda: simpy_model.Model(calls, places, starts, sheet, speeds, "sheet"), 1
    )
    good_share = np.mean(np.array(model.wait_s) <= 300)
    check("SimPy's share within 5 minutes", abs(good_share - ours.figures["within_5_min"]) < 0.005)
    show("times as fast as SimPy", simpy_s / ours_s, f"{ours_s:.3f} s, {simpy_s:.1f} s", least=2)
    if find_spec("ridepy"):
        ridepy_s = timed(lambda: _ridepy(rides, times_s, stations.take(starts)), 1)[0]
        show("times as fast as ridepy", ridepy_s / ours_s, f"{ridepy_s:.1f} s", least=2)


def _prepared(
    plan: geodbscan.Plan, cars: int, speeds_m_s: np.ndarray | None
) -> tuple[Rides, Replayer, np.ndarray]:
    """A plan's own rides, ready to replay, and the sheet for so many cars."""
    own = plans_rides(plan._held, Settings({}), plan._held.city.workers)
    rides, table = own.rides.take(own.rides.is_timed), pd.DataFrame(plan.stations)
    speeds_m_s = learnt_speeds_m_s(rides) if speeds_m_s is None else speeds_m_s
    pace, stations = Pace(speeds_m_s, "given", mean_ride_s(rides)), Points.of(table)
    calls = expect_calls(calls_of_rides(rides, own.trips.counts.covered.hours, stations, pace))
    sheet = cars_sheet(calls, room_by_hour(table), pace.ride_s, cars)
    return rides, Replayer(rides, stations, calls, pace), sheet


def _ridepy(rides: Rides, times_s: np.ndarray, starts: Points) -> int:
    """ridepy's compiled dispatcher, with one seat a car. It sends no empty cars anywhere."""
    from ridepy.data_structures_cython import TransportationRequest
    from ridepy.fleet_state import SlowSimpleFleetState
    from ridepy.util.dispatchers_cython import BruteForceTotalTravelTimeMinimizingDispatcher
    from ridepy.util.spaces_cython import Euclidean2D
    from ridepy.vehicle_state_cython import VehicleState

    plane, space = Plane(starts.lat[0], starts.lon[0]), Euclidean2D(velocity=_SPEED_M_S)
    cars, pickups, dropoffs = (
        list(map(tuple, plane.to_xy(one).tolist()))
        for one in (starts, rides.pickups, rides.dropoffs)
    )
    state = SlowSimpleFleetState(
        initial_locations=dict(enumerate(cars)),
        vehicle_state_class=VehicleState,
        space=space,
        dispatcher=BruteForceTotalTravelTimeMinimizingDispatcher(space.loc_type),
        seat_capacities=1,
    )
    requests = (
        TransportationRequest(number, time_s, pickup, dropoff, time_s, time_s + 600)
        for number, (time_s, pickup, dropoff) in enumerate(
            zip(times_s, pickups, dropoffs, strict=True)
        )
    )
    return sum(1 for _ in state.simulate(requests))
