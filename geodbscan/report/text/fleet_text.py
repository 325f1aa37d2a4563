"""A fleet's result in sentences, for the page, the terminal, the notebook and the app."""

from geodbscan._core.units import counted, percent
from geodbscan.fleet.replay import BY_SHEET, NEAREST_STATION, STAY
from geodbscan.plans.fleet_results import GIVEN, LATER_DAYS, SAME_TRIPS, FleetSummary
from geodbscan.plans.summary import Period
from geodbscan.report.text.for_readers import period_text

#: The rule that the replay follows, for a dispatcher.
RULE = (
    "Give each call to the nearest free car, and let a car that has dropped off wait where it is "
    "as a spare. Once a minute, send the nearest spare to each station that has fewer cars than "
    "the sheet says, counting those on their way; any car over that number is a spare too."
)
#: What a car does after a drop-off under each rule.
RULE_NAMES = {
    BY_SHEET: "Follows the sheet",
    NEAREST_STATION: "Goes to the nearest station",
    STAY: "Stays where it dropped off",
}
_NOT_REPLAYED = {
    "zones": "the trips have zones and no positions",
    "no dates": "the trips have no dates with times",
    "no drop-offs": "most of the trips have no drop-off position",
}


def answer(summary: FleetSummary) -> str:
    """The result in one sentence."""
    stations, cars = counted(summary["stations"], "station"), summary["cars"]
    if cars is None or summary["within_5_min"] is None:
        held = counted(summary["most_held"], "free car")
        return f"The plan's {stations} should hold {held} in the busiest hour."
    fleet = f"{counted(cars, 'car')} at {stations} {'reaches' if cars == 1 else 'reach'}"
    return f"{fleet} {percent(summary['within_5_min'])} of calls within 5 minutes."


def wait_text(wait_s: float | None) -> str:
    """As in "2 min 05 s"."""
    if wait_s is None:
        return "none"
    minutes, seconds = divmod(round(wait_s), 60)
    return f"{minutes} min {seconds:02} s" if minutes else f"{seconds} s"


def context(summary: FleetSummary) -> list[str]:
    """What a reader needs beside the answer: how the fleet was found, and what was replayed."""
    if summary["not_replayed"]:
        return [
            f"Nothing was replayed, since {_NOT_REPLAYED[summary['not_replayed']]}.",
            _sheet_only(summary),
        ]
    simpler = summary["rules"]
    comparison = (
        f"The same cars would reach {percent(simpler[NEAREST_STATION]['within_5_min'])} if each "
        f"went to the nearest station after a ride, and {percent(simpler[STAY]['within_5_min'])} "
        "if each stayed where it dropped off."
    )
    return list(filter(None, [_search(summary), comparison, _replayed(summary)]))


def figures_line(summary: FleetSummary) -> list[str]:
    """The other figures of a replay as a sentence, or nothing if there was none."""
    if summary["lost_share"] is None or summary["empty_share"] is None:
        return []
    wait, lost = wait_text(summary["mean_wait_s"]), percent(summary["lost_share"])
    return [
        f"The mean wait is {wait}, and {lost} of calls get no car within 10 minutes. "
        f"The cars are empty for {percent(summary['empty_share'])} of their distance."
    ]


def _sheet_only(summary: FleetSummary) -> str:
    if summary["cars"] is None:
        return "The sheet is from the pickups alone. It leaves out the cars that are on a ride."
    ride = wait_text(summary["ride_s"]) if summary["ride_s"] else "an assumed 15 min"
    return (
        f"The sheet is from the pickups alone, for a fleet of {counted(summary['cars'], 'car')} "
        f"and rides of {ride}."
    )


def _search(summary: FleetSummary) -> str:
    found = summary["smallest_fleet"]
    if not found:
        return ""
    if found["is_met"]:
        return f"That is the smallest fleet that reaches {percent(found['target'])}."
    return (
        f"No fleet of up to {counted(found['most_cars'], 'car')} reaches "
        f"{percent(found['target'])}, and the best reaches {percent(found['best_share'])}. This is "
        "the smallest that comes within a point of that. More stations are likely to help more "
        "than more cars."
    )


def _when(summary: FleetSummary, period: Period | None) -> str:
    return f" {period_text(period)}" if period and not summary["one_door"] else ""


def _replayed(summary: FleetSummary) -> str:
    replayed = summary["replayed"]
    assert replayed
    calls = counted(replayed["calls"], "call") + _when(summary, replayed["period"])
    learnt = _when(summary, summary["learnt_period"])
    learnt_from, tried_on = {
        GIVEN: (f"the plan's trips{learnt}", calls),
        LATER_DAYS: (f"the trips{learnt or ' of the earlier days'}", calls),
        SAME_TRIPS: (calls, "the same"),
    }[replayed["which"]]
    return f"The sheet of cars was learnt from {learnt_from}. It was tried on {tried_on}."


def speed(summary: FleetSummary) -> str:
    """How fast empty cars go, and where that figure is from."""
    slowest, fastest = min(summary["speed_kmh"]), max(summary["speed_kmh"])
    speeds = f"{slowest:.3g} km/h" if slowest == fastest else f"{slowest:.3g} to {fastest:.3g} km/h"
    source = {
        "given": "as was given",
        "learnt": "which is the median of each hour's rides",
        "replayed": "which is the median of each hour's replayed rides",
        "assumed": "which is assumed, since no ride shows its speed",
    }
    return f"An empty car covers the straight line at {speeds}, {source[summary['speed_from']]}."
