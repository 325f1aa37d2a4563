"""Count each stand's recorded departures by date and hour."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Floats, Ints, tally
from geodbscan._core.parts import Parts
from geodbscan.demand.model import RowResults
from geodbscan.evaluation.recorded.stand_use import stand_ids
from geodbscan.evaluation.time.peaks import weekly_rates
from geodbscan.evaluation.time.timeline import Timeline, count_by_time
from geodbscan.stations.table import Stations
from geodbscan.trips.counts import TripCounts
from geodbscan.trips.stand_ids import StandIds
from geodbscan.walking.model import is_served


class Departures(NamedTuple):
    """The departures from a plan's stands.

    Attributes
    ----------
    timeline
        A place is a station's row from 1, or 0 for a trip that left from none of them.
    are_known
        By station: whether it is a stand with an id, so that its departures can be told.
    """

    timeline: Timeline
    are_known: Flags

    @property
    def column(self) -> pd.arrays.IntegerArray:
        """By station, its departures in all, or a blank where they are not known."""
        counts = self.timeline.counts
        trips = tally(counts["place"], counts["trips"], len(self.are_known) + 1)[1:]
        return pd.arrays.IntegerArray(trips.astype(np.int64), ~self.are_known)


def count_departures(
    outcomes: Parts[RowResults], stations: Stations, counts: TripCounts
) -> Departures:
    """Count the trips that name each of a plan's stands. `counts` are the same trips' totals."""
    stands = stand_ids(stations)
    timeline = count_by_time(outcomes, partial(_left_from, stands), counts)
    return Departures(timeline, np.isin(np.arange(stations.size), stands.rows))


def departure_rates(
    departures: Departures,
    outcomes: Parts[RowResults],
    stations: Stations,
    today: Stations,
    counts: TripCounts,
    walk_m: float,
) -> Floats:
    """The departures an hour that each station is to have room for, in a usual week.

    Those are its own, and those of any closed stand whose pickups it now serves.

    Parameters
    ----------
    departures
        What `count_departures` gave for the `outcomes`, `stations` and `counts`.
    today, walk_m
        The stands before any closure, and the walking distance.

    Returns
    -------
    array of shape (stations, 168)
        With NaN for a station whose departures are not known.
    """
    stands, earlier, timeline = stand_ids(stations), stand_ids(today), departures.timeline
    if earlier.rows_by_id.keys() - stands.rows_by_id.keys():
        place_of = partial(_left_from_or_sent_to, stands, earlier, walk_m)
        timeline = count_by_time(outcomes, place_of, counts)
    rates = weekly_rates(timeline.counts.query("place > 0"), stations.size + 1, counts.covered)[1:]
    return np.where(departures.are_known[:, None], rates, np.nan)


def _left_from(stands: StandIds, outcome: RowResults) -> Ints:
    return stands.left_from(outcome.rows) + 1


def _left_from_or_sent_to(
    stands: StandIds, earlier: StandIds, walk_m: float, outcome: RowResults
) -> Ints:
    place = _left_from(stands, outcome)
    if outcome.station is None:  # Rows that are known only by area have no nearest station.
        return place
    has_lost_stand = (place == 0) & (earlier.left_from(outcome.rows) >= 0)
    return np.where(has_lost_stand & is_served(outcome.walk_m, walk_m), outcome.station + 1, place)
