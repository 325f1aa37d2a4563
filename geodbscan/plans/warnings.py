"""What a reader must know before trusting a plan, in plain words."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import weighted_quantile
from geodbscan._core.sphere import chord_to_m
from geodbscan._core.units import counted, distance_text, share_text
from geodbscan.demand.spots import Spots
from geodbscan.hotspots.choice import Found
from geodbscan.hotspots.outlines import Hotspots
from geodbscan.plans.results import Findings
from geodbscan.plans.summary import PlanSummary

#: A hotspot this many walks across is much too wide for one station.
WIDE_IN_WALKS = 4


def plan_warnings(
    found: Findings, clustered: Found | None, sample: Spots, positions: int
) -> list[str]:
    """`sample` is of the plan's trips, which lie at this many distinct `positions`."""
    summary = found.summary
    coarse = list(_coarse(summary, sample, positions))
    by_hotspot = summary["goal"] is None and summary["settings"]["base"] is None
    return [
        *(_empty(summary) if by_hotspot else ()),
        *_thin(found),
        *(_wide(found) if by_hotspot else ()),
        *(coarse or (_repeats(clustered.hotspots) if clustered else ())),
        *_stations(found),
        *_rejected(summary),
    ]


def _empty(summary: PlanSummary) -> Iterator[str]:
    if not summary["hotspots"]:
        within = f"within {distance_text(summary['eps_m'])}" if summary["eps_m"] else "together"
        wider = "a larger --eps or " if summary["eps_m"] else ""
        yield (
            f"No hotspot was found: nowhere has {counted(summary['min_samples'] or 0, 'trip')} "
            f"{within}. Try {wider}a smaller --min-samples, or place a set number with --stations."
        )


def _thin(found: Findings) -> Iterator[str]:
    stations = found.tables.stations
    if "trips_per_day" in stations and 2 * (thin := (stations["trips_per_day"] < 1).sum()) > len(
        stations
    ):
        yield (
            f"{thin:,} of {counted(len(stations), 'station')} see under one trip a day. Either the "
            "file is a sample of the trips, or the demand is too thin for stations."
        )


def _wide(found: Findings) -> Iterator[str]:
    """Hotspots that one station cannot serve."""
    span_m, walk_m = found.tables.hotspots["span_m"].to_numpy(), found.summary["walk_m"]
    wide = np.flatnonzero(span_m > WIDE_IN_WALKS * walk_m)
    if len(wide):
        widest = wide[span_m[wide].argmax()]
        remedy = (
            "--stations"
            if found.summary["settings"]["eps_m"] == "auto"
            else "--eps auto or --stations"
        )
        yield (
            f"{counted(len(wide), 'hotspot')} {'is' if len(wide) == 1 else 'are'} much wider than "
            f"a {distance_text(walk_m)} walk: hotspot {widest + 1} is "
            f"{distance_text(span_m[widest])} across. One station cannot serve all of such a "
            f"hotspot. Try {remedy}."
        )


def _coarse(summary: PlanSummary, sample: Spots, positions: int) -> Iterator[str]:
    """Positions that stand for areas, such as zone centres, and not for kerbs."""
    if 2 * positions > summary["trips"]:
        return
    vectors = sample.points.vectors()
    gaps_m = chord_to_m(KDTree(vectors).query(vectors, [2])[0][:, 0])
    usual_m = min(np.median(gaps_m), weighted_quantile(gaps_m, sample.trips, 0.5))
    if usual_m > summary["walk_m"] / 4:
        yield (
            f"The positions are too coarse for a {distance_text(summary['walk_m'])} walk: "
            f"{counted(summary['trips'], 'trip')} sit on {counted(positions, 'point')}, such as "
            "zone centres or rounded coordinates. The stations mark areas, not kerbs, and the "
            "served share is not to be trusted."
        )


def _repeats(hotspots: Hotspots) -> Iterator[str]:
    top = hotspots.top_spot_trips
    if resting := int(((top >= 5) & (4 * top >= hotspots.trips)).sum()):
        yield (
            f"{resting:,} of {counted(len(top), 'hotspot')} rest on one repeated coordinate, which "
            "has a quarter or more of their trips. That can be a stuck meter, a depot or a regular "
            "customer. Check each station's top_spot_share, or try --max-repeats."
        )


def _stations(found: Findings) -> Iterator[str]:
    """What could not be given a station, used, or reached by street."""
    summary = found.summary
    for reason, count in summary["hotspots_without_station"].items():
        if "existing" not in reason:
            yield f"{counted(count, 'hotspot')} got no station: {reason}."
    if unused := summary["candidates_left_out"]:
        yield (
            f"{counted(unused, 'candidate')} could not be used: repeated, excluded, off the "
            "streets or too near an existing stand."
        )
    if summary["existing"] and (idle := summary["existing"]["idle"]):
        listed = ", ".join(map(str, idle[:12])) + (", ..." if len(idle) > 12 else "")
        yield f"Existing stands that serve almost nobody: {len(idle):,} (station {listed})."
    if off := summary["off_street"]:
        yield (
            f"The street file does not reach {counted(off, 'trip')} "
            f"({share_text(off / summary['trips'])}). They count as not served."
        )
    if (cut_off := summary["no_path"]) and summary["stations"]:
        yield f"No street path joins {counted(cut_off, 'trip')} to any station."


def _rejected(summary: PlanSummary) -> Iterator[str]:
    faults = {why: n for why, n in summary["rejected"].items() if n and why != "filtered"}
    if (share := sum(faults.values()) / summary["rows_read"]) > 0.05:
        reasons = ", ".join(f"{count:,} {why}" for why, count in faults.items())
        yield f"{share_text(share)} of the rows were rejected ({reasons})."
