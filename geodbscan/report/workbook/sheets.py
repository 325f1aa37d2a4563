"""What each sheet of a plan's workbook holds."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import PlanSummary
from geodbscan.report import privacy
from geodbscan.report.text import decision, for_readers, plan_text, review_text
from geodbscan.report.workbook import columns
from geodbscan.report.workbook.columns import ACCESS, COUNT, SHARE, Column
from geodbscan.report.workbook.writing import Line, Sheet, write_workbook

#: A sheet has these even if it has no rows.
_ALWAYS_SHOWN = ("station", "name", "lat", "lon")
#: In closed.csv these mean something else than in stations.csv.
_OF_CLOSED = {"trips_served": "trips_before", "moved_m": "moves_m"}


def write_plan(found: PlanData, path: Path) -> None:
    """Write plan.xlsx. It has sheets for today's stands and for districts if the plan has any."""
    stations, known = found.tables.stations, columns.station_columns(found.summary)
    stands = _todays_stands(stations, found.tables.closed)
    new = stations[~stations["existing"]].drop(columns="existing")
    sheets = [_station_sheet("New stations", new, stands, known)]
    if len(stands):
        sheets.append(_station_sheet("Today's stands", stands, new, known))
    if found.tables.districts:
        table = found.tables.districts.table
        sheets.append(_sheet("Districts", table, columns.DISTRICTS, frozen_columns=1))
    write_workbook(list(_summary(privacy.page_summary(found))), sheets, path)


def _todays_stands(stations: pd.DataFrame, closed: pd.DataFrame | None) -> pd.DataFrame:
    """One row for each of today's stands, where it is now. Those that close or move come last."""
    stands = stations[stations["existing"]].drop(columns="existing").set_index("station")
    if closed is None or not len(closed):
        return stands.reset_index()
    gone = closed.rename(columns=_OF_CLOSED)
    numbers = closed["station"].fillna(0).to_numpy(int)  # One may close before it has a number.
    # A stand that moves is in both tables. For one that closes, this row is blank.
    planned = stands.astype(object).reindex(numbers).set_axis(gone.index)
    gone = gone.astype(object).combine_first(planned)
    gone = gone.assign(
        change=np.where(planned["lat"].isna(), "closes", "moves"),
        new_lat=planned["lat"],
        new_lon=planned["lon"],
    )
    staying = stands[~stands.index.isin(numbers)].assign(change="stays")
    return pd.concat([staying.reset_index().astype(object), gone], ignore_index=True)


def _station_sheet(
    title: str, table: pd.DataFrame, others: pd.DataFrame, known: Mapping[str, Column]
) -> Sheet:
    """A sheet of some stations, without the blank columns that are ours or are the `others`'."""

    def is_filled(rows: pd.DataFrame, name: str) -> bool:
        return name in rows and bool((rows[name].dropna().astype(object) != "").any())

    unused = [
        name
        for name in table
        if name not in _ALWAYS_SHOWN and not is_filled(table, name)
        if name in known or is_filled(others, name)
    ]
    return _sheet(title, table.drop(columns=unused), known, frozen_columns=2)


def _sheet(
    title: str, table: pd.DataFrame, known: Mapping[str, Column], frozen_columns: int
) -> Sheet:
    """A sheet with the `known` columns in their order, and then the rest under their own names."""
    names = [name for name in known if name in table]
    names += [name for name in table if name not in known]
    shown = [known.get(name, Column(str(name))) for name in names]
    return Sheet(title, shown, table[names], frozen_columns)


def _summary(summary: PlanSummary) -> Iterator[Line]:
    """The proposal, its figures, and what a reader needs in order to judge them."""
    yield Line("Proposal", decision.proposal(summary))
    scope = [for_readers.filters(summary), for_readers.scope(summary)]
    if summary["estimated"]:
        scope += plan_text.estimate_lines(summary)
    yield Line("Data", " ".join(filter(None, scope)))
    yield from (line for line in _figures(summary) if line.value is not None)
    if summary["bays"] is not None:
        yield Line("The bays assume that", f"{plan_text.bay_guesses(summary)}.")
    for sentence in plan_text.constraint_lines(summary):
        yield Line("Constraint", sentence)
    if review := summary["review"]:
        sentences = [review_text.verdicts_line(review), *review_text.consequences(review)]
        yield Line("Today's stands", " ".join(sentences))
    for warning in summary["warning_details"]:
        yield Line("Before you rely on this", warning["finding"])
    for credit in summary["credits"]:
        yield Line("Credit", credit)
    yield Line("Made with", f"geodbscan {summary['version']}")


def _figures(summary: PlanSummary) -> Iterator[Line]:
    """The main figures. The value is None for one that the plan does not have."""
    today = summary["today"]
    yield Line("Stations in the plan", summary["stations"], COUNT)
    yield Line("New stations", plan_text.new_stations(summary), COUNT)
    if today:
        closed, moved = plan_text.stands_changed(summary)
        yield Line("Stands today", today["stations"], COUNT)
        yield Line("Stands that this plan closes", closed, COUNT)
        yield Line("Stands that this plan moves", moved, COUNT)
    yield Line(f"Longest walk, by {summary['distance']} (m)", summary["walk_m"], COUNT)
    yield Line("Trips", summary["trips"], COUNT)
    if today:
        yield Line("Trips served today", today["served"], COUNT)
        yield Line("Share served today (%)", today["served_share"], SHARE)
        yield Line("Access today (0 to 1)", today["access"], ACCESS)
    yield Line("Trips served by the plan", summary["served"], COUNT)
    yield Line("Share served by the plan (%)", summary["served_share"], SHARE)
    yield Line("Access with the plan (0 to 1)", summary["access"], ACCESS)
    yield Line("Share to expect on new trips (%)", summary["expected_share"], SHARE)
    for end, share in zip(("low", "high"), summary["expected_share_range"] or (), strict=False):
        yield Line(f"Its likely range, {end} end (%)", share, SHARE)
    yield Line("Bays in the plan", summary["bays"], COUNT)
    yield Line("Bays needed", summary["bays_needed"], COUNT)
