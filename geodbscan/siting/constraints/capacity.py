"""Make room for the taxis, where a station can have only so many bays.

The search first chooses sites as if each had room for any number. Then the stations that overflow
are taken in turn, worst first. Beside each, the free site that could take most of its overflow
opens in place of a weak station, if 4 * (taxis that now find room) exceeds the taxis that the weak
station took and no other can. `evaluation.bays.capacity` says which taxis fit where.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import NO_POINTS, Points, chord_within, distance_m, join_points
from geodbscan.evaluation.bays.capacity import (
    StationCells,
    StationFill,
    TaxiDemand,
    siting_capacity,
)
from geodbscan.evaluation.bays.queueing import BAY_M, BaySizing
from geodbscan.siting.candidates import kerb_candidates
from geodbscan.siting.constraints.constraint import Asked, Constraint, PlanInputs, SearchSpace
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.search.layout import Search
from geodbscan.walking.model import Catchments

#: A taxi that finds no room circles and blocks the street, so it outweighs this many unserved.
_OVERFLOW_COST = 4
#: A swap is first judged on this many of the full station's worst hours.
_JUDGED_HOURS = 4
#: This many of the weakest stations are tried as the one that gives way.
_TRIED_STATIONS = 3
#: A second station is sought within this many walks of the full one.
_SECOND_WITHIN_WALKS = 1.5
#: Sites that take this share of the most overflow that any could are told apart by their value.
_NEARLY_AS_MUCH = 0.98
#: Under this many taxis an hour is a rounding error.
_NO_TAXIS = 0.005


class CapacityConstraint(Constraint):
    """No station takes more taxis than its bays hold, by the user's limit or its kerb's length."""

    keyword = "max_bays"
    description = "making room for taxis"
    allows_nudging = False  # The kerb a few metres on may be too short.
    needs_idle_stations = True

    def __init__(self, sizing: BaySizing, count_taxis: Callable[[], TaxiDemand] | None = None):
        self.sizing = sizing
        self._count_taxis = count_taxis

    @classmethod
    def from_options(cls, asked: Asked) -> Self | None:
        return cls(asked.sizing) if asked.sizing else None

    def for_trips(self, inputs: PlanInputs) -> Self | None:
        has_limit = np.isfinite(self.sizing.limits(np.append(inputs.given_bays, np.nan))).any()
        if not (has_limit or inputs.rules.kerbs):
            return None
        # Only a search needs the taxis, and all of one plan's searches share them.
        walk_m = inputs.rules.walking.walk_m
        count_taxis = partial(siting_capacity, inputs.demand, inputs.counts, self.sizing, walk_m)
        return type(self)(self.sizing, cache(count_taxis))

    def more_candidates(self, rules: Rules, pickups: Points) -> Points:
        """The kerbs at the pickups may all be too short, so those around them are offered too."""
        return kerb_candidates(rules, pickups, rules.walking.walk_m) if rules.kerbs else NO_POINTS

    def for_search(self, space: SearchSpace) -> Self:
        constraint = type(self)(self.sizing, self._count_taxis)
        constraint._measure_room(space)
        return constraint

    def _measure_room(self, space: SearchSpace) -> None:
        """Below, a "station" is a number among the sites and then the fixed stations."""
        assert self._count_taxis is not None, "for_trips comes before for_search"
        self._space = space
        self._taxis = self._count_taxis()
        self._points = join_points(space.sites.points, space.rules.fixed)
        bays = space.sites.bays.copy()
        if space.rules.kerbs:
            new = slice(space.stands, None)
            kerb_m = space.rules.kerbs.room_m(space.sites.points.take(new))
            bays[new] = np.minimum(self.sizing.limits(bays[new]), kerb_m // BAY_M)
        self._rank_m = bays * BAY_M
        #: The taxis an hour that each station can take.
        self._room = self.sizing.room(np.append(bays, space.fixed_bays))
        self._cell_tree = KDTree(self._taxis.points.vectors())
        #: The cells in each station's reach. A site's are found when it is first tried.
        self._reach: dict[int, StationCells] = {}
        fixed = list(range(space.sites.points.size, self._points.size))
        walking = space.rules.walking
        self._find_reach(fixed, walking.catchments(space.rules.fixed, walking.walk_m))

    def repair(self, search: Search) -> None:
        beyond_help: set[int] = set()
        fit = self._fit(self._open_stations(search.chosen), self._taxis.hours)
        while True:
            stations = self._open_stations(search.chosen)
            overflow = fit.over_capacity * ~np.isin(stations, list(beyond_help))
            if overflow.max(initial=0) < _NO_TAXIS:
                return
            worst = int(overflow.argmax())
            full = stations[worst]
            hours = np.argsort(-fit.over[:, worst], kind="stable")[:_JUDGED_HOURS].tolist()
            left_over = self._taxis.left_over(self._pairs(stations), self._room[stations], hours[0])
            second = self._second_site(search, full, left_over)
            if second is not None and self._space.may_add:
                search.open(second)
                fit = self._fit(self._open_stations(search.chosen), self._taxis.hours)
            elif second is not None and (better := self._swap_in(search, second, full, hours, fit)):
                fit = better
            else:
                beyond_help.add(full)

    def _open_stations(self, chosen: list[int]) -> list[int]:
        return [*sorted(chosen), *range(self._space.sites.points.size, self._points.size)]

    def _find_reach(self, stations: list[int], catchments: Catchments) -> None:
        """Remember the cells in reach of these stations, which have these catchments."""
        # No walk is shorter than the straight line, so only the cells in a circle can be in reach.
        vectors = self._points.take(np.array(stations, int)).vectors()
        chord = chord_within(self._space.rules.walking.walk_m + 1)
        in_circles = np.concatenate([[], *self._cell_tree.query_ball_point(vectors, chord)])
        pairs = self._taxis.pairs(catchments, np.unique(in_circles).astype(np.int64))
        ends = np.searchsorted(pairs.station, np.arange(len(stations) + 1))
        for station, (start, stop) in zip(stations, pairwise(ends), strict=True):
            own = slice(start, stop)
            self._reach[station] = StationCells(
                pairs.station[own], pairs.cell[own], pairs.walk_m[own]
            )

    def _pairs(self, stations: list[int]) -> StationCells:
        """These stations, numbered by their place in the list, with the cells in their reach."""
        if unknown := [station for station in stations if station not in self._reach]:
            self._find_reach(unknown, self._space.catchments.take(np.array(unknown)))
        reaches = [self._reach[station] for station in stations]
        return StationCells(
            np.repeat(np.arange(len(reaches)), [len(reach.cell) for reach in reaches]),
            np.concatenate([np.empty(0, int), *(reach.cell for reach in reaches)]),
            np.concatenate([np.empty(0), *(reach.walk_m for reach in reaches)]),
        )

    def _fit(self, stations: list[int], hours: list[int]) -> StationFill:
        return self._taxis.fit(self._pairs(stations), self._room[stations], hours)

    def _second_site(self, search: Search, full: int, left_over: Floats) -> int | None:
        """The free site to relieve a full station, or None. `left_over` is the taxis by cell."""
        sites, walking = self._space.sites.points, self._space.rules.walking
        apart_m = distance_m(sites, self._points.take(np.array([full])))
        near = np.flatnonzero(search.free & (apart_m < _SECOND_WITHIN_WALKS * walking.walk_m))
        near = near[self._have_own_kerb(near, search.chosen)]
        cells = self._reach[full].cell
        pairs = self._taxis.pairs(self._space.catchments.take(near), cells[left_over[cells] > 0])
        in_reach = np.bincount(pairs.station, left_over[pairs.cell], len(near))
        could_take = np.minimum(in_reach, self._room[near])
        if could_take.max(initial=0) < _NO_TAXIS:
            return None
        near = near[could_take >= _NEARLY_AS_MUCH * could_take.max()]
        return int(near[np.argmax(search.gains()[near])])

    def _have_own_kerb(self, sites: Ints, chosen: list[int]) -> Flags:
        """Which sites' bays would need none of the kerb that an open station's may take."""
        kerbs, points = self._space.rules.kerbs, self._space.sites.points
        is_clear = np.ones(len(sites), bool)
        if not kerbs:
            return is_clear
        places = points.take(sites)
        stretch, stretch_m = kerbs.stretches(places), kerbs.room_m(places)
        new = np.array([site for site in chosen if site >= self._space.stands], int)
        for station, taken in zip(new, kerbs.stretches(points.take(new)), strict=True):
            both_m = self._rank_m[sites] + self._rank_m[station]
            apart_m = distance_m(places, points.take(np.array([station])))
            is_clear &= (stretch != taken) | ((both_m <= stretch_m) & (apart_m >= both_m / 2))
        return is_clear

    def _swap_in(
        self, search: Search, site: int, full: int, hours: list[int], now: StationFill
    ) -> StationFill | None:
        """Open the site in place of a weak station, or of the full one, if that helps.

        A swap stays only if the total overflow falls over all hours, and every need is still met.
        Returns the fill that takes the place of `now`, or None if nothing was swapped.
        """
        before, overflow = search.phases_now(), now.over_capacity.sum()
        benefits = self._swap_benefits(search, site, full, hours, now)
        for leaving in sorted(benefits, key=lambda station: (-benefits[station], station)):
            if benefits[leaving] < _NO_TAXIS:
                break
            search.close(leaving)
            search.open(site)
            after = self._fit(self._open_stations(search.chosen), self._taxis.hours)
            if after.over_capacity.sum() < overflow - _NO_TAXIS and not search.shortfall():
                return after
            search.restore(before)
        return None

    def _swap_benefits(
        self, search: Search, site: int, full: int, hours: list[int], now: StationFill
    ) -> dict[int, float]:
        """For each station that might give way to the site, what that gains in these hours."""
        chosen = search.chosen
        weakest_first = [chosen[row] for row in np.argsort(search.losses(), kind="stable")]
        may_leave = [station for station in weakest_first if station >= self._space.stands]
        with_site = self._fit(self._open_stations([*chosen, site]), hours)
        gained = with_site.taken.sum() - now.taken[hours].sum()
        benefits = {}
        for leaving in {*may_leave[:_TRIED_STATIONS], *({full} & set(may_leave))}:
            swapped = self._fit(self._open_stations([*set(chosen) - {leaving}, site]), hours)
            lost = with_site.taken.sum() - swapped.taken.sum()
            # Closing a full station would only hide its overflow, so that earns no premium.
            was_full = now.over[hours, sorted(chosen).index(leaving)].sum() > _NO_TAXIS
            benefits[leaving] = gained * (1 if was_full else _OVERFLOW_COST) - lost
        return benefits
