"""Notice what a reader must know before trusting a plan. `geodbscan.notices` has the words."""

from collections.abc import Iterator

import pandas as pd

from geodbscan._core.sphere import Points
from geodbscan.demand.areas import ROUNDED, ZONES
from geodbscan.errors import Notice, notice
from geodbscan.hotspots.outlines import Hotspots
from geodbscan.hotspots.trends import FALLING, GONE
from geodbscan.plans.results import PlanTables
from geodbscan.plans.summary import PlanSummary, Record
from geodbscan.siting import screening
from geodbscan.walking.straight import StraightLine

#: A hotspot this many walks across is much too wide for one station.
WIDE_IN_WALKS = 4
#: A few bad rows are in every file. Past this share, the file or its reading may be at fault.
_MOST_REJECTED = 0.05
#: A place this far from every given stand may lie beyond the area that their file covers.
_FAR_FROM_STANDS_M = 2000
#: Stations that far are worth a warning if they bring this share of the plan's gain.
_MUCH_OF_THE_GAIN = 0.1
#: A hotspot rests on one coordinate if that has this many records, and this share of its trips.
_REPEATED_RECORDS, _REPEATED_SHARE = 5, 0.25
#: Rows that are rejected for these reasons are sound, and only not wanted.
_NO_FAULT = ("filtered", "cancelled", "not_pickup", "empty", "refund")


def trip_notices(
    record: Record, hotspots: Hotspots | None, trips_per_record: float, has_crs: bool
) -> Iterator[Notice]:
    """The warnings about the trips, whatever the command.

    Parameters
    ----------
    record, hotspots
        What the summary says of the trips, and their hotspots if any were sought.
    trips_per_record
        How many trips one observation stands for, on average.
    has_crs
        Whether the user has named the trips' coordinate system.

    Yields
    ------
    Notice
    """
    estimated = record["estimated"]
    if estimated and estimated["positions"] != ZONES:
        yield notice(
            "coarse_positions",
            walk_m=record["walk_m"],
            trips=record["trips"],
            points=estimated["areas"],
            are_rounded=estimated["positions"] == ROUNDED,
        )
    if hotspots and not estimated:
        top = hotspots.top_spot_trips
        is_repeated = top >= _REPEATED_RECORDS * trips_per_record
        count = int((is_repeated & (top >= _REPEATED_SHARE * hotspots.trips)).sum())
        if count:
            yield notice("hotspots_on_one_coordinate", count=count, hotspots=len(top))
    faults = {
        why: rows for why, rows in record["rejected"].items() if rows and why not in _NO_FAULT
    }
    rejected_share = sum(faults.values()) / record["rows_read"]
    if rejected_share > _MOST_REJECTED:
        yield notice("many_rows_rejected", share=rejected_share, reasons=faults)
    if (record["near"] or "").endswith(", China") and not has_crs:
        yield notice("maybe_shifted_in_china")


def plan_notices(summary: PlanSummary, tables: PlanTables) -> Iterator[Notice]:
    """The warnings about the stations of a plan with this summary and these tables."""
    is_by_hotspot = summary["goal"] is None and summary["settings"]["base"] is None
    if is_by_hotspot:
        yield from _no_station(summary)
    lacking = [place["name"] for place in summary["must_serve"] or () if not place["station"]]
    if lacking:
        yield notice("places_without_station", places=lacking)
    yield from _thin_demand(summary, tables.stations)
    if is_by_hotspot:
        yield from _wide_hotspots(summary, tables)
    yield from _far_from_stands(tables)
    yield from _on_falling_demand(tables.stations)
    yield from _left_out(summary)
    off_street = summary["off_street"]
    if off_street:
        yield notice("trips_off_street", trips=off_street, share=off_street / summary["trips"])
    if summary["no_path"] and summary["stations"]:
        yield notice("trips_with_no_path", trips=summary["no_path"])


def _no_station(summary: PlanSummary) -> Iterator[Notice]:
    """Why no hotspot got a station, unless a rule of the user's is the reason."""
    settings = summary["settings"]
    stands = summary["existing"]["stations"] if summary["existing"] else 0
    was_screened = summary["capped"] is not None
    only_by_chance = set(summary["hotspots_without_station"]) <= {screening.CHANCE}
    if was_screened and summary["stations"] == stands and only_by_chance:
        has_rules = any(settings[name] for name in ("existing", "exclude", "streets"))
        yield notice("only_chance_clumps", has_rules=has_rules)
    elif not summary["hotspots"]:
        min_samples = summary["min_samples"] or settings["min_samples"]
        yield notice("no_hotspot", eps_m=summary["eps_m"], min_samples=min_samples)


def _thin_demand(summary: PlanSummary, stations: pd.DataFrame) -> Iterator[Notice]:
    """Most stations see under one trip a day, once the file's share of all trips is allowed for."""
    if "trips_per_day" not in stations:
        return
    thin = int((stations["trips_per_day"] < 1).sum())
    if 2 * thin > len(stations):
        knows_share = bool(summary["settings"]["sample_share"])
        yield notice("thin_demand", count=thin, stations=len(stations), knows_share=knows_share)


def _wide_hotspots(summary: PlanSummary, tables: PlanTables) -> Iterator[Notice]:
    """Hotspots that have a station, and that one station cannot serve."""
    hotspots = tables.hotspots[tables.hotspots["hotspot"].isin(tables.stations["hotspot"])]
    span_m = hotspots.set_index("hotspot")["span_m"]
    wide = span_m[span_m > WIDE_IN_WALKS * summary["walk_m"]]
    if len(wide):
        yield notice(
            "wide_hotspots",
            count=len(wide),
            walk_m=summary["walk_m"],
            widest=int(wide.idxmax()),
            span_m=float(wide.max()),
            is_eps_auto=summary["settings"]["eps_m"] == "auto",
        )


def _far_from_stands(tables: PlanTables) -> Iterator[Notice]:
    """New stations where the file of stands has none, which may be where that file stops."""
    stations = tables.stations
    stands, new = stations[stations["existing"]], stations[~stations["existing"]]
    if not (len(stands) and len(new)):
        return
    given = Points.of(pd.concat([stands, tables.closed]))
    apart_m = StraightLine(_FAR_FROM_STANDS_M).finder(given)(Points.of(new)).walk_m
    far = new[apart_m > _FAR_FROM_STANDS_M]
    served = tables.coverage.set_index("station_added")["served"]
    added = served - served.shift(fill_value=0)
    gain, far_gain = int(added[new["station"]].sum()), int(added[far["station"]].sum())
    if far_gain and far_gain >= _MUCH_OF_THE_GAIN * gain:
        yield notice(
            "gain_far_from_stands",
            share=far_gain / gain,
            stations=far["station"].tolist(),
            distance_m=_FAR_FROM_STANDS_M,
        )


def _on_falling_demand(stations: pd.DataFrame) -> Iterator[Notice]:
    """New stations whose trips are shrinking against the city's, or have stopped."""
    if "trend" not in stations:
        return
    shrinking = stations[~stations["existing"] & stations["trend"].isin((FALLING, GONE))]
    if len(shrinking):
        gone = shrinking["station"][shrinking["trend"] == GONE].tolist()
        yield notice("new_on_falling_demand", stations=shrinking["station"].tolist(), gone=gone)


def _left_out(summary: PlanSummary) -> Iterator[Notice]:
    """What the cap and the user's rules kept out of the plan, and stands that it could spare."""
    if summary["capped"]:
        yield notice("capped", max_stations=summary["settings"]["max_stations"])
    for reason in (screening.CLOSED, screening.CROWDED, screening.WEAK):
        count = summary["hotspots_without_station"].get(reason)
        if count:
            yield notice("hotspots_without_station", count=count, reason=reason)
    if summary["stations_not_opened"]:
        unopened = summary["stations_not_opened"]
        yield notice("stations_not_opened", count=unopened, stations=summary["stations"])
    if summary["candidates_left_out"]:
        yield notice("candidates_left_out", count=summary["candidates_left_out"])
    if summary["existing"] and summary["existing"]["idle"]:
        yield notice("idle_stands", stations=summary["existing"]["idle"])
