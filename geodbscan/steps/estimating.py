"""Turn trips that are known only by zone, or by a coarse position, into demand."""

import math
from dataclasses import replace
from typing import NamedTuple

from geodbscan._core.arrays import sum_by_key
from geodbscan._core.sphere import cell_centres, cell_ids
from geodbscan.demand.areas import MOST_AREAS, Areas, coarse_areas, zone_areas
from geodbscan.demand.model import Demand, totals
from geodbscan.demand.sampling import draw_sample, join_spots
from geodbscan.demand.spots import Spots
from geodbscan.options.settings import Settings
from geodbscan.trips.loading import Trips
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.sample_shares import least_share

#: Exact trips are summed in cells of a GPS fix's error, so that no made-up position is a real one.
_LIKE_CELL_M = 12.0
#: More exact trips than this make the spread no truer, and every later stage slower.
_LIKE_POSITIONS = 500_000


class Recorded(NamedTuple):
    """Areas, and the trips at each one's anchor."""

    areas: Areas
    spots: Spots


def find_areas(
    demand: Demand, trips: Trips, reading: ReadSettings, settings: Settings
) -> Recorded | None:
    """What the positions stand for, or None if they are exact."""
    if not trips.zones and (settings["exact_positions"] or totals(demand)[1] > MOST_AREAS):
        return None
    spots = join_spots(demand.each(_whole, "Looking at the positions"))
    if trips.zones:
        return Recorded(zone_areas(trips.zones, spots.points), spots)
    counts, polygons = trips.counts, reading.zones.polygons if reading.zones else None
    from_shares = counts.rows_kept * math.ceil(1 / least_share(reading.shares))
    are_counts = reading.weight is not None or counts.trips > from_shares
    areas = coarse_areas(spots, counts.rows_kept, settings["walk_m"], are_counts, polygons)
    return areas and Recorded(areas, spots)


def _whole(spots: Spots) -> Spots:
    """With no cap on repeats, since a position that stands for an area is meant to repeat."""
    return spots._replace(counted=spots.trips)


def like_spots(demand: Demand) -> Spots:
    """The exact trips that count, in small cells."""
    sample = draw_sample(demand, _LIKE_POSITIONS).spots
    ids, trips = sum_by_key(cell_ids(sample.points, _LIKE_CELL_M), sample.counted)
    return Spots(cell_centres(ids, _LIKE_CELL_M), trips, trips)


def with_unused_options(trips: Trips, settings: Settings) -> Trips:
    """The trips, with a warning if they are exact and an option for areas was given."""
    unused = [flag for flag in ("--zones", "--like") if settings.has(flag[2:])]
    said = (
        f"The trips have exact positions, which were used. So {' and '.join(unused)} had no effect."
    )
    warnings = [*trips.origin.warnings, *[said] * bool(unused)]
    return replace(trips, origin=replace(trips.origin, warnings=warnings))
