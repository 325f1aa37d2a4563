"""What a plan, `hotspots`, `tune` and `compare` find: data only."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan.demand.model import RowResults
from geodbscan.evaluation.by_area import ByArea
from geodbscan.evaluation.by_district import Districts
from geodbscan.evaluation.overview import Dots, Overview
from geodbscan.evaluation.time.timeline import Timeline
from geodbscan.hotspots.knee import KDistances
from geodbscan.plans.summary import HotspotSummary, PlanSummary, Record, TuningSummary
from geodbscan.trips.counts import TripCounts
from geodbscan.validation.other_methods import MethodComparison

#: The columns of sites.geojson. All but the first three are for a next-best place.
SITE_COLUMNS = {"station": "int64", "kind": "str", "name": "str"}
SITE_COLUMNS |= dict.fromkeys(("apart_m", "trips_lost", "access_lost", "free_m"), "float64")
SITE_COLUMNS |= dict.fromkeys(("side", "this_side", "verdict", "why"), "str")
#: A site's map reaches this far each way: a block or so.
SITE_HALF_WIDTH_M = 140.0


class Shapes(NamedTuple):
    """A table, and a shapely shape in degrees for each of its rows."""

    table: pd.DataFrame
    shapes: Any


@dataclass(frozen=True)
class PlanTables:
    """A plan's small tables, each as in the file of its name."""

    stations: pd.DataFrame
    hotspots: pd.DataFrame
    outlines: Any  # shapely polygons, one for each hotspot
    coverage: pd.DataFrame
    station_hours: pd.DataFrame
    candidates: pd.DataFrame | None
    districts: Districts | None
    #: For a plan on streets, the two ends of each stretch of street in each station's reach.
    street_reach: list[tuple[Points, Points]] | None
    closed: pd.DataFrame | None = None
    #: For trips that are known only by area.
    by_area: ByArea | None = None
    #: For a plan on streets: each new station's kerb, and what lies around it.
    kerbs: Shapes | None = None
    sites: Shapes | None = None


@dataclass(frozen=True)
class PlanData:
    """A plan: all that is needed to show it and save it.

    Attributes
    ----------
    summary, tables
        What is saved as summary.json and as the small files.
    timeline, overview
        The trips counted by station and time, and summed for maps and charts.
    outcomes, counts
        Every input row with its results, which may be held on a cluster, and their totals.
    """

    summary: PlanSummary
    tables: PlanTables
    timeline: Timeline
    overview: Overview
    outcomes: Parts[RowResults]
    counts: TripCounts


@dataclass(frozen=True)
class HotspotData:
    """What `hotspots` finds.

    Attributes
    ----------
    summary, events, venues
        As in hotspots.json, events.csv and venues.csv.
    places
        The rows of hotspots.csv and then of part-time.csv, with their outlines. `part` is "" for
        the first kind.
    timeline, dots, counts
        The trips by those places and by time, summed for the map, and in total.
    """

    summary: HotspotSummary
    places: Shapes
    events: pd.DataFrame
    venues: pd.DataFrame
    timeline: Timeline
    dots: Dots
    counts: TripCounts


@dataclass(frozen=True)
class TuningData:
    """tune.json, sweep.csv, and the k-distance curve."""

    summary: TuningSummary
    sweep: pd.DataFrame
    k_distances: KDistances


@dataclass(frozen=True)
class ComparisonData:
    """compare.json, and each method's figures and stations."""

    summary: Record
    compared: MethodComparison
    #: The number of stations that siting was asked for.
    sited_stations: int
