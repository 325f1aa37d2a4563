"""What `fleet` finds: data only."""

from dataclasses import dataclass
from typing import Any, TypedDict

import pandas as pd

from geodbscan.fleet.replay import Figures
from geodbscan.notices import WordedNotice
from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import Estimated, Period
from geodbscan.trips.counts import InputRecord

#: Which trips were replayed: those that were given, the plan's later days, or, where the plan has
#: no later days, the very trips that were learnt from.
GIVEN, LATER_DAYS, SAME_TRIPS = "given", "later days", "same trips"


class Replayed(TypedDict):
    """The trips that were replayed."""

    which: str
    calls: int
    period: Period
    #: The calls whose drop-off position, and whose duration, had to be stood in for.
    without_dropoff: int
    without_duration: int


class SmallestFleet(TypedDict):
    """How the number of cars was found, if it was not given."""

    target: float
    #: Whether any fleet met the target, and the most cars and the best share that were tried.
    is_met: bool
    most_cars: int
    best_share: float


class FleetSummary(TypedDict):
    """What fleet.json holds. docs/fleet.md says what each key means.

    The figures of the replay are None if nothing was replayed. From `rows_read` on, the keys are
    about the plan's trips, as in its summary.
    """

    format: int
    version: str
    cars: int | None
    stations: int
    within_5_min: float | None
    mean_wait_s: float | None
    lost_share: float | None
    empty_share: float | None
    replayed: Replayed | None
    #: Why nothing was replayed: "zones", "no dates" or "no drop-offs".
    not_replayed: str | None
    learnt_period: Period | None
    smallest_fleet: SmallestFleet | None
    #: The same fleet under each rule, and other fleets under ours, with the smallest first.
    rules: dict[str, Figures]
    curve: list[Figures]
    #: By hour of the day, and whether that was "given", "learnt", "replayed" or "assumed".
    speed_kmh: list[float]
    speed_from: str
    #: The mean time of a ride, or None if no ride has one.
    ride_s: float | None
    #: The most cars that the sheet asks for in any one hour.
    most_held: int
    #: The plan's trips that have no usable drop-off position, and no usable fare.
    without_dropoff: int
    without_fare: int
    walk_m: float
    distance: str
    rows_read: int
    rows_kept: int
    rejected: dict[str, int]
    trips: int
    inputs: list[InputRecord]
    reading: dict[str, Any] | None
    near: str | None
    estimated: Estimated | None
    period: Period | None
    one_door: bool | None
    time_basis: str
    credits: list[str]
    warnings: list[str]
    warning_details: list[WordedNotice]


@dataclass(frozen=True)
class ReplayTables:
    """What a replay adds to a fleet's tables.

    Attributes
    ----------
    rows
        As in replay.parquet.
    by_hour
        For each rule, its `waits_by` hour of the day.
    by_square
        Our rule's `waits_by_square`.
    """

    rows: pd.DataFrame
    by_hour: dict[str, pd.DataFrame]
    by_square: pd.DataFrame


@dataclass(frozen=True)
class FleetData:
    """A fleet: all that is needed to show it and save it.

    Attributes
    ----------
    plan
        Whose stations it uses.
    cars, stations, station_hours
        As in cars.csv, fleet-stations.csv and fleet-hours.csv.
    """

    summary: FleetSummary
    plan: PlanData
    cars: pd.DataFrame
    stations: pd.DataFrame
    station_hours: pd.DataFrame
    replay: ReplayTables | None
