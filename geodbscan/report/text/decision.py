"""The report's first screen: the proposal, and the things that a committee asks about it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodbscan._core.sphere import Points, distance_m
from geodbscan._core.units import counted, distance_text, percent, share_text
from geodbscan.evaluation.by_district import OUTSIDE
from geodbscan.inputs.geography.towns import nearest_towns
from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import PlanSummary
from geodbscan.report import privacy
from geodbscan.report.text import plan_text, review_text
from geodbscan.stations import name_forms
from geodbscan.trips.filters import DAYS

#: As many names as a sentence can carry, and the most letters of each.
_MOST_NAMED, _LONGEST_NAME = 3, 70
#: A station is around a listed town or neighbourhood if it is this near to its middle.
_AROUND_M = 3000
#: A district with under this share of all trips is too small to call the worst served.
_LEAST_DISTRICT_SHARE = 0.01


class Shares(NamedTuple):
    """The share that today's stands serve, if there are any, and the share to expect."""

    today: float | None
    planned: float


class Answer(NamedTuple):
    """One of the committee's questions, and the sentences that answer it."""

    question: str
    text: str
    #: The id of the section that says more.
    section: str


def shares(summary: PlanSummary) -> Shares:
    """The shares to set side by side. A plan that changes nothing has only its own."""
    expected, today = summary["expected_share"], summary["today"]
    planned = summary["served_share"] if expected is None else expected
    return Shares(today["served_share"] if today and _is_a_change(summary) else None, planned)


def _is_a_change(summary: PlanSummary) -> bool:
    return bool(plan_text.new_stations(summary) or any(plan_text.stands_changed(summary)))


def proposal(summary: PlanSummary) -> str:
    """What is proposed and what it does, in one sentence."""
    today, planned = shares(summary)
    walk = f"within a {distance_text(summary['walk_m'])} walk"
    if not summary["stations"] and today is None:
        return "No station is proposed for these pickups."
    if today is None:
        kind = "station" if plan_text.new_stations(summary) else "existing stand"
        verb = "puts" if summary["stations"] == 1 else "put"
        share = plan_text.only(planned) + percent(planned)
        return f"{counted(summary['stations'], kind)} {verb} {share} of pickups {walk}."
    subject, is_singular = _subject(summary)
    ending = "s" if is_singular else ""
    show = share_text if percent(today) == percent(planned) else percent
    if show(today) == show(planned):
        return f"{subject} leave{ending} the pickups {walk} at {percent(planned)}."
    verb = "raise" if planned > today else "lower"
    return f"{subject} {verb}{ending} the pickups {walk} from {show(today)} to {show(planned)}."


def _subject(summary: PlanSummary) -> tuple[str, bool]:
    """What the plan does to today's stands, as a sentence's subject, and if that is singular."""
    new = plan_text.new_stations(summary)
    closed, moved = plan_text.stands_changed(summary)
    if not (closed or moved):
        return counted(new, "new stand"), new == 1
    if new == closed:
        return f"Moving {counted(closed + moved, 'stand')}", True
    counts = {"closing": closed, "moving": moved, "opening": new}
    (verb, count), *others = [(verb, count) for verb, count in counts.items() if count]
    actions = [f"{verb.title()} {counted(count, 'stand')}", *(f"{v} {n:,}" for v, n in others)]
    return plan_text.listed(actions), True


def answers(found: PlanData) -> list[Answer]:
    """The answers to those questions that this plan has anything to say on."""
    place = "Where they go" if plan_text.new_stations(found.summary) else "Where they are"
    parts = [
        (place, _where(found), "map"),
        ("Who is still left out", _left_out(found), "left-out"),
        ("How sure this is", _sureness(found.summary), "checks"),
        ("What it takes", _needs(found), "list"),
        ("Today's stands", _advice(found.summary), "stands-today"),
    ]
    joined = [Answer(question, " ".join(said), section) for question, said, section in parts]
    return [answer for answer in joined if answer.text]


def _advice(summary: PlanSummary) -> Iterator[str]:
    if summary["review"]:
        yield review_text.verdicts_line(summary["review"])
        yield from review_text.consequences(summary["review"])


def _name(name: str) -> str:
    """A name that is short enough for a sentence. A street loses whole phrases from its end."""
    while len(name) > _LONGEST_NAME and name_forms.is_on_street(name):
        name = name.rpartition(", ")[0]
    return plan_text.shortened(name, _LONGEST_NAME)


def _located(name: str, found: PlanData) -> str:
    """A place's name after "is", or "" if it has none, as in a plan of an earlier release."""
    areas = {(found.summary["near"] or "").rpartition(", ")[0]}
    for layer, column in ((found.tables.districts, "district"), (found.tables.by_area, "name")):
        if layer:
            areas.update(layer.table.get(column, ()))
    return name and name_forms.located(_name(name), areas)


def _where(found: PlanData) -> Iterator[str]:
    table = found.tables.stations
    some = table if table["existing"].all() else table[~table["existing"]]
    if not len(some):
        return
    spread = _spread(some)
    # With nothing to group the stations by, the busiest few must say where they are.
    busiest = some.nlargest(1 if spread else _MOST_NAMED, "trips_served")
    first, *others = busiest.to_dict("records")
    if spread:
        yield spread
    place = _located(first["name"], found)
    subject = "The busiest is number" if len(some) > 1 else "It is number"
    trips = f"with {_trips(first['trips_served'], found.summary)} of these pickups"
    yield ", ".join(filter(None, [f"{subject} {first['station']}", place, trips])) + "."
    for other in others:
        if other["name"]:
            yield f"Number {other['station']} is {_located(other['name'], found)}."


def _spread(stations: pd.DataFrame) -> str:
    """The districts, streets or neighbourhoods that have the most stations, or "" if none has two.

    The first of those kinds is used that is known for most of the stations.
    """
    if len(stations) <= _MOST_NAMED:
        return ""
    labels = stations.reindex(columns=["district", "street"]).astype("str").fillna("")
    points = Points.of(stations)
    towns, middles = nearest_towns(points)
    around = pd.Series(map(name_forms.town_middle, towns))
    for homes, preposition, kind in (
        (labels["district"], "in", "district"),
        (labels["street"], "on", "street"),
        (around.where(distance_m(points, middles) <= _AROUND_M, ""), "around", "place"),
    ):
        counts = homes[homes != ""].value_counts()
        if 2 * counts.sum() > len(stations) and counts.iloc[0] > 1:
            return _groups(counts, len(stations), preposition, kind)
    return ""


def _groups(counts: pd.Series, total: int, preposition: str, kind: str) -> str:
    """Say how many of the `total` stations are in each of the places that have most."""
    (first, most), *others = [
        (f"{preposition} {_name(str(name))}", count)
        for name, count in counts.head(_MOST_NAMED).items()
    ]
    if most == total:
        return f"All {total:,} are {first}."
    groups = [f"{most:,} are {first}", *(f"{count:,} {place}" for place, count in others)]
    text = f"Of the {total:,}, {plan_text.listed(groups)}."
    if len(counts) > _MOST_NAMED and counts.sum() == total:
        text += (
            f" The rest are {preposition} {counted(len(counts) - _MOST_NAMED, f'other {kind}')}."
        )
    return text


def _trips(count: int, summary: PlanSummary) -> str:
    """A count of trips near some place, which is rough if their positions are estimates."""
    return f"about {plan_text.about(count)}" if summary["estimated"] else f"{count:,}"


def _left_out(found: PlanData) -> Iterator[str]:
    summary = found.summary
    missed = summary["trips"] - summary["served"]
    if not missed:
        yield "None of these pickups is left out."
        return
    share = percent(missed / summary["trips"])
    yield (
        f"{_trips(missed, summary).capitalize()} of these pickups ({share}) "
        f"{'has' if missed == 1 else 'have'} no station within a walk."
    )
    # The bar above has the share to expect, and two figures for one thing need a reason.
    expected = percent(1 - shares(summary).planned)
    if expected != share:
        yield f"On new trips, {expected} are expected to have none."
    if summary["unserved"]:
        gap = summary["unserved"][0]
        name = f" is {_located(gap['name'], found)}, and" if gap["name"] else ""
        yield f"The largest gap{name} has about {plan_text.about(gap['trips'])} of these pickups."
    if found.tables.districts and summary["stations"]:
        table = found.tables.districts.table
        table = table[table["trips"] >= _LEAST_DISTRICT_SHARE * summary["trips"]]
        table = table[table["district"] != OUTSIDE]
        if len(table) > 1:
            worst = table.loc[table["served_share"].idxmin()]
            yield (
                f"Of the busier districts, {_name(worst['district'])} does worst, with "
                f"{percent(worst['served_share'])} served."
            )
    yield from _lose_their_stand(found.tables.closed)


def _lose_their_stand(closed: pd.DataFrame | None) -> Iterator[str]:
    """The pickups whose stand closes or moves, and how many of those are left with no station."""
    if closed is None or not closed["trips_served"].sum():
        return
    trips, lost = int(closed["trips_served"].sum()), int(closed["trips_lost"].sum())
    lose = "loses the stand it has" if trips == 1 else "lose the stand they have"
    if not lost:
        rest = "but another is within a walk"
    elif lost == trips:
        rest = "and no other is within a walk"
    else:
        rest = f"and {lost:,} of them {'has' if lost == 1 else 'have'} no other within a walk"
    yield f"{counted(trips, 'pickup')} {lose} today, {rest}."


def _weekly_peak(found: PlanData) -> Iterator[str]:
    """The busiest hour of a usual week, if the trips cover every weekday and may be shown."""
    times_covered = found.counts.covered.by_weekday
    means = privacy.by_weekday_and_hour(found) / np.maximum(times_covered, 1)
    if not means.any(axis=1).all():
        return
    day, hour = np.unravel_index(means.argmax(), means.shape)
    clock = " UTC" if found.summary["time_basis"] == "UTC" else ""
    hours = f"from {hour:02}:00 to {(hour + 1) % 24:02}:00{clock}"
    yield f"The week is busiest on {DAYS[day].title()}s {hours}."


def _sureness(summary: PlanSummary) -> Iterator[str]:
    if not summary["stations"]:
        return
    yield from plan_text.likely_range(summary)
    later = summary["holdout_share"]
    if later is not None:
        yield f"A plan made from the earlier days alone served {percent(later)} of the later days."
    if summary["estimated"]:
        yield "The trips' exact places are not known, so the true share may lie outside that range."
    if summary["distance"] != "street":
        yield "Real walks along streets are longer than straight lines, so fewer will be this near."


def _needs(found: PlanData) -> Iterator[str]:
    summary, table = found.summary, found.tables.stations
    new, stands = table[~table["existing"]], table[table["existing"]]
    if not len(table):
        return
    built = counted(len(new), "new station") if len(new) else "No new station"
    if "bays" in table and len(new):
        built += f", with {counted(int(new['bays'].sum()), 'bay')} on "
        built += f"{distance_text(float(new['kerb_m'].sum()))} of kerb"
        if _bays_needed(new) > new["bays"].sum():
            built += f", where they need {_bays_needed(new):,}"
    yield f"{built}."
    phases = summary["phases"]
    if phases:
        counts = plan_text.listed([f"{phase['stations']:,}" for phase in phases])
        yield f"They are built in {counted(len(phases), 'phase')}, which end with {counts}."
    closed, moved = plan_text.stands_changed(summary)
    if closed or moved:
        yield f"{plan_text.closures_text(summary)}."
    staying = len(stands) - moved
    if staying:
        yield f"{counted(staying, 'existing stand')} {'stays' if staying == 1 else 'stay'}."
    if len(stands):
        yield from _stands_bays(stands)
    if summary["over_capacity"]:
        yield plan_text.overflow_line(summary["over_capacity"])
    if "bays" not in table and len(new):
        yield "The bays, or spaces for waiting taxis, have not been counted."
    if "bays" in table:
        yield f"The bays rest on three assumptions: {plan_text.bay_guesses(summary)}."
        yield from plan_text.bay_range(summary)
    yield from _weekly_peak(found)


def _bays_needed(stations: pd.DataFrame) -> int:
    """A plan that was saved by version 0.2.0 or earlier has only `bays`."""
    return int(stations.get("bays_needed", stations["bays"]).sum())


def _stands_bays(stands: pd.DataFrame) -> Iterator[str]:
    """The bays that today's stands need, beside those that they have where that is known."""
    if "bays" not in stands:
        return
    has = stands.reindex(columns=["max_bays"])["max_bays"]
    known, others = stands[has.notna()], stands[has.isna()]
    if len(known):
        they = "Those whose bays are known" if len(others) else "They"
        yield f"{they} have {counted(int(has.sum()), 'bay')}, and need {_bays_needed(known):,}."
    if len(others):
        they = "The others" if len(known) else "They"
        yield f"{they} need {counted(_bays_needed(others), 'bay')}."
