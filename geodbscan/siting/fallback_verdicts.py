"""Say why a next-best place that beats its station was not chosen, or that it is better."""

from collections.abc import Mapping
from typing import Any, NamedTuple

#: The values of `verdict`. A place that beats its station on neither figure has none.
BETTER, UNSURE, NO_BETTER = "better", "unsure", "no better"
#: A sheet gives access to four decimals, and a smaller gain shows as none.
_LEAST_ACCESS_GAIN = 0.00005
#: A gain on a sample is taken for real if it is this many standard errors.
_SURE_ERRORS = 2


class HowSited(NamedTuple):
    """How a station came to stand where it does.

    Attributes
    ----------
    goal
        "access" or "served": the figure that its plan goes by.
    is_chosen, is_searched
        Whether this run chose its place, and whether the run chose by search and not by hotspot.
    allowed_for
        In words, what siting allowed for that the figures of a move leave out.
    kerb_m
        The kerb that its bays take.
    """

    goal: str
    is_chosen: bool
    is_searched: bool
    allowed_for: list[str]
    kerb_m: float


def verdict(place: Mapping[str, Any], station: HowSited) -> tuple[str, str]:
    """Judge a next-best place against its station. The first reason that applies is given.

    Parameters
    ----------
    place
        A row of `next_best`, with its length of free kerb as `free_m`.
    station
        How the station was sited.

    Returns
    -------
    tuple of str
        The verdict and its reason. Both are "" if the place beats the station on neither figure.
    """
    gains = {
        "served": place["trips_lost"] < 0,
        "access": place["access_lost"] < -_LEAST_ACCESS_GAIN,
    }
    if not any(gains.values()):
        return "", ""
    if place["free_m"] < station.kerb_m:
        return NO_BETTER, "Its kerb is too short for this station's bays."
    if not gains[station.goal]:
        if station.goal == "access":
            return NO_BETTER, "It serves more trips, but walks are longer. The plan goes by access."
        return NO_BETTER, "Walks are shorter, but it serves no more trips. The plan goes by trips."
    if -place["goal_lost"] < _SURE_ERRORS * place["goal_error"]:
        return UNSURE, "The figures are from a sample of the trips, and this gain is within chance."
    if place["counted_lost"] >= 0:
        return (
            NO_BETTER,
            "It gains only by trips that siting discounts, such as routines or events.",
        )
    if not station.is_chosen:
        return BETTER, "This station was placed by hand, or kept from an earlier plan."
    if not station.is_searched:
        return BETTER, "This station was put at its hotspot, and other kerbs were not compared."
    if station.allowed_for:
        left_out = " and ".join(station.allowed_for)
        return UNSURE, f"These figures leave out {left_out}, which siting allowed for."
    return BETTER, "The search does not try every kerb, and it missed this one."
