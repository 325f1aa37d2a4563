"""What the user asks of the stations."""

from dataclasses import dataclass
from typing import NamedTuple

from geodbscan.evaluation.stations import NO_STATIONS, Stations
from geodbscan.hotspots.standing_out import Contrast
from geodbscan.inputs.places import Places
from geodbscan.siting.rules import Rules


class Earning(NamedTuple):
    """What a hotspot must do for a station, where the product chose the parameters."""

    contrast: Contrast
    most_stations: int
    leniency: float = 1.0


class Centroids(NamedTuple):
    """One station for each hotspot, or for each that earns one."""

    at_pickup: bool = False
    min_served: int = 0
    earning: Earning | None = None


class Budget(NamedTuple):
    """A number of new stations, or as few as serve a share of the trips."""

    stations: int | None
    cover: float | None = None
    goal: str = "access"
    candidates: Places | None = None
    effort: str = "normal"


@dataclass(frozen=True)
class SitingProblem:
    rules: Rules
    #: Which stations to add to the fixed ones. None adds none.
    wanted: Centroids | Budget | None
    #: Existing stands and the stations of a base plan, at the positions in `rules.fixed`.
    fixed: Stations = NO_STATIONS
