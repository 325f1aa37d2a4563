"""Who is served, in the colours and words that the live map and the still one share."""

from typing import NamedTuple

from geodbscan._core.units import distance_text
from geodbscan.evaluation.overview import BOTH, GAINED, LOST, NEITHER
from geodbscan.plans.results import PlanData
from geodbscan.report import style


class Fate(NamedTuple):
    """What the trips of one fate are called, and their colour."""

    label: str
    colour: str


#: In a diff, what stays the same is grey.
DIFF_FATES = {
    GAINED: Fate("Gain a station", style.BLUE),
    LOST: Fate("Lose a station", style.ORANGE),
    BOTH: Fate("Served by both", style.GREY),
    NEITHER: Fate("Served by neither", "#d5d8d6"),
}


def plan_question(walk_m: float) -> str:
    """The question that a plan's map answers, which heads its key."""
    return f"Who has a station within a {distance_text(walk_m)} walk?"


def plan_fates(plan: PlanData) -> dict[int, Fate]:
    """The words and the colour for each fate of a plan's trips, in the order of a key.

    A key lists only the fates that some trips have.
    """
    trips, today = plan.overview.dots.trips_by_fate, plan.summary["today"]
    # A plan that version 0.2.0 or earlier saved does not say which trips its stands serve.
    return served_fates(today is not None and today["served"] == trips[BOTH] + trips[LOST])


def served_fates(knows_today: bool) -> dict[int, Fate]:
    """The same, given whether it is known which trips today's stands serve."""
    return {
        BOTH: Fate("Served today", style.GREY),
        GAINED: Fate("Added by this plan" if knows_today else "Served by this plan", style.BLUE),
        NEITHER: Fate("Still left out" if knows_today else "Left out", style.ORANGE),
        LOST: Fate("Lost by this plan", style.PLUM),
    }
