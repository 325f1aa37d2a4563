"""Measure a set of stations against the trips, and write down the figures."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points, join_points
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, Sample
from geodbscan.demand.reader import Trips
from geodbscan.demand.spots import evenly_thinned
from geodbscan.evaluation import overview as overviews
from geodbscan.evaluation.coverage import measure_coverage, opening_order
from geodbscan.evaluation.districts import measure_districts
from geodbscan.evaluation.holdout import Holdout
from geodbscan.evaluation.profiles import days_covered, measure_profiles
from geodbscan.evaluation.scoring import Score, assign, random_baseline, score
from geodbscan.hotspots.choice import Found
from geodbscan.hotspots.outlines import outline_hotspots
from geodbscan.plans.results import FORMAT, Findings
from geodbscan.request import Request
from geodbscan.siting.rules import Budget, Ground
from geodbscan.siting.site import Placement, Stations
from geodbscan.walking.model import Walking
from geodbscan.walking.straight import StraightLine
from geodbscan.walking.streets import Streets

#: An existing stand is idle with under this share of the trips of an average station.
IDLE_SHARE = 0.05
_MOST_STREET_PIECES = 150_000


@dataclass(frozen=True)
class Run:
    """The trips, and the hotspots that were found in them."""

    trips: Trips
    request: Request
    sample: Sample
    found: Found
    workers: Workers

    def record(self) -> dict[str, Any]:
        """What every command's summary starts with."""
        counts, origin, found = self.trips.counts, self.trips.origin, self.found
        dates = counts.by_date.index.strftime("%Y-%m-%d")
        return {
            "format": FORMAT,
            "version": version("geodbscan"),
            "rows_read": counts.rows_read,
            "rows_kept": counts.rows_kept,
            "rejected": counts.rejected,
            "trips": counts.trips,
            "inputs": origin.inputs,
            "period": {"first": dates[0], "last": dates[-1]} if len(dates) else None,
            "time_basis": origin.time_basis,
            "method": self.request.clustering.method,
            **found.setting._asdict(),
            "reason": found.reason,
            "hotspots": found.hotspots.centres.size,
            "outliers": counts.trips - int(found.hotspots.trips.sum()),
            "walk_m": self.request.ground.walking.walk_m,
            "reading": origin.options,
            "settings": self.request.settings,
            "warnings": list(origin.warnings),
        }


def assess(run: Run, placement: Placement, holdout: Holdout | None) -> Findings:
    request, counts, stations = run.request, run.trips.counts, placement.stations
    walking, hotspots, sample = request.ground.walking, run.found.hotspots, run.sample.spots
    goal = request.rule.goal if isinstance(request.rule, Budget) else None
    total, demand = assign(run.found.demand, walking, stations.points)
    order = opening_order(sample, walking, stations.points, stations.existing, goal or "access")
    coverage, lost = measure_coverage(demand, walking, stations.points, order, total.trips)
    overview = overviews.take_overview(demand, walking, float(np.median(sample.points.lat)))
    districts = request.districts and measure_districts(
        demand, request.districts, stations.points, walking.walk_m
    )
    cell_m = max((run.found.setting.eps_m or 60) / 4, 10)
    outlines = outline_hotspots(demand, hotspots, cell_m, run.workers)
    on_streets = isinstance(walking, Streets)
    summary = run.record() | {
        "stations": stations.points.size,
        "distance": walking.name,
        "served": total.served,
        **total.figures(),
        "goal": goal,
        "upper_bound": placement.sited and placement.sited.upper_bound,
        **_rivals(run, demand, stations, total),
        "hotspots_without_station": placement.left_out,
        "candidates_left_out": placement.sited and placement.sited.left_out,
        "off_street": overview.off_street if on_streets else None,
        "no_path": overview.no_path if on_streets else None,
        **_holdout_figures(holdout),
    }
    outcomes, days = demand.outcomes(), days_covered(counts.by_date)
    profiles = measure_profiles(
        outcomes, stations.points.size, walking.walk_m, days, request.sizing
    )
    more: dict[str, Any] = {"trips_lost_if_closed": lost}
    more |= {"stable": holdout.stable} if holdout else {}
    if on_streets or request.settings["site"] == "pickup" or request.ground.exclude:
        more["moved_m"] = stations.moved_m.round(1)
    more |= profiles.columns | ({"district": districts.of_station} if districts else {})
    candidates = None
    if placement.sited:
        points, names = placement.sited.candidates
        candidates = pd.DataFrame({"candidate": np.arange(1, points.size + 1), **points._asdict()})
        candidates = candidates.assign(name=names) if any(names) else candidates
    return Findings(
        summary | {"days": days, "bays": int(more["bays"].sum()) if request.sizing else None},
        _station_table(stations, total).assign(**more),
        hotspots,
        outlines,
        coverage,
        candidates,
        districts,
        profiles,
        overview,
        _busiest(overview.dots, walking, stations.points),
        _street_reach(walking, stations.points) if isinstance(walking, Streets) else None,
        outcomes,
        counts,
        run.trips.origin,
    )


def _station_table(stations: Stations, total: Score) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "station": np.arange(1, stations.points.size + 1),
            **stations.points._asdict(),
            "hotspot": pd.arrays.IntegerArray(
                stations.hotspot.astype(int) + 1, stations.hotspot < 0
            ),
            "trips_served": total.by_station,
            "name": pd.array(stations.names, dtype="str"),
            "existing": stations.existing,
            "top_spot_share": (total.top_spot_trips / np.maximum(total.by_station, 1)).round(4),
        }
    )


def _rivals(run: Run, demand: Demand, stations: Stations, total: Score) -> dict[str, Any]:
    """The figures that this plan's own should be read against."""
    ground: Ground = run.request.ground
    walking, stands, count = ground.walking, ground.existing.points, stations.points.size
    few, _ = evenly_thinned(run.sample.spots, 30_000)
    figures: dict[str, Any] = dict.fromkeys(("largest_hotspots", "existing", "straight_line"))
    figures["baseline"] = random_baseline(few, walking, count, run.workers)
    if isinstance(run.request.rule, Budget) and (new := count - stands.size):
        centres, placed = walking.stand(run.found.hotspots.centres, ground.centroid_snap_m)
        largest = centres.take(np.flatnonzero(placed)[:new])
        rival = score(demand, walking, join_points(largest, stands))
        figures["largest_hotspots"] = {"stations": largest.size, **rival.figures()}
    if stands.size:
        alone = score(demand, walking, stands)
        idle = stations.existing & (total.by_station < max(IDLE_SHARE * total.served / count, 1))
        figures["existing"] = {
            "stations": stands.size,
            "served": alone.served,
            **alone.figures(),
            "added_by_new": total.served - alone.served,
            "idle": (np.flatnonzero(idle) + 1).tolist(),
        }
    if isinstance(walking, Streets):
        straight = score(demand, StraightLine(walking.walk_m), stations.points)
        figures["straight_line"] = straight.figures()
    return figures


def _holdout_figures(holdout: Holdout | None) -> dict[str, Any]:
    return {
        "holdout_from": holdout and holdout.first_late_day,
        "holdout_trips": holdout and holdout.late.trips,
        "holdout_share": holdout and holdout.late.served_share,
        "holdout_access": holdout and holdout.late.access,
    }


def _busiest(dots: overviews.Dots, walking: Walking, stations: Points) -> pd.DataFrame:
    points, trips = overviews.busiest_spots(dots, 15, 5)
    station, walk_m = walking.finder(stations)(points)
    return pd.DataFrame(
        {**points._asdict(), "trips": trips, "station": station + 1, "walk_m": walk_m}
    )


def _street_reach(streets: Streets, stations: Points) -> list[tuple[Points, Points]]:
    """For as many of the first stations as a page has room for."""
    shown = stations.take(slice(overviews.MOST_STATIONS))
    sheds, pieces = streets.catchments(shown, streets.walk_m), 0
    reach: list[tuple[Points, Points]] = []
    while len(reach) < shown.size and pieces < _MOST_STREET_PIECES:
        reach.append(sheds.pieces(len(reach)))
        pieces += reach[-1][0].size
    return reach
