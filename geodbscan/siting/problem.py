"""What siting is given, what it finds, and the methods that lead from one to the other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from geodbscan._core.sphere import Points, join_points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.inputs.geography.places import Places
from geodbscan.siting.constraints.constraint import Constraint
from geodbscan.siting.constraints.rules import Rules
from geodbscan.stations.table import NO_STATIONS, Stations
from geodbscan.walking.kerbs import Kerbs
from geodbscan.walking.model import Walking


@dataclass(frozen=True)
class SitingProblem:
    """What any new stations must fit in with.

    Attributes
    ----------
    walking, kerbs
        How walks are measured, and with streets the only places along them that are open.
    constraints
        What the user requires.
    start
        Existing stands, and the stations of a base plan.
    """

    walking: Walking
    kerbs: Kerbs | None = None
    constraints: tuple[Constraint, ...] = ()
    start: Stations = NO_STATIONS

    def rules(self, fixed: Points | None = None) -> Rules:
        """Where a new station may stand, beside the `fixed` stations or else all of `start`."""
        fixed = self.start.points if fixed is None else fixed
        rules = Rules(self.walking, fixed=fixed, kerbs=self.kerbs)
        for constraint in self.constraints:
            rules = constraint.restrict(rules)
        return rules


@dataclass(frozen=True)
class Selection:
    """The stations that a method chose, and what it learnt on the way.

    Attributes
    ----------
    kept
        The stations of the problem's `start` that stay.
    new
        The stations that it adds, with no numbers yet.
    closed
        How many stands the user asked it to close.
    candidates, upper_bound
        From a search: the sites that it considered, and a value that no choice of them could beat.
    unused_candidates, unopened
        From a search: how many of the user's candidates could not be used, and how many of the
        stations that were asked for would have served nobody.
    hotspots_left_out
        How many hotspots got no station, by the reason in words.
    is_capped
        Where hotspots had to earn their stations: whether --max-stations ended the list.
    """

    kept: Stations
    new: Stations = NO_STATIONS
    closed: int = 0
    candidates: Places | None = None
    upper_bound: float | None = None
    unused_candidates: int | None = None
    unopened: int | None = None
    hotspots_left_out: Mapping[str, int] = field(default_factory=dict)
    is_capped: bool | None = None

    @property
    def points(self) -> Points:
        """Where all the open stations stand."""
        return join_points(self.new.points, self.kept.points)

    @property
    def decisions(self) -> int:
        """How many stations were opened or closed to suit the trips."""
        return self.new.size + self.closed


class SitingMethod:
    """A way to choose new stations. This plainest one adds none, and keeps those that it is given.

    `AtHotspots` and `BySearch` are the other two.
    """

    #: What the method makes largest, "access" or "served", if it has such a goal.
    goal: str | None = None
    #: Whether `choose_again` repeats the method, so that it can be tested on unseen trips.
    is_testable: bool = False

    def choose(self, demand: Demand, problem: SitingProblem, workers: Workers) -> Selection:
        """Choose the stations for these trips. Raises InputError if the problem has no answer."""
        return Selection(problem.start)

    def choose_again(
        self, part: Demand, problem: SitingProblem, selection: Selection, workers: Workers
    ) -> Points:
        """Choose from a part of the trips, with no more new stations than `selection` has.

        It settles for what it can place, and gives the positions of all the open stations.
        """
        return problem.start.points

    def alternatives(
        self, demand: Demand, problem: SitingProblem, workers: Workers
    ) -> Iterator[tuple[str | int, Points]]:
        """The stations that it would choose with one thing less to allow for.

        Each comes after the keyword of the constraint that was relaxed, or after the number of the
        phase, from 1, that was sited with no other phase in view.
        """
        return iter(())
