"""What summary.json holds. Inside the package it is typed, and to users it is a plain dict.

A field may be added freely. In a plan that was saved without it, it is None.
"""

from typing import Any, NotRequired, TypedDict

from geodbscan.evaluation.bays.assumptions import Assumptions
from geodbscan.evaluation.bays.sizing import BaysUnderGuess
from geodbscan.evaluation.by_period import PeriodFigures
from geodbscan.evaluation.closures import Today
from geodbscan.evaluation.evaluate import Stands
from geodbscan.evaluation.recorded.stand_use import StandUse
from geodbscan.evaluation.recorded.waits import Dwell, Queue
from geodbscan.evaluation.required_places import PlaceServed
from geodbscan.evaluation.review.verdicts import Review
from geodbscan.evaluation.scoring import Figures
from geodbscan.evaluation.unserved import Unserved
from geodbscan.notices import WordedNotice
from geodbscan.trips.counts import InputRecord

#: The version of the layout of summary.json and the files that it lists.
FORMAT = 2
OSM_CREDIT = (
    "Street data © OpenStreetMap contributors, under the ODbL (openstreetmap.org/copyright)."
)


class Period(TypedDict):
    """The first and last dates of the trips, as 2016-01-31."""

    first: str
    last: str


class Rival(Figures):
    """The figures of other stations, on the same trips."""

    stations: int


class Phase(Rival):
    """The figures once a phase is built. `stations` counts the new ones so far."""

    phase: int
    #: The figures of as many stations that were sited with no other phase in view.
    alone: Figures | None


class Closures(TypedDict):
    """What the plan takes from today's stands."""

    #: How many close, and how many more are moved by hand.
    stations: int
    moved: NotRequired[int]
    #: The trips of both kinds that are left with no station.
    trips_lost: int
    #: The figures of today's stands.
    before: Rival


class Lineage(TypedDict):
    """What a plan hands down to the plans that are made by editing it."""

    #: Shared by plans whose station numbers mean the same. None if they came in a user's table.
    id: str | None
    #: The highest number given out so far, to a station that may since have been dropped.
    last_station: int
    #: The fingerprint of the trips that stations were last chosen from, and their number then.
    fitted_trips: str | None
    fitted_stations: int
    #: How much better those stations do on those trips than they will on others.
    optimism: Figures
    #: "access" or "served": what the stations' order of building was chosen for.
    goal: NotRequired[str]


class Estimated(TypedDict):
    """How positions were made up for trips that are known only by area."""

    #: What the rows have: "zones", zones' "centres", or "rounded" positions.
    positions: str
    areas: int
    #: "even", along the "streets", or "like" other trips.
    spread: str


class Record(TypedDict):
    """What every command says about the trips and their hotspots. Keys that do not apply are None.

    `rows_*` and `rejected` count rows. All else counts trips, by weight.
    """

    format: int
    version: str
    rows_read: int
    rows_kept: int
    rejected: dict[str, int]
    trips: int
    inputs: list[InputRecord]
    #: The town where most trips are, such as "Paris, France".
    near: str | None
    estimated: Estimated | None
    period: Period | None
    time_basis: str
    method: str | None
    eps_m: float | None
    min_samples: int | None
    reason: str | None
    hotspots: int | None
    outliers: int | None
    routines: int | None
    routine_trips: int | None
    #: Whether most of the trips are at one such door, so that no page may show their dates.
    one_door: bool | None
    #: One-off events, and their trips above the usual level. None if nothing is known to be usual.
    events: int | None
    event_trips: int | None
    walk_m: float
    reading: dict[str, Any] | None
    settings: dict[str, Any]
    #: Each warning as text, and the same as data.
    warnings: list[str]
    warning_details: list[WordedNotice]


class PlanSummary(Record):
    """summary.json. docs/output.md says what each key means."""

    stations: int
    distance: str
    expected_share: float | None
    expected_share_range: list[float] | None
    expected_access: float | None
    expected_access_range: list[float] | None
    #: "days" if the ranges allow for how days and weeks differ, and "chance" if only for that.
    expected_range_for: str | None
    served: int
    served_share: float
    access: float
    goal: str | None
    upper_bound: float | None
    largest_hotspots: Rival | None
    today: Today | None
    existing: Stands | None
    review: Review | None
    straight_line: Figures | None
    baseline: Figures
    hotspots_without_station: dict[str, int]
    #: Where hotspots had to earn their stations: whether the cap, and not the data, ended the list.
    capped: bool | None
    stations_not_opened: int | None
    candidates_left_out: int | None
    off_street: int | None
    no_path: int | None
    holdout_from: str | None
    holdout_trips: int | None
    holdout_stations: int | None
    holdout_share: float | None
    holdout_access: float | None
    days: int
    #: What the file's trips were multiplied by in `trips_per_day`, to give the whole city's.
    scaled_by: float | None
    bays: int | None
    bays_needed: int | None
    bays_needed_if: list[BaysUnderGuess] | None
    assumptions: Assumptions | None
    #: What the trips recorded: with --from-stand, and then in GPS traces.
    departures: StandUse | None
    dwell: Dwell | None
    queues: list[Queue] | None
    over_capacity: float | None
    unserved: list[Unserved]
    #: What a page must say about the sources of its data.
    credits: list[str]
    periods: dict[str, PeriodFigures] | None
    phases: list[Phase] | None
    closed: Closures | None
    #: Each place that must have a station, with the one that it has.
    must_serve: list[PlaceServed] | None
    #: By the keyword of each constraint, the figures of the plan that is sited without it.
    without: dict[str, Figures] | None
    lineage: Lineage
    #: A sample of the trips that the lineage's optimism is for. See `validation.overlap`.
    chosen_from: str | None


class Side(Figures):
    """One of two plans' figures, on the trips and by the walk that they are compared on."""

    stations: int
    served: int


class Rescoring(Figures):
    """Why the first of two plans was scored again, and what its own summary says."""

    #: Any of "trips", "walk" and "streets".
    differs_in: list[str]
    trips: int
    #: None if its trips have no dates, or if those may not be shown.
    period: Period | None
    walk_m: float
    distance: str


class PlanNames(TypedDict):
    """What two plans are called: each its folder's last name, or None if it came from no folder."""

    before: str | None
    after: str | None


class DistrictChange(TypedDict):
    """The trips in a district that gain a station, and those that lose one."""

    district: str
    trips_gained: int
    trips_lost: int


class DiffSummary(TypedDict):
    """What diff.json holds. The rows, the trips and the walk are the second plan's."""

    format: int
    version: str
    trips_gained: int
    trips_lost: int
    names: PlanNames
    #: The few districts with the largest net gain, and net loss. None if there are no districts.
    districts_gaining: list[DistrictChange] | None
    districts_losing: list[DistrictChange] | None
    before: Side
    after: Side
    #: How many stations are kept, moved, added and removed.
    changes: dict[str, int]
    #: "number" or "position".
    matched_by: str
    scored_again: bool
    before_as_planned: Rescoring | None
    trips: int
    walk_m: float
    distance: str
    rows_read: int
    rows_kept: int
    rejected: dict[str, int]
    inputs: list[InputRecord]
    near: str | None
    estimated: Estimated | None
    period: Period | None
    one_door: bool | None
    time_basis: str
    credits: list[str]
    warnings: list[str]
    warning_details: list[WordedNotice]


class HotspotSummary(Record):
    """hotspots.json. A key is None where the trips' times cannot tell."""

    #: Where parameters were searched for: how many hotspots are no denser than chance could make.
    by_chance: int | None
    #: How many hotspots exist in only one part of the week, and how many venues there are.
    part_time: int | None
    venues: int | None
    #: The weeks that the trips cover.
    weeks: int
    #: How many hotspots have each pattern, and each trend.
    patterns: dict[str, int] | None
    trends: dict[str, int] | None
    credits: list[str]


class TuningSummary(Record):
    """tune.json. `k` and `knee_m` are of the k-distance curve, and the last two are the figures
    of the chosen parameters and of the knee's."""

    k: int
    knee_m: float | None
    sample_share: float
    chosen: Rival
    knee: Rival | None
