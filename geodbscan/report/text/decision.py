"""The report's first screen: the proposal, and the four things that a committee asks about it."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from geodbscan._core.units import counted, distance_text, percent, share_text
from geodbscan.evaluation.by_district import OUTSIDE
from geodbscan.plans.results import PlanData
from geodbscan.plans.summary import PlanSummary
from geodbscan.report.text import plan_text

#: As many names as a sentence can carry, and the most letters of each.
_MOST_NAMED, _LONGEST_NAME = 3, 70
#: A district with under this share of all trips is too small to call the worst served.
_LEAST_DISTRICT_SHARE = 0.01


class Shares(NamedTuple):
    """The share that today's stands serve, if there are any, and the share to expect."""

    today: float | None
    planned: float


class Answer(NamedTuple):
    question: str
    text: str
    #: The id of the section that says more.
    section: str


def shares(summary: PlanSummary) -> Shares:
    before = summary["closed"]["before"] if summary["closed"] else summary["existing"]
    expected = summary["expected_share"]
    planned = summary["served_share"] if expected is None else expected
    is_changed = _new_count(summary) or _closed_count(summary)
    return Shares(before["served_share"] if before and is_changed else None, planned)


def _new_count(summary: PlanSummary) -> int:
    return summary["stations"] - (summary["existing"]["stations"] if summary["existing"] else 0)


def _closed_count(summary: PlanSummary) -> int:
    return summary["closed"]["stations"] if summary["closed"] else 0


def proposal(summary: PlanSummary) -> str:
    """What is proposed and what it does, in one sentence."""
    new, closed, (today, planned) = _new_count(summary), _closed_count(summary), shares(summary)
    walk = f"within a {distance_text(summary['walk_m'])} walk"
    if not (summary["stations"] or closed):
        return "No station is proposed for these pickups."
    if today is None:
        subject = counted(summary["stations"], "station" if new else "existing stand")
        only = "only " * (0.0005 <= planned < 0.1)
        verb = "puts" if summary["stations"] == 1 else "put"
        return f"{subject} {verb} {only}{percent(planned)} of pickups {walk}."
    if not closed:
        subject = counted(new, "new stand")
    elif new == closed:
        subject = f"Moving {counted(closed, 'stand')}"
    else:
        subject = f"Closing {counted(closed, 'stand')}" + f" and opening {new:,}" * bool(new)
    ending = "s" * (bool(closed) or new == 1)
    show = share_text if percent(today) == percent(planned) else percent
    if show(today) == show(planned):
        return f"{subject} leave{ending} the pickups {walk} at {percent(planned)}."
    verb = "raise" if planned > today else "lower"
    return f"{subject} {verb}{ending} the pickups {walk} from {show(today)} to {show(planned)}."


def answers(found: PlanData) -> list[Answer]:
    """Those that this plan has anything to say on."""
    has_new = _new_count(found.summary) or _closed_count(found.summary)
    parts = [
        ("Where they go" if has_new else "Where they are", _where(found), "map"),
        ("Who is still left out", _left_out(found), "left-out"),
        ("How sure this is", _sureness(found.summary), "checks"),
        ("What it takes", _needs(found), "list"),
    ]
    joined = [Answer(question, " ".join(said), section) for question, said, section in parts]
    return [answer for answer in joined if answer.text]


def _name(name: str) -> str:
    return plan_text.shortened(name, _LONGEST_NAME)


def _is_telling(name: str, found: PlanData) -> bool:
    """Whether a name says more than the town's own."""
    return name not in ("", (found.summary["near"] or "").rpartition(", ")[0])


def _where(found: PlanData) -> Iterator[str]:
    table = found.tables.stations
    some = table if table["existing"].all() else table[~table["existing"]]
    if not len(some):
        return
    homes = some.get("district", pd.Series(dtype="str"))
    homes = homes[homes.fillna("") != ""].value_counts()
    if len(homes) and homes.iloc[0] > 1:
        most = [f"{_name(str(name))} ({count:,})" for name, count in homes[:_MOST_NAMED].items()]
        named = plan_text.listed(most)
        if len(homes) > _MOST_NAMED:
            yield f"They are in {len(homes):,} districts, with the most in {named}."
        else:
            yield f"{'They' if homes.sum() == len(some) else 'Some'} are in {named}."
    first = some.loc[some["trips_served"].idxmax()]
    name = f" ({_name(first['name'])})" if _is_telling(first["name"], found) else ""
    yield (
        f"{'The busiest is number' if len(some) > 1 else 'It is number'} {first['station']}{name}, "
        f"with {first['trips_served']:,} of these pickups."
    )


def _left_out(found: PlanData) -> Iterator[str]:
    summary = found.summary
    if not (missed := summary["trips"] - summary["served"]):
        yield "None of these pickups is left out."
        return
    yield (
        f"{missed:,} of these pickups ({percent(missed / summary['trips'])}) "
        f"{'has' if missed == 1 else 'have'} no station within a walk."
    )
    if summary["unserved"]:
        gap = summary["unserved"][0]
        name = f" is at {_name(gap['name'])}, and" if _is_telling(gap["name"], found) else ""
        yield f"The largest gap{name} has about {plan_text.about(gap['trips'])} of them."
    if found.tables.districts and summary["stations"]:
        table = found.tables.districts.table
        table = table[table["trips"] >= _LEAST_DISTRICT_SHARE * summary["trips"]]
        if len(table := table[table["district"] != OUTSIDE]) > 1:
            worst = table.loc[table["served_share"].idxmin()]
            yield (
                f"Of the busier districts, {_name(worst['district'])} does worst, with "
                f"{percent(worst['served_share'])} served."
            )
    if summary["closed"] and (lost := summary["closed"]["trips_lost"]):
        yield f"The closures leave {counted(lost, 'pickup')} without the stand they have today."


def _sureness(summary: PlanSummary) -> Iterator[str]:
    if not summary["stations"]:
        return
    yield from plan_text.likely_range(summary)
    if (later := summary["holdout_share"]) is not None:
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
    if phases := summary["phases"]:
        counts = plan_text.listed([f"{phase['stations']:,}" for phase in phases])
        yield f"They are built in {counted(len(phases), 'phase')}, which end with {counts}."
    if closed := _closed_count(summary):
        yield f"{counted(closed, 'stand')} close{'s' * (closed == 1)}."
    if len(stands):
        yield f"{counted(len(stands), 'existing stand')} stay{'s' * (len(stands) == 1)}."
        yield from _stands_bays(stands)
    if over := summary["over_capacity"]:
        yield plan_text.overflow_line(over)
    if "bays" not in table and len(new):
        yield "Their bays have not been counted."
    if "bays" in table:
        yield f"The bays rest on three guesses: {plan_text.bay_guesses(summary)}."
        yield from plan_text.bay_range(summary)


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
