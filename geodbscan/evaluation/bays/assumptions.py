"""Settle the three assumptions behind the bays, and say where each came from."""

import math
from typing import NamedTuple, TypedDict

from geodbscan.errors import InputError
from geodbscan.evaluation.bays.queueing import BaySizing

GIVEN, MEASURED = "given", "measured"
NEEDS_ALL_THREE = (
    "Bays need all of --dwell (how long a taxi waits), --sample-share (how much of all trips the "
    "file holds) and --stand-share (how many riders would use a stand). A guess at any of them "
    "would mislead. The wait can be measured from GPS traces, and the share of riders with "
    "--from-stand, where there are enough trips."
)


class Assumption(TypedDict):
    """A figure, and whether it was "given" or "measured"."""

    value: float
    source: str


class Assumptions(TypedDict):
    """What every number of bays rests on. Where files have their own shares, the sample's is 1."""

    dwell_s: Assumption
    sample_share: Assumption
    stand_share: Assumption


class BayFigures(NamedTuple):
    """The figures of `BaySizing` as far as one source has them, with None for the others."""

    dwell_s: float | None = None
    sample_share: float | None = None
    stand_share: float | None = None

    def filled_from(self, others: "BayFigures") -> "BayFigures":
        """These figures, and the others wherever these have none."""
        return BayFigures(*(own or other for own, other in zip(self, others, strict=True)))


def settle_sizing(given: BayFigures, measured: BayFigures, max_bays: int | None) -> BaySizing:
    """The sizing by the given figures, and by measured ones for the rest.

    Raises
    ------
    InputError
        If a figure is neither given nor measured.
    """
    dwell_s, sample_share, stand_share = given.filled_from(measured)
    if not (dwell_s and sample_share and stand_share):
        raise InputError(NEEDS_ALL_THREE)
    were_measured = frozenset(name for name, value in given._asdict().items() if not value)
    return BaySizing(dwell_s, sample_share, stand_share, max_bays or math.inf, were_measured)


def measured_figures(assumptions: Assumptions | None) -> dict[str, float]:
    """Those of a summary's assumptions that were measured, by their options' keywords."""
    if assumptions is None:
        return {}
    both = {"dwell_s": assumptions["dwell_s"], "stand_share": assumptions["stand_share"]}
    return {name: one["value"] for name, one in both.items() if one["source"] == MEASURED}


def assumptions_of(sizing: BaySizing) -> Assumptions:
    """A sizing's figures with their sources, for the summary."""

    def one(name: str) -> Assumption:
        source = MEASURED if name in sizing.measured else GIVEN
        return {"value": getattr(sizing, name), "source": source}

    return {
        "dwell_s": one("dwell_s"),
        "sample_share": one("sample_share"),
        "stand_share": one("stand_share"),
    }
