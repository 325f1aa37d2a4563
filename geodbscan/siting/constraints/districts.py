"""Constraints that give every district something: a number of stations, or a served share."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from geodbscan._core.arrays import Flags, Ints, tally
from geodbscan._core.sphere import Points, join_points
from geodbscan._core.units import counted, share_text
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.inputs.geography.district_needs import DistrictNeeds
from geodbscan.siting.constraints.constraint import Asked, Constraint, SearchSpace
from geodbscan.siting.constraints.quota import Quota
from geodbscan.siting.search.layout import Search
from geodbscan.walking.model import Walking, is_served

#: While a district is short, the search picks among the sites that would serve at least this share
#: of the trips there that the most helpful site would.
_NEARLY_AS_HELPFUL = 0.9
#: What the search is charged for counting the served trips, for each cell of its grid.
_WORK_A_CELL = 4
_STEP = "Counting by district"


@dataclass(frozen=True)
class DistrictStations(Constraint):
    """Each district d has at least n(d) stations, counting those that stay in any case.

    A district with no trips and no candidate is let off.
    """

    keyword = "district_stations"
    description = "a least number of stations in each district"
    needs_idle_stations = True

    districts: DistrictNeeds
    #: By district: n(d), and how many of those are not fixed stations and so must be chosen.
    least: Ints
    to_choose: Ints

    @classmethod
    def from_options(cls, asked: Asked) -> Self | None:
        districts = asked.districts
        if districts is None or not districts.stations.any():
            return None
        return cls(districts, districts.stations, districts.stations)

    def for_search(self, space: SearchSpace) -> Self:
        has_trips = _trips_by_district(self.districts, space.demand) > 0
        least = self.districts.stations * (has_trips | (self._count(space.sites.points) > 0))
        to_choose = np.maximum(least - self._count(space.rules.fixed), 0)
        return replace(self, least=least, to_choose=to_choose)

    def quota(self, sites: Points) -> Quota | None:
        return Quota(self.districts.locate(sites), self.to_choose) if self.to_choose.any() else None

    def is_met(self, chosen: Points) -> bool:
        return bool((self._count(chosen) >= self.to_choose).all())

    def obstacle(self, search: Search, chosen: Points) -> str | None:
        missing = self.to_choose - self._count(chosen)
        worst = int(missing.argmax())
        if missing[worst] <= 0:
            return None
        room = counted(int(self.least[worst] - missing[worst]), "station")
        return (
            f"{self.districts.names[worst]} has room for {room} among the candidates, not "
            f"{self.least[worst]}. Lower --district-stations, or give it a column."
        )

    def _count(self, points: Points) -> Ints:
        """How many of the points lie in each district."""
        slots = len(self.districts.names) + 1  # The first is for points in no district.
        return np.bincount(self.districts.locate(points) + 1, minlength=slots)[1:]


class DistrictShare(Constraint):
    """In each district d, the served trips are at least s(d) times all its trips.

    The search sees the trips summed in grid cells, and a cell is served whole or not at all. So
    its targets start at the real ones, and are raised by whatever the real trips then lack.
    """

    keyword = "district_share"
    description = "a least share for each district"
    needs_idle_stations = True

    def __init__(self, districts: DistrictNeeds) -> None:
        self.districts = districts

    @classmethod
    def from_options(cls, asked: Asked) -> Self | None:
        districts = asked.districts
        return cls(districts) if districts and districts.shares.any() else None

    def for_search(self, space: SearchSpace) -> Self:
        constraint = type(self)(self.districts)
        constraint._set_targets(space)
        return constraint

    def _set_targets(self, space: SearchSpace) -> None:
        self._space = space
        self._district_of_cell = self.districts.locate(space.cells.points)
        self._trips = _trips_by_district(self.districts, space.demand)
        # The tiny allowance keeps a rounding error from adding a whole trip to a target.
        self._real_targets = np.ceil(self.districts.shares * self._trips - 1e-9).astype(np.int64)
        self._grid_targets = self._real_targets.copy()

    def need(self) -> Self | None:
        return self if self._real_targets.any() else None

    def shortfall(self, search: Search) -> int:
        """How many more trips must be served on the grid, summed over the districts."""
        return int(np.maximum(self._grid_targets - self._served_on_grid(search), 0).sum())

    def narrow(self, search: Search, free: Flags, vacancies: int) -> Flags:
        """While any district is short, allow only the sites that do about the most for it."""
        missing = self._grid_targets - self._served_on_grid(search)
        if missing.max() <= 0:
            return free
        unserved = (self._district_of_cell == missing.argmax()) & (search.cell_values == 0)
        reached = search.reached(np.flatnonzero(unserved), self._space.cells.trips)
        helps = np.minimum(reached, missing.max()) * free
        can_finish = helps.max() == missing.max()
        enough = missing.max() if can_finish else _NEARLY_AS_HELPFUL * helps.max()
        return np.asarray(helps >= max(enough, 1))

    def is_met(self, chosen: Points) -> bool:
        return bool((self._really_served(chosen) >= self._real_targets).all())

    def tighten(self, search: Search, chosen: Points) -> None:
        lacking = self._real_targets - self._really_served(chosen)
        raised = np.where(lacking > 0, self._served_on_grid(search) + lacking, 0)
        self._grid_targets = np.maximum(self._grid_targets, raised)

    def obstacle(self, search: Search, chosen: Points) -> str | None:
        missing = self._grid_targets - self._served_on_grid(search)
        worst = int(missing.argmax())
        if missing[worst] <= 0:
            return None
        best_share = self._really_served(chosen)[worst] / self._trips[worst]
        return (
            f"Found no way to serve {share_text(self.districts.shares[worst])} of "
            f"{self.districts.names[worst]}. The candidates can serve {share_text(best_share)} of "
            "it. Lower --district-share, or give it a column."
        )

    def _served_on_grid(self, search: Search) -> Ints:
        cell_trips = self._space.cells.trips
        search.work += _WORK_A_CELL * len(cell_trips)
        served = cell_trips * (search.cell_values > 0)
        return tally(self._district_of_cell + 1, served, len(self._trips) + 1)[1:]

    def _really_served(self, chosen: Points) -> Ints:
        rules = self._space.rules
        count = partial(_served, self.districts, rules.walking, join_points(chosen, rules.fixed))
        return np.asarray(np.sum(list(self._space.demand.each(count, _STEP)), axis=0))


def _trips_by_district(districts: DistrictNeeds, demand: Demand) -> Ints:
    return np.asarray(np.sum(list(demand.each(partial(_trips, districts), _STEP)), axis=0))


def _trips(districts: DistrictNeeds, spots: Spots) -> Ints:
    return tally(districts.locate(spots.points) + 1, spots.trips, len(districts.names) + 1)[1:]


def _served(districts: DistrictNeeds, walking: Walking, stations: Points, spots: Spots) -> Ints:
    walk_m = walking.finder(stations)(spots.points).walk_m
    return _trips(districts, spots.take(is_served(walk_m, walking.walk_m)))
