"""What a reader must know before trusting a plan, in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points
from geodbscan._core.units import counted, distance_text, percent, share_text
from geodbscan.demand.areas import ROUNDED, ZONES
from geodbscan.hotspots.outlines import Hotspots
from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import PlanSummary, Record
from geodbscan.siting import screening
from geodbscan.walking.straight import StraightLine

#: A hotspot this many walks across is much too wide for one station.
WIDE_IN_WALKS = 4
#: A few bad rows are in every file. Past this share, the file or its reading may be at fault.
_MOST_REJECTED = 0.05
#: A place this far from every given stand may lie beyond the area that their file covers.
_FAR_FROM_STANDS_M = 2000
_MUCH_OF_THE_GAIN = 0.1
_NO_FAULT = ("filtered", "cancelled", "not_pickup", "empty", "refund")


def trip_warnings(record: Record, hotspots: Hotspots | None, trips_per_record: float) -> list[str]:
    """About the trips, whatever the command."""
    repeats = _repeats(hotspots, trips_per_record) if hotspots and not record["estimated"] else ()
    return [*_coarse(record), *repeats, *_rejected(record)]


def plan_warnings(found: PlanData) -> list[str]:
    """About the stations."""
    summary = found.summary
    by_hotspot = summary["goal"] is None and summary["settings"]["base"] is None
    return [
        *(_empty(summary) if by_hotspot else ()),
        *_thin(found),
        *(_wide(found) if by_hotspot else ()),
        *_far_from_stands(found),
        *_left_out(summary),
        *_unreached(summary),
    ]


def _empty(summary: PlanSummary) -> Iterator[str]:
    """Why no hotspot got a station, unless a rule of the user's is the reason."""
    settings, reasons = summary["settings"], set(summary["hotspots_without_station"])
    new = summary["stations"] - (summary["existing"]["stations"] if summary["existing"] else 0)
    if summary["capped"] is not None and not new and reasons <= {screening.CHANCE}:
        where = "No place that is open to a new station" if _has_rules(summary) else "No place"
        yield (
            f"{where} has more trips than chance would put there, so no hotspot would hold on "
            "other trips. Stations can still shorten walks. Site a set number with --stations."
        )
    elif not summary["hotspots"]:
        within = f"within {distance_text(summary['eps_m'])}" if summary["eps_m"] else "together"
        wider = "a larger --eps or " if summary["eps_m"] else ""
        size = counted(summary["min_samples"] or settings["min_samples"], "trip")
        yield (
            f"No hotspot was found: nowhere has {size} {within}. "
            f"Try {wider}a smaller --min-samples, or place a set number with --stations."
        )


def _has_rules(summary: PlanSummary) -> bool:
    return any(summary["settings"][name] for name in ("existing", "exclude", "streets"))


def _thin(found: PlanData) -> Iterator[str]:
    """Stations with under one trip a day, once the file's share of all trips is allowed for."""
    stations, share = found.tables.stations, found.summary["settings"]["sample_share"]
    if "trips_per_day" not in stations:
        return
    if 2 * (thin := (stations["trips_per_day"] < 1).sum()) > len(stations):
        sample = "" if share else " If the file is only a sample, say so with --sample-share."
        yield (
            f"{thin:,} of {counted(len(stations), 'station')} {'sees' if thin == 1 else 'see'} "
            f"under one trip a day, which is thin demand for a station.{sample}"
        )


def _wide(found: PlanData) -> Iterator[str]:
    """Hotspots that have a station, and that one station cannot serve."""
    hotspots, walk_m = found.tables.hotspots, found.summary["walk_m"]
    span_m = hotspots["span_m"].to_numpy()
    has_station = hotspots["hotspot"].isin(found.tables.stations["hotspot"]).to_numpy()
    if len(wide := np.flatnonzero((span_m > WIDE_IN_WALKS * walk_m) & has_station)):
        widest = wide[span_m[wide].argmax()]
        is_auto = found.summary["settings"]["eps_m"] == "auto"
        yield (
            f"{counted(len(wide), 'hotspot')} {'is' if len(wide) == 1 else 'are'} much wider than "
            f"a {distance_text(walk_m)} walk: hotspot {widest + 1} is "
            f"{distance_text(span_m[widest])} across. One station cannot serve all of such a "
            f"hotspot. Try {'' if is_auto else '--eps auto or '}--stations."
        )


def _far_from_stands(found: PlanData) -> Iterator[str]:
    """New stations where the file of stands has none, which may be where it stops."""
    stations, closed = found.tables.stations, found.tables.closed
    stands, new = stations[stations["existing"]], stations[~stations["existing"]]
    if not (len(stands) and len(new)):
        return
    given = Points.of(pd.concat([stands, closed]))
    apart_m = StraightLine(_FAR_FROM_STANDS_M).finder(given)(Points.of(new)).walk_m
    far = new[apart_m > _FAR_FROM_STANDS_M]
    coverage = found.tables.coverage.set_index("station_added")["served"]
    added = coverage - coverage.shift(fill_value=0)
    gain, far_gain = (int(added[own["station"]].sum()) for own in (new, far))
    if far_gain and far_gain >= _MUCH_OF_THE_GAIN * gain:
        yield (
            f"{percent(far_gain / gain)} of the gain comes from {counted(len(far), 'new station')} "
            f"over {distance_text(_FAR_FROM_STANDS_M)} from every given stand "
            f"({_station_numbers(far['station'].tolist())}). If there are ranks there already, as "
            "at an airport, the gain is smaller. Add them to --existing, or keep to the stands' "
            "part of town with --area."
        )


def _station_numbers(numbers: list[int]) -> str:
    return f"station {', '.join(map(str, numbers[:12]))}" + ", ..." * (len(numbers) > 12)


def _coarse(record: Record) -> Iterator[str]:
    if (estimated := record["estimated"]) and estimated["positions"] != ZONES:
        what = "rounded coordinates" if estimated["positions"] == ROUNDED else "zone centres"
        yield (
            f"The positions are too coarse for a {distance_text(record['walk_m'])} walk: "
            f"{counted(record['trips'], 'trip')} sit on {counted(estimated['areas'], 'point')}, "
            f"which look like {what}. Each was taken as the area that it stands for. If they are "
            "real ranks or doors, give --exact-positions."
        )


def _repeats(hotspots: Hotspots, trips_per_record: float) -> Iterator[str]:
    top = hotspots.top_spot_trips
    if resting := int(((top >= 5 * trips_per_record) & (4 * top >= hotspots.trips)).sum()):
        verb = "rests" if resting == 1 else "rest"
        yield (
            f"{resting:,} of {counted(len(top), 'hotspot')} {verb} on one "
            "repeated coordinate, which has a quarter or more of the trips there. That can be a "
            "rank with one recorded position, a depot or a stuck meter. Check each station's "
            "top_spot_share, or try --max-repeats."
        )


def _left_out(summary: PlanSummary) -> Iterator[str]:
    """What the cap and the user's rules kept out of the plan, and stands that it could spare."""
    if summary["capped"]:
        yield (
            f"The cap of {counted(summary['settings']['max_stations'], 'station')} ended the list, "
            "and not the data: more hotspots would earn one. Raise --max-stations to see them."
        )
    for reason in (screening.CLOSED, screening.CROWDED, screening.WEAK):
        if count := summary["hotspots_without_station"].get(reason):
            yield f"{counted(count, 'hotspot')} got no station: {reason}."
    if unopened := summary["stations_not_opened"]:
        yield (
            f"Of the stations asked for, {unopened:,} would serve nobody and "
            f"{'was' if unopened == 1 else 'were'} not opened. "
            f"The plan has {counted(summary['stations'], 'station')}."
        )
    if unused := summary["candidates_left_out"]:
        yield (
            f"{counted(unused, 'candidate')} could not be used: repeated, excluded, off the "
            "streets or too near an existing stand."
        )
    if summary["existing"] and (idle := summary["existing"]["idle"]):
        yield f"Existing stands that serve almost nobody: {len(idle):,} ({_station_numbers(idle)})."


def _unreached(summary: PlanSummary) -> Iterator[str]:
    if off := summary["off_street"]:
        yield (
            f"The street file does not reach {counted(off, 'trip')} "
            f"({share_text(off / summary['trips'])}). They count as not served."
        )
    if (cut_off := summary["no_path"]) and summary["stations"]:
        yield f"No street path joins {counted(cut_off, 'trip')} to any station."


def without_crs(record: Record) -> Iterator[str]:
    """About trips for which the user has named no coordinate system."""
    if (record["near"] or "").endswith(", China") and "crs" not in (record["reading"] or {}):
        yield (
            "Many feeds in China are in GCJ-02, which lies hundreds of metres off other maps. If "
            "this one is, give --crs gcj02. If it is plain GPS, --crs EPSG:4326 says so."
        )


def _rejected(record: Record) -> Iterator[str]:
    faults = {why: n for why, n in record["rejected"].items() if n and why not in _NO_FAULT}
    if (share := sum(faults.values()) / record["rows_read"]) > _MOST_REJECTED:
        reasons = ", ".join(f"{count:,} {why.replace('_', ' ')}" for why, count in faults.items())
        yield f"{share_text(share)} of the rows were rejected ({reasons})."
