"""What the user asks of the stations."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats
from geodbscan._core.sphere import NO_POINTS
from geodbscan.demand.named_periods import NamedPeriod
from geodbscan.errors import InputError
from geodbscan.evaluation.bays.capacity import Capacity
from geodbscan.hotspots.significance import SignificanceTest
from geodbscan.inputs.geography.district_needs import DistrictNeeds
from geodbscan.inputs.geography.places import Places
from geodbscan.siting.constraints.rules import Rules
from geodbscan.stations.table import NO_STATIONS, Stations


class Earning(NamedTuple):
    """What a hotspot must do for a station, where the product chose the parameters."""

    contrast: SignificanceTest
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
    #: How many of the stations are open by each phase before the last.
    earlier: tuple[int, ...] = ()
    districts: DistrictNeeds | None = None
    periods: tuple[NamedPeriod, ...] = ()
    #: Of the `movable` stands, this many close, and up to this many more give way to new ones.
    close: int = 0
    relocate: int = 0
    movable: Places = Places.unnamed(NO_POINTS)
    capacity: Capacity | None = None
    #: Each fixed station's own number of bays, or NaN.
    fixed_bays: Floats = np.empty(0)


@dataclass(frozen=True)
class SitingProblem:
    rules: Rules
    #: Which stations to add to the fixed ones. None adds none.
    wanted: Centroids | Budget | None
    #: Existing stands and the stations of a base plan, at the positions in `rules.fixed`.
    fixed: Stations = NO_STATIONS
    #: The stands that may close. They are not among the fixed ones.
    movable: Stations = NO_STATIONS

    @classmethod
    def of(
        cls,
        rules: Rules,
        wanted: Centroids | Budget | None,
        start: Stations,
        capacity: Capacity | None,
    ) -> "SitingProblem":
        """The problem of adding to the stations that a plan starts from."""
        may_close: Flags = np.zeros(start.size, bool)
        if isinstance(wanted, Budget) and (wanted.close or wanted.relocate):
            may_close = start.existing & ~start.table["fixed"].to_numpy()
            if max(wanted.close, 1) > (count := int(may_close.sum())):
                remedy = f"Ask for --close {count}" if count else "Give --existing some"
                raise InputError(
                    "--close and --relocate are for existing stands that are not fixed, and "
                    f"there {'is' if count == 1 else 'are'} {count:,}. {remedy}."
                )
        fixed, movable = start.take(~may_close), start.take(may_close)
        if isinstance(wanted, Budget):
            wanted = wanted._replace(
                movable=movable.places, capacity=capacity, fixed_bays=fixed.places.bays
            )
        return cls(replace(rules, fixed=fixed.points), wanted, fixed, movable)
