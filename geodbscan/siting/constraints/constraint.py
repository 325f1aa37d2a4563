"""What every constraint can do, and what it is told in order to do it.

To add a constraint, declare its option, write a subclass of `Constraint`, and list that in
`registry.py`. Override only the methods that it needs. Siting, the figures of what it costs and
the report's sentence on that all follow from the class.

A constraint meets a plan in three steps, and each step may return a copy that knows more:

1. `from_options`, before any trip is read.
2. `for_trips`, once for each plan.
3. `for_search`, once for each search. A plan has several, since it is tested on parts of its trips.
"""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.bays.queueing import BaySizing
from geodbscan.inputs.geography.district_needs import DistrictNeeds
from geodbscan.inputs.geography.places import Places
from geodbscan.siting.constraints.quota import Quota
from geodbscan.siting.constraints.rules import Rules
from geodbscan.siting.search.layout import Need, Search
from geodbscan.trips.counts import TripCounts
from geodbscan.walking.model import Catchments


class Options(Protocol):
    """A plan's checked options."""

    def __getitem__(self, keyword: str) -> Any:
        """The option's value, or its default."""


class Asked(NamedTuple):
    """What the user asked for.

    Attributes
    ----------
    options, districts, sizing
        The options, with the districts and the sizing of bays that they give, if any.
    read
        `read(function, *arguments)` calls a function that reads a file. A study remembers the
        result, so that its files are read once.
    """

    options: Options
    districts: DistrictNeeds | None
    sizing: BaySizing | None
    read: Callable[..., Any]


class PlanInputs(NamedTuple):
    """What a plan is made from, once its trips are read.

    Attributes
    ----------
    demand, sample, counts
        The trips, a sample of them, and their totals.
    rules
        The plan's kind of walk and its kerbs.
    given_bays
        The bays that the user gave each station and candidate, with NaN for none.
    """

    demand: Demand
    sample: Spots
    counts: TripCounts
    rules: Rules
    given_bays: Floats


class SearchSpace(NamedTuple):
    """What one search chooses among.

    Attributes
    ----------
    demand, cells
        The trips, and the same summed on the search's grid.
    rules
        The walk, the kerbs, and the stations that stay whatever is chosen.
    sites
        The stands that may close, and then the candidates. The search numbers them in this order.
    catchments
        Those of the sites, to the limit of the walk.
    stands
        How many of the sites are such stands.
    fixed_bays
        The bays that the user gave each of `rules.fixed`, with NaN for none.
    may_add
        Whether the search may open more stations, as it may when only a served share was asked.
    total, most_new
        If it may not: how many sites are open in the end, and how many of them may be new.
    """

    demand: Demand
    cells: Spots
    rules: Rules
    sites: Places
    catchments: Catchments
    stands: int
    fixed_bays: Floats
    may_add: bool
    total: int
    most_new: int


class Amendment(NamedTuple):
    """What a constraint changes in a plan that has a station for each hotspot.

    Attributes
    ----------
    kept, added
        Which of those stations stay, and the stations to add.
    refusal
        Why even these do not meet it, with what the user can do about that. None if they do.
    """

    kept: Flags
    added: Points
    refusal: str | None = None


class Constraint:
    """One requirement of the stations. By default each method leaves the plan as it would be.

    Attributes
    ----------
    keyword
        The option that asks for it. It is also its key in the summary's `without`.
    description
        Completes "Without ..., the plan would serve".
    allows_nudging
        Whether chosen stations may move a few metres after the search, to shorten walks.
    needs_idle_stations
        Whether a station may be there for this constraint's sake alone, and so must be opened
        even if it is nobody's nearest. Otherwise such a station opens only if `is_met` needs it.
    amends_hotspots
        Whether it has an `amend`, and so also binds a plan that has a station for each hotspot.
    """

    keyword: ClassVar[str]
    description: ClassVar[str]
    allows_nudging: ClassVar[bool] = True
    needs_idle_stations: ClassVar[bool] = False
    amends_hotspots: ClassVar[bool] = False

    @classmethod
    def from_options(cls, asked: Asked) -> Self | None:
        """The constraint that the user asked for, or None. Raises InputError for a bad file."""
        raise NotImplementedError

    def for_trips(self, inputs: PlanInputs) -> Self | None:
        """Check it against the trips. Gives None if it turns out to have nothing to do."""
        return self

    def relaxed(self) -> Self | None:
        """What takes its place in the plan that shows what it costs. None is no constraint."""
        return None

    def restrict(self, rules: Rules) -> Rules:
        """The rules of where a new station may stand, with this constraint's added.

        These bind every way of placing a station.
        """
        return rules

    def amend(self, rules: Rules, stations: Points) -> Amendment:
        """Change the hotspots' stations so as to meet it. The methods below bind only a search."""
        return Amendment(np.ones(stations.size, bool), NO_POINTS)

    def weigh(self, demand: Demand) -> Demand:
        """The demand, with each trip's weight in the search's goal changed."""
        return demand

    def more_candidates(self, rules: Rules, pickups: Points) -> Points:
        """Sites to consider besides these pickups, where the user has given no candidates."""
        return NO_POINTS

    def for_search(self, space: SearchSpace) -> Self:
        """The constraint, with whatever the methods below need to know about one search."""
        return self

    def first_sites(self, search: Search) -> Ints:
        """Sites for the search to start from. It gives them up only for a choice that is better."""
        return np.empty(0, np.int64)

    def quota(self, sites: Points) -> Quota | None:
        """How many of these sites must open in each of some groups. It also tightens the bound."""
        return None

    def need(self) -> Need | None:
        """Anything else that steers the search at each of its moves."""
        return None

    def is_met(self, chosen: Points) -> bool:
        """Whether these sites, beside the fixed stations, meet it on the real trips."""
        return True

    def tighten(self, search: Search, chosen: Points) -> None:
        """Ask more of the search, whose choice meets the `need` on its grid but not `is_met`."""

    def repair(self, search: Search) -> None:
        """Change the finished search's choice. That is undone if it breaks another constraint."""

    def refusal(self, search: Search) -> str | None:
        """Why the finished search's choice does not meet it, if it can tell without `obstacle`."""
        return None

    def obstacle(self, search: Search, chosen: Points) -> str | None:
        """Why no number of stations can meet it, with what the user can do about that.

        The search has opened every site that helps, and these are its `chosen` sites.
        """
        return None
