"""A city's demand with all that is known about it, and the ways in which its trips are counted."""

from dataclasses import dataclass, replace
from operator import methodcaller

from geodbscan._core.workers import Workers
from geodbscan.demand.areas import Areas
from geodbscan.demand.doors import NO_DOORS, Doors, find_doors, with_counted_positions
from geodbscan.demand.events import at_usual_level
from geodbscan.demand.model import Demand, LocalDemand, local
from geodbscan.demand.sampling import Sample, draw_sample, evenly_thinned, record_sample
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand
from geodbscan.hotspots.search import SAMPLE_POSITIONS
from geodbscan.hotspots.significance import SignificanceTest
from geodbscan.plans.summary import Estimated
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.loading import Trips

_DISCOUNTING = "Looking for routines"


@dataclass(frozen=True, eq=False)
class CityDemand:
    """Demand at exact positions.

    Attributes
    ----------
    demand, sample
        The trips by position, and a sample of them that fits in one process.
    doors
        The households' doors among those positions.
    unit
        How many trips each of the demand's stands for. Stations are chosen with any common factor
        taken out of the weights, so that it can change no choice. `in_trips` puts it back.
    """

    demand: Demand
    sample: Sample
    doors: Doors
    unit: int

    @staticmethod
    def of(
        demand: Demand, trips: Trips, least_share: float, workers: Workers, unit: int = 1
    ) -> "CityDemand":
        """Take a sample of the trips' demand, and find its doors.

        `least_share` is the share of all trips that the most thinly sampled file holds.
        """
        sample = draw_sample(demand, SAMPLE_POSITIONS)
        doors = find_doors(demand, trips.rows, trips.counts, least_share, workers)
        return CityDemand(demand.extended(doors.mark, _DISCOUNTING), sample, doors, unit)

    @property
    def estimated(self) -> Estimated | None:
        """How the positions were made up, if they were."""
        return None

    @property
    def areas(self) -> Areas | None:
        """The areas that the trips were spread over, if they were."""
        return None

    @property
    def is_even(self) -> bool:
        """Whether nothing says where in their areas the trips lie."""
        return False

    def discounted(self, *, events: bool, routines: bool) -> "CityDemand":
        """The demand in which `events` count at their places' usual level, and `routines` once.

        Only each spot's `counted` changes, which is what hotspots and siting go by.
        """
        demand = self._without_events() if events else self.demand
        if routines and self.doors.is_routine.any():
            demand = demand.extended(
                with_counted_positions(demand, self.doors).count_once, _DISCOUNTING
            )
        if demand is self.demand:
            return self
        return replace(self, demand=demand, sample=draw_sample(demand, SAMPLE_POSITIONS))

    def _without_events(self) -> Demand:
        return self.demand.extended(at_usual_level, _DISCOUNTING)

    def in_trips(self) -> "CityDemand":
        """The same demand with a `unit` of 1."""
        if self.unit == 1:
            return self
        demand = self._times_unit()
        doors = self.doors._replace(trips=self.doors.trips * self.unit)
        sample = draw_sample(demand, SAMPLE_POSITIONS)
        return replace(self, demand=demand, sample=sample, doors=doors, unit=1)

    def _times_unit(self) -> Demand:
        return self.demand.extended(methodcaller("times", self.unit), "Counting")

    def to_cluster(self) -> tuple[Demand, Sample]:
        """The trips to find hotspots in, and their sample."""
        return self.demand, self.sample

    def labelled(self, clustered: Demand) -> Demand:
        """This demand with each spot's hotspot, given `to_cluster` with those of its own."""
        return clustered

    def significance_test(self, counts: TripCounts, walk_m: float) -> SignificanceTest:
        """What tests whether a place stands out. It counts records, and not weighted trips."""
        demand, sample = self.to_cluster()
        if counts.weights.records * self.unit != counts.trips:
            sample = record_sample(demand, SAMPLE_POSITIONS)
        return SignificanceTest(sample.spots, walk_m)

    def records(self, counts: TripCounts) -> int:
        """How many observations the demand's shape rests on."""
        return counts.weights.records


@dataclass(frozen=True, eq=False)
class EstimatedDemand(CityDemand):
    """Demand at positions that were made up, for trips that are known only by area.

    Attributes
    ----------
    how
        What the summary says about the positions.
    like
        The exact trips that the areas' trips were spread like, if any.
    """

    demand: SpreadDemand
    how: Estimated
    like: Spots | None

    @classmethod
    def of_spread(
        cls, demand: SpreadDemand, how: Estimated, like: Spots | None = None, unit: int = 1
    ) -> "EstimatedDemand":
        """Take a sample of the demand. No door can be told among made-up positions."""
        return cls(demand, draw_sample(demand, SAMPLE_POSITIONS), NO_DOORS, unit, how, like)

    @property
    def estimated(self) -> Estimated:
        return self.how

    @property
    def areas(self) -> Areas:
        return self.demand.areas

    @property
    def is_even(self) -> bool:
        return self.like is None

    def _without_events(self) -> Demand:
        return self.demand.recounted(at_usual_level)

    def _times_unit(self) -> Demand:
        spots, recorded = self.demand.spots, self.demand.recorded
        return replace(
            self.demand,
            spots=spots.with_columns(spots.times(self.unit)),
            recorded=recorded.with_columns(recorded.times(self.unit)),
        )

    def to_cluster(self) -> tuple[Demand, Sample]:
        """An even spread would show only its own grid, so the recorded positions are clustered."""
        if not self.is_even:
            return self.demand, self.sample
        recorded = LocalDemand(self.demand.recorded, self.demand.workers)
        return recorded, draw_sample(recorded, SAMPLE_POSITIONS)

    def labelled(self, clustered: Demand) -> Demand:
        return self.demand.labelled_by_area(local(clustered).spots) if self.is_even else clustered

    def significance_test(self, counts: TripCounts, walk_m: float) -> SignificanceTest:
        """Only positions that were really recorded can show that a place stands out."""
        if self.like is None:
            return super().significance_test(counts, walk_m)
        return SignificanceTest(evenly_thinned(self.like, SAMPLE_POSITIONS).spots, walk_m)

    def records(self, counts: TripCounts) -> int:
        own = counts.weights.records
        return own if self.like is None else min(own, int(self.like.trips.sum()))
