"""What the user asks of the stations."""

from dataclasses import dataclass
from typing import NamedTuple

from geodbscan.evaluation.stations import NO_STATIONS, Stations
from geodbscan.inputs.places import Places
from geodbscan.siting.rules import Rules


class Centroids(NamedTuple):
    """One station for each hotspot."""

    at_pickup: bool = False
    min_served: int = 0


class Budget(NamedTuple):
    """A number of new stations, or as few as serve a share of the trips."""

    stations: int | None
    cover: float | None = None
    goal: str = "access"
    candidates: Places | None = None


@dataclass(frozen=True)
class SitingProblem:
    rules: Rules
    #: Which stations to add to the fixed ones. None adds none.
    wanted: Centroids | Budget | None
    #: Existing stands and the stations of a base plan, at the positions in `rules.fixed`.
    fixed: Stations = NO_STATIONS
