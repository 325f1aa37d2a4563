"""Hold a search to what each district is to get, and say what can be had where that cannot."""

from functools import partial

import numpy as np

from geodbscan._core.arrays import Ints, tally
from geodbscan._core.sphere import Points, join_points
from geodbscan._core.units import counted, share_text
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError
from geodbscan.inputs.geography.district_needs import DistrictNeeds
from geodbscan.siting.constraints.needs import Quota, ServedShare
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.search.layout import Search
from geodbscan.walking.model import is_served


class DistrictTargets:
    """The districts' needs, for one demand and its fixed stations."""

    def __init__(
        self, needs: DistrictNeeds, demand: Demand, rules: Rules, sites: Points, cells: Spots
    ) -> None:
        self._needs, self._demand, self._rules = needs, demand, rules
        self.trips = self._count(None)
        self._least_trips = np.ceil(needs.shares * self.trips - 1e-9).astype(np.int64)
        # A district with no trips and no candidate can be given nothing, and needs nothing.
        self._stations = needs.stations * ((self.trips > 0) | (self._homes(sites) > 0))
        self.share = ServedShare(needs.locate(cells.points), cells.trips, self._least_trips.copy())

    def quota(self, sites: Points) -> Quota:
        least = np.maximum(self._stations - self._homes(self._rules.fixed), 0)
        return Quota(self._needs.locate(sites), least)

    def are_met(self, chosen: Points) -> bool:
        """Whether these sites, beside the fixed stations, meet every need on the real trips."""
        has_stations = not self.quota(chosen).missing(list(range(chosen.size))).any()
        return has_stations and bool((self._served(chosen) >= self._least_trips).all())

    def allow_for_grid(self, search: Search, chosen: Points) -> None:
        """The grid is a little off the real trips, so raise its targets by what those lack."""
        lacking = self._least_trips - self._served(chosen)
        raised = np.where(lacking > 0, self.share.served(search) + lacking, 0)
        np.maximum(self.share.least, raised, out=self.share.least)

    def refusal(self, search: Search, sites: Points, stands: int) -> InputError:
        """Open more sites until the needs are met, to say how many that takes, or what is beyond.

        So many of the open sites are `stands`, and not new.
        """
        asked = len(search.chosen) - stands
        search.mend()
        chosen, names = sites.take(np.array(search.chosen, int)), self._needs.names
        if not search.shortfall():
            return InputError(
                "Found no way to give every district what is asked with "
                f"{counted(asked, 'new station')}. Ask for --stations "
                f"{max(chosen.size - stands, asked + 1)}, or less for each district."
            )
        if (missing := self.quota(sites).missing(search.chosen)).any():
            worst = int(missing.argmax())
            room = counted(int(self._stations[worst] - missing[worst]), "station")
            return InputError(
                f"{names[worst]} has room for {room} among the candidates, not "
                f"{self._stations[worst]}. Lower --district-stations, or give it a column."
            )
        worst = int((self.share.least - self.share.served(search)).argmax())
        most = self._served(chosen)[worst] / self.trips[worst]
        return InputError(
            f"Found no way to serve {share_text(self._needs.shares[worst])} of {names[worst]}. "
            f"The candidates can serve {share_text(most)} of it. "
            "Lower --district-share, or give it a column."
        )

    def _homes(self, points: Points) -> Ints:
        return np.bincount(self._needs.locate(points) + 1, minlength=len(self._needs.names) + 1)[1:]

    def _served(self, chosen: Points) -> Ints:
        return self._count(join_points(chosen, self._rules.fixed))

    def _count(self, stations: Points | None) -> Ints:
        """Trips by district: those that the stations serve, or with None them all."""
        parts = self._demand.each(
            partial(_count, self._needs, self._rules, stations), "Counting by district"
        )
        return np.asarray(np.sum(list(parts), axis=0))


def _count(needs: DistrictNeeds, rules: Rules, stations: Points | None, spots: Spots) -> Ints:
    if stations is not None:
        walk_m = rules.walking.finder(stations)(spots.points).walk_m
        spots = spots.take(is_served(walk_m, rules.walking.walk_m))
    return tally(needs.locate(spots.points) + 1, spots.trips, len(needs.names) + 1)[1:]
