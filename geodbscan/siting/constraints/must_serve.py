"""Give a station to each of some places, such as hospitals, whatever their trips.

1. Each place that no fixed station serves brings its own candidates.
2. The search starts from the fewest sites that serve them all, which an exact solver finds.
3. It may change those freely, and keeps its last vacancies for any place that it has left out.
4. A station that could stand nearer to its places at no cost to the trips is moved there.
"""

from collections.abc import Iterable
from typing import Self

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points, join_points
from geodbscan._core.units import counted, distance_text
from geodbscan.demand.nearness import Nearness
from geodbscan.evaluation.required_places import PlaceWalks, RequiredPlaces, read_required_places
from geodbscan.inputs.geography.layers import layer_name
from geodbscan.siting.around_places import sites_around
from geodbscan.siting.constraints.constraint import (
    Amendment,
    Asked,
    Constraint,
    PlanInputs,
    SearchSpace,
)
from geodbscan.siting.constraints.quota import Quota
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.search.layout import Search
from geodbscan.siting.search.set_cover import Limit, cheapest_cover

#: As many places as a message names.
_MOST_NAMED = 5
#: What the search is charged for each pair of a site and a place that it has left out.
_WORK_A_PAIR = 100


class MustServe(Constraint):
    """Each place p has a station within a walk of w(p). One station may serve several.

    A search that may open no station keeps one for each place that has one, and asks no more.
    """

    keyword = "must_serve"
    description = "the places that must have a station"
    amends_hotspots = True

    def __init__(self, places: RequiredPlaces, file: str) -> None:
        self.places, self._file = places, file

    @classmethod
    def from_options(cls, asked: Asked) -> Self | None:
        layer = asked.options["must_serve"]
        if layer is None:
            return None
        places = asked.read(read_required_places, layer, asked.options["encoding"])
        return cls(places, layer_name(layer))

    def for_trips(self, inputs: PlanInputs) -> Self:
        """Each place is checked, since one with a slip in its position would get a station too."""
        near_sample = Nearness.to_any(inputs.sample.points, "a trip")
        for row in np.flatnonzero(~near_sample.holds_for(self.places.points)):
            place = Nearness.to_any(
                self.places.points.take(np.array([row])), self.places.names[row]
            )
            place.require(inputs.demand, inputs.sample, self._file, "--must-serve")
        return self

    def _lacking(self, rules: Rules) -> RequiredPlaces:
        """The places that no fixed station serves."""
        return self.places.take(~self.places.are_served(rules.walking, rules.fixed))

    def more_candidates(self, rules: Rules, pickups: Points) -> Points:
        lacking = self._lacking(rules)
        return sites_around(lacking, rules) if lacking.size else lacking.points

    def amend(self, rules: Rules, stations: Points) -> Amendment:
        """Add the fewest stations. A hotspot's gives way only if the spacing leaves no room."""
        lacking = self._lacking(rules)
        sites = join_points(stations, self.more_candidates(rules, stations))
        walks = lacking.walks(rules.walking, sites)
        costs = _costs(_longest_walks_m(walks, sites.size), lacking.size)
        costs[: stations.size] = -2.0 * (lacking.size + 1)
        crowding = rules.crowding(sites, stations.size) if rules.spacing_m else None
        chosen = cheapest_cover(walks, costs, crowding)
        return Amendment(
            np.isin(np.arange(stations.size), chosen),
            sites.take(chosen[chosen >= stations.size]),
            _no_room(lacking, walks, chosen, rules, "--exclude"),
        )

    def for_search(self, space: SearchSpace) -> Self:
        constraint = type(self)(self.places, self._file)
        constraint._find_sites(space)
        return constraint

    def _find_sites(self, space: SearchSpace) -> None:
        """Below, a "place" is a row of those that this search must serve."""
        walking, sites = space.rules.walking, space.sites.points
        wanted = self._lacking(space.rules)
        if not (space.may_add or space.most_new):
            wanted = wanted.take(wanted.are_served(walking, sites.take(slice(space.stands))))
        self._space, self._wanted = space, wanted
        self._walks = wanted.walks(walking, sites)
        self._is_new = np.arange(sites.size) >= space.stands

    def first_sites(self, search: Search) -> Ints:
        space, fewest = self._space, self._fewest_sites(search, [])
        new = fewest[self._is_new[fewest]]
        if space.may_add or (len(new) <= space.most_new and len(fewest) <= space.total):
            return fewest
        if len(new) > space.most_new:  # It cannot be met, and the best part of it is slow to find.
            return np.setdiff1d(fewest, new[space.most_new :])[: space.total]
        limits = [Limit(self._is_new, space.most_new), Limit(self._is_new | True, space.total)]
        return self._fewest_sites(search, limits)

    def _fewest_sites(self, search: Search, limits: list[Limit]) -> Ints:
        """The fewest new sites that serve the places, then the fewest stands, then the busiest."""
        places = self._wanted.size
        costs = _costs(-search.gains().astype(float), places) + 2 * places * self._is_new
        return cheapest_cover(self._walks, costs, search.crowding, limits)

    def quota(self, sites: Points) -> Quota | None:
        """Places that share no site need one each. That tightens the bound."""
        walks = self._wanted.walks(self._space.rules.walking, sites)
        group, groups = np.full(sites.size, -1), 0
        for place in np.unique(walks.place):
            own = walks.station[walks.place == place]
            if (group[own] < 0).all():
                group[own] = groups
                groups += 1
        return Quota(group, np.ones(groups, np.int64)) if groups else None

    def need(self) -> Self | None:
        return self if self._wanted.size else None

    def shortfall(self, search: Search) -> int:
        """How many places have no station."""
        return int(self._left_out(search).sum())

    def narrow(self, search: Search, free: Flags, vacancies: int) -> Flags:
        """Once the places need all the vacancies, allow only the sites that serve their share."""
        walks = self._walks
        walks = walks.take(self._left_out(search)[walks.place] & free[walks.station])
        search.work += _WORK_A_PAIR * len(walks.place)
        if not (len(walks.place) and _need_as_many(walks, vacancies)):
            return free
        serves = np.bincount(walks.station, minlength=len(free))
        share = len(np.unique(walks.place)) / vacancies
        return np.asarray(serves >= min(share, serves.max()))

    def _left_out(self, search: Search) -> Flags:
        """Which places no open site serves."""
        search.work += len(self._walks.place)
        is_open = np.zeros(len(self._is_new), bool)
        is_open[search.chosen] = True
        left_out = np.ones(self._wanted.size, bool)
        left_out[self._walks.place[is_open[self._walks.station]]] = False
        return left_out

    def is_met(self, chosen: Points) -> bool:
        return bool(self._wanted.are_served(self._space.rules.walking, chosen).all())

    def repair(self, search: Search) -> None:
        """Where few trips are near, many sites do equally well. Take the nearest of those."""
        for site, phase in sorted(search.phases_now().items()):
            if not (self._is_new[site] and site in self._walks.station):
                continue
            search.close(site)
            left_out, gains = self._left_out(search), search.gains()
            walks = self._walks.take(left_out[self._walks.place])
            serves_all = np.bincount(walks.station, minlength=len(gains)) == left_out.sum()
            as_good = np.flatnonzero(
                serves_all & search.free & self._is_new & (gains >= gains[site])
            )
            nearest = site
            if left_out.any():
                nearest = int(as_good[_longest_walks_m(walks, len(gains))[as_good].argmin()])
            search.open(nearest, phase)
            if search.shortfall():  # The nearer site is in another district, say.
                search.close(nearest)
                search.open(site, phase)

    def refusal(self, search: Search) -> str | None:
        left_out, space = self._left_out(search), self._space
        if not left_out.any():
            return None
        fewest = self._fewest_sites(search, [])
        no_room = _no_room(
            self._wanted, self._walks, fewest, space.rules, "--candidates, --exclude"
        )
        if no_room:
            return no_room
        new = int(self._is_new[fewest].sum())
        if space.may_add or (new <= space.most_new and len(fewest) <= space.total):
            remedy = "Ask for more --stations, or ease --spacing or the other rules."
        elif new > space.most_new:
            remedy = (
                f"The places need {counted(new, 'new station')}, and this plan may open "
                f"{space.most_new:,}. Ask for {new - space.most_new:,} more with --stations."
            )
        else:
            remedy = (
                f"The places need {counted(len(fewest), 'station')}, and closing stands leaves "
                f"{space.total:,} for them. Lower --close by {len(fewest) - space.total:,}."
            )
        return f"Found no way to give a station to {_named(self._wanted.take(left_out))}. {remedy}"


def required_places(constraints: Iterable[Constraint]) -> RequiredPlaces | None:
    """The places that must have a station under these constraints, if any must."""
    return next((one.places for one in constraints if isinstance(one, MustServe)), None)


def _costs(drawbacks: Floats, places: int) -> Floats:
    """By site: 1, and a part for its drawback. All a choice's parts together stay under 1."""
    above_least = drawbacks - drawbacks.min(initial=0)
    return np.asarray(1 + above_least / (above_least.max(initial=0) + 1) / (places + 1))


def _longest_walks_m(walks: PlaceWalks, sites: int) -> Floats:
    """By site, the walk to the farthest place that it serves, or 0."""
    longest_m = np.zeros(sites)
    np.maximum.at(longest_m, walks.station, walks.walk_m)
    return longest_m


def _need_as_many(walks: PlaceWalks, sites: int) -> bool:
    """Whether these places take at least so many sites, if each in turn serves the most."""
    for _ in range(sites - 1):
        served = walks.place[walks.station == np.bincount(walks.station).argmax()]
        walks = walks.take(~np.isin(walks.place, served))
        if not len(walks.place):
            return False
    return True


def _no_room(
    places: RequiredPlaces, walks: PlaceWalks, chosen: Ints, rules: Rules, flags: str
) -> str | None:
    """Why the best choice of any number of sites leaves places out. None if it leaves none."""
    rows = np.arange(places.size)
    siteless = places.take(~np.isin(rows, walks.place))
    left_out = places.take(~np.isin(rows, walks.place[np.isin(walks.station, chosen)]))
    remedy = "Give a longer within_m in the file for --must-serve"
    if siteless.size:
        site = "free kerb on the streets" if rules.kerbs else "site"
        return (
            f"No {site} that may have a station is near enough to {_named(siteless)}. "
            f"{remedy}, or ease {flags} or --spacing."
        )
    if left_out.size:
        return (
            f"A station for {_named(left_out)} would be too close to another place's. "
            f"{remedy}, or lower --spacing."
        )
    return None


def _named(places: RequiredPlaces) -> str:
    """As in "Hospital (within 100 m), Pier (within 250 m) and 3 more"."""
    names = [
        f"{name} (within {distance_text(within_m)})"
        for name, within_m in zip(places.names[:_MOST_NAMED], places.within_m, strict=False)
    ]
    more = places.size - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")
