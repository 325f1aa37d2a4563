"""Check a saved summary, and fill in what the release that saved it did not record.

Only the keys that every release has written are required. So a field can be added to the summary,
at any depth, and every saved plan still opens.
"""

from contextlib import suppress
from functools import cache, reduce
from operator import or_
from pathlib import Path
from types import UnionType
from typing import Any, TypedDict, cast, get_args, get_origin, get_type_hints, is_typeddict

import msgspec
import pandas as pd

from geodbscan._core.sphere import Points
from geodbscan.evaluation.closures import Today
from geodbscan.plans.summary import PlanSummary
from geodbscan.validation import overlap

#: Every saved summary has these. Never add to them.
_REQUIRED = """
    format version rows_read rows_kept rejected trips inputs period time_basis method eps_m
    min_samples reason hotspots outliers walk_m settings warnings stations distance served
    served_share access goal existing baseline hotspots_without_station days unserved credits
    lineage
""".split()  # noqa: SIM905


def check(saved: dict[str, Any]) -> None:
    """Raise a KeyError if a required key is missing, or a ValidationError for a wrong type."""
    for key in _REQUIRED:
        if key not in saved:
            raise KeyError(key)
    recorded = {key: value for key, value in saved.items() if value is not None or key in _REQUIRED}
    msgspec.convert(recorded, _with_optional_keys(PlanSummary))


@cache
def _with_optional_keys(kind: Any) -> Any:
    """The same type, in which no TypedDict at any depth requires any key."""
    if is_typeddict(kind):
        fields = {key: _with_optional_keys(hint) for key, hint in get_type_hints(kind).items()}
        return TypedDict(kind.__name__, fields, total=False)  # type: ignore[operator]
    members = tuple(map(_with_optional_keys, get_args(kind)))
    if isinstance(kind, UnionType):
        return reduce(or_, members)
    return get_origin(kind)[members] if members else kind


def completed(saved: dict[str, Any], folder: Path) -> PlanSummary:
    """The summary with every key of today's: worked out where it can be, and otherwise None."""
    summary = saved | {key: None for key in get_type_hints(PlanSummary) if key not in saved}
    if "today" not in saved:
        summary["today"] = _today(summary)
    if "chosen_from" not in saved:
        summary["chosen_from"] = _chosen_from(summary, folder)
    if "warning_details" not in saved:
        summary["warning_details"] = [
            {"kind": "unknown", "values": {}, "finding": text, "advice": ""}
            for text in saved["warnings"]
        ]
    return cast(PlanSummary, summary)


def _today(summary: dict[str, Any]) -> Today | None:
    before = summary["closed"]["before"] if summary["closed"] else summary["existing"]
    if before is None:
        return None
    return {
        "stations": before["stations"],
        "served": round(before["served_share"] * summary["trips"]),
        "served_share": before["served_share"],
        "access": before["access"],
    }


def _chosen_from(summary: dict[str, Any], folder: Path) -> str | None:
    """A plan that expects less than it serves was chosen from its own trips, which it has saved."""
    if summary["expected_share"] in (None, summary["served_share"]):
        return None
    with suppress(OSError, ValueError):  # Whatever needs the trips says that they are damaged.
        trips = pd.read_parquet(
            folder / "trips.parquet", columns=["lat", "lon", "time", "rejected"]
        )
        kept = trips[trips["rejected"].isna()]
        times = kept["time"].to_numpy("datetime64[us]")
        return overlap.sample_text([overlap.lowest_hashes(Points.of(kept), times)])
    return None
