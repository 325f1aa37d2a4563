"""A plan's id, by which a station table that its page saved leads back to it."""

import pandas as pd

from geodbscan.plans.checksums import record_digest
from geodbscan.plans.summary import PlanSummary

#: The keys of a summary that tell plans apart. A change here would orphan every saved page.
_TELLING_KEYS = (
    "rows_read",
    "trips",
    "reading",
    "period",
    "settings",
    "walk_m",
    "served",
    "access",
    "today",
    "lineage",
)
#: Positions count only as finely as a page shows them, so that no search of ids can refine them.
_DECIMALS = 4
#: An id has no digits, since a spreadsheet counts up from a last digit when a cell is filled down.
_HEX_TO_LETTERS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrstv")
_ID_LETTERS = 12


def plan_id(summary: PlanSummary, stations: pd.DataFrame) -> str:
    """Name a plan by its trips, its options, its figures and where its stations stand.

    Parameters
    ----------
    summary, stations
        The plan's summary and measured station table, in memory or as they were saved. Names and
        other labels make no difference, since they can be edited without changing the plan.

    Returns
    -------
    str
        Such as "plan-kdtbqmhrcsvf". It is a digest, from which nothing can be read.
    """
    described = {key: value for key, value in summary.items() if key in _TELLING_KEYS}
    places = stations[["station", "lat", "lon", "existing"]].to_numpy(float).round(_DECIMALS)
    digest = record_digest({**described, "stations": places.tolist()})
    return f"plan-{digest[:_ID_LETTERS].translate(_HEX_TO_LETTERS)}"
