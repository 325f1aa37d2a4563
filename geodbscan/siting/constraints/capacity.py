"""Open a second station where one overflows, in place of one that does little."""

from dataclasses import dataclass, field

import numpy as np

from geodbscan._core.arrays import Flags, Floats
from geodbscan._core.sphere import Points, distance_m, join_points
from geodbscan.evaluation.bays.capacity import Capacity, Fit, Pairs
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.search.layout import Search

#: A taxi that finds no room circles and blocks the street, so it outweighs this many unserved.
_OVERFLOW_COST = 4
#: Moves are judged on this many of the worst hours, and this many weak stations are tried for each.
_HOURS, _WEAKEST = 4, 3
#: Under this many taxis an hour is rounding.
_NONE = 0.005


@dataclass
class Relief:
    search: Search
    sites: Points
    #: The own number of bays, or NaN, of each site and then of each fixed station.
    bays: Floats
    #: By site: whether it may give way. Existing stands may not.
    may_close: Flags
    rules: Rules
    capacity: Capacity
    _reach: dict[int, Pairs] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._points = join_points(self.sites, self.rules.fixed)
        self._room = self.capacity.sizing.room(self.bays)

    def relieve(self, *, adding: bool) -> None:
        """Take the stations that overflow most in turn. With `adding`, none need give way."""
        hopeless: set[int] = set()
        while True:
            stations = self._stations(self.search.chosen)
            fit = self._fit(stations, self.capacity.hours)
            over = fit.over_capacity * ~np.isin(stations, list(hopeless))
            if over.max(initial=0) < _NONE:
                return
            worst = int(over.argmax())
            hours = np.argsort(-fit.over[:, worst], kind="stable")[:_HOURS].tolist()
            left = self.capacity.left_over(self._pairs(stations), self._room[stations], hours[0])
            site = self._second_stand(stations[worst], left)
            if site is not None and adding:
                self.search.open(site)
            elif site is None or not self._swap_in(
                site, stations[worst], hours, fit.over_capacity.sum()
            ):
                hopeless.add(stations[worst])

    def _stations(self, chosen: list[int]) -> list[int]:
        return [*sorted(chosen), *range(self.sites.size, self._points.size)]

    def _pairs(self, stations: list[int]) -> Pairs:
        if unknown := [station for station in stations if station not in self._reach]:
            found = self.capacity.pairs(self.rules.walking, self._points.take(np.array(unknown)))
            ends = np.searchsorted(found.station, np.arange(len(unknown) + 1))
            for row, station in enumerate(unknown):
                some = slice(ends[row], ends[row + 1])
                self._reach[station] = Pairs(
                    found.station[some], found.cell[some], found.walk_m[some]
                )
        own = [self._reach[station] for station in stations]
        return Pairs(
            np.repeat(np.arange(len(own)), [len(pairs.cell) for pairs in own]),
            np.concatenate([np.empty(0, int), *(pairs.cell for pairs in own)]),
            np.concatenate([np.empty(0), *(pairs.walk_m for pairs in own)]),
        )

    def _fit(self, stations: list[int], hours: list[int]) -> Fit:
        return self.capacity.fit(self._pairs(stations), self._room[stations], hours)

    def _second_stand(self, full: int, over: Floats) -> int | None:
        """Of the free sites that could take about the most of this overflow, the most valuable."""
        apart_m = distance_m(self.sites, self._points.take(np.array([full])))
        near = np.flatnonzero(self.search.free & (apart_m < 1.5 * self.rules.walking.walk_m))
        own = self._pairs([full]).cell
        own = own[over[own] > 0]
        overflowing = self.capacity._replace(points=self.capacity.points.take(own))
        pairs = overflowing.pairs(self.rules.walking, self.sites.take(near))
        takes = np.minimum(
            np.bincount(pairs.station, over[own][pairs.cell], len(near)), self._room[near]
        )
        if takes.max(initial=0) < _NONE:
            return None
        near = near[takes >= 0.98 * takes.max()]
        return int(near[np.argmax(self.search.gains()[near])])

    def _swap_in(self, site: int, full: int, hours: list[int], over_capacity: float) -> bool:
        """Open the site in place of a weak station, or of the full one, if that is worth it."""
        search = self.search
        chosen, before = search.chosen, search.phases_now()
        weakest = [
            chosen[i]
            for i in np.argsort(search.losses(), kind="stable")
            if self.may_close[chosen[i]]
        ]
        now, added = (
            self._fit(self._stations(open_), hours) for open_ in (chosen, [*chosen, site])
        )
        gained, worths = added.taken.sum() - now.taken.sum(), {}
        for rival in {*weakest[:_WEAKEST], *({full} & set(weakest))}:
            swapped = self._fit(self._stations([*set(chosen) - {rival}, site]), hours)
            lost = added.taken.sum() - swapped.taken.sum()
            # Closing a full station would only hide its overflow, so that must pay its own way.
            was_full = now.over[:, sorted(chosen).index(rival)].sum() > _NONE
            worths[rival] = gained * (1 if was_full else _OVERFLOW_COST) - lost
        for rival in sorted(worths, key=lambda one: (-worths[one], one)):
            if worths[rival] < _NONE:
                break
            search.close(rival)
            search.open(site)
            after = self._fit(self._stations(search.chosen), self.capacity.hours)
            if after.over_capacity.sum() < over_capacity - _NONE and not search.shortfall():
                return True
            search.restore(before)
        return False
