"""Turn trips that are known only by zone, or by a coarse position, into demand."""

import math
from typing import NamedTuple

from geodbscan._core.arrays import sum_by_key
from geodbscan._core.sphere import cell_centres, cell_ids
from geodbscan._core.workers import Workers
from geodbscan.demand.areas import MOST_AREAS, Areas, coarse_areas, zone_areas
from geodbscan.demand.model import Demand, totals
from geodbscan.demand.sampling import draw_sample, join_spots
from geodbscan.demand.spots import Spots
from geodbscan.demand.spreading import SpreadDemand, lay_out
from geodbscan.errors import InputError
from geodbscan.options.settings import Settings
from geodbscan.trips.loading import Trips
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.sample_shares import least_share
from geodbscan.walking.model import Walking

#: The options that `find_areas` depends on.
AREA_OPTIONS = ("exact_positions", "walk_m")
#: Exact trips are summed in cells of a GPS fix's error, so that no made-up position is a real one.
_LIKE_CELL_M = 12.0
#: More exact trips than this make the spread no truer, and every later stage slower.
_LIKE_POSITIONS = 500_000


class TripsByArea(NamedTuple):
    """Areas, and the trips at the one position that stands for each."""

    areas: Areas
    spots: Spots


def find_areas(
    demand: Demand, trips: Trips, reading: ReadSettings, settings: Settings
) -> TripsByArea | None:
    """Find what the trips' positions stand for.

    Parameters
    ----------
    demand, trips, reading
        The trips merged by position, the same as rows, and how those were read.
    settings
        For the `AREA_OPTIONS`.

    Returns
    -------
    TripsByArea or None
        None if the positions are exact.
    """
    if not trips.zones and (settings["exact_positions"] or totals(demand)[1] > MOST_AREAS):
        return None
    spots = join_spots(demand.each(_uncapped, "Looking at the positions"))
    if trips.zones:
        return TripsByArea(zone_areas(trips.zones, spots.points), spots)
    counts = trips.counts
    most_from_shares = counts.rows_kept * math.ceil(1 / least_share(reading.shares))
    rows_are_counts = reading.weight is not None or counts.trips > most_from_shares
    polygons = reading.zones.polygons if reading.zones else None
    areas = coarse_areas(spots, counts.rows_kept, settings["walk_m"], rows_are_counts, polygons)
    return TripsByArea(areas, spots) if areas else None


def _uncapped(spots: Spots) -> Spots:
    """With no cap on repeats, since a position that stands for an area is meant to repeat."""
    return spots._replace(counted=spots.trips)


def like_spots(demand: Demand) -> Spots:
    """The exact trips that count, in small cells, for areas' trips to be spread like."""
    sample = draw_sample(demand, _LIKE_POSITIONS).spots
    ids, trips = sum_by_key(cell_ids(sample.points, _LIKE_CELL_M), sample.counted)
    return Spots(cell_centres(ids, _LIKE_CELL_M), trips, trips)


def spread_over_areas(
    by_area: TripsByArea,
    trips: Trips,
    walking: Walking,
    like: Spots | None,
    workers: Workers,
    *,
    in_pieces: bool,
) -> SpreadDemand:
    """Make up a position for each trip within its area.

    Parameters
    ----------
    by_area, trips
        The trips as they were recorded, by area and as rows.
    walking
        With streets, trips are spread along them.
    like
        Exact trips to follow. With None, the spread is even.
    workers
        The threads that the demand is to use.
    in_pieces
        Whether a trip may be cut into pieces, which suits siting. Hotspots need trips whole.

    Returns
    -------
    SpreadDemand
    """
    workers.doing("Spreading trips")
    areas, recorded = by_area
    layout = lay_out(areas, recorded.trips, walking.walk_m, walking.stand, like, in_pieces)
    if like is not None and not layout.exact.any():
        raise InputError("No trip of the file for --like lies in any zone that has trips.")
    spots, area = layout.spread(recorded)
    return SpreadDemand(
        spots,
        workers,
        areas=areas,
        area=area,
        recorded=recorded,
        recorded_rows=trips.rows,
        layout=layout,
    )
