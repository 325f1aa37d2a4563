"""A diff's result in sentences, for the page, the terminal and the notebook."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import cast

from geodbscan._core.units import counted, distance_text, share_text
from geodbscan.plans.summary import DiffSummary, Period, PlanSummary, Rescoring
from geodbscan.report.text import plan_text
from geodbscan.report.text.for_readers import period_text

#: The most letters of a plan's or a district's name that a sentence can carry.
_LONGEST_NAME = 60


def walk_text(summary: DiffSummary | Rescoring) -> str:
    return plan_text.walk_text(cast(PlanSummary, summary))  # It reads only keys that they all have.


def names(summary: DiffSummary) -> tuple[str, str]:
    """What a sentence calls the plan before and the plan after: by folder, or else by letter."""
    first, second = (_shown(summary["names"][side] or "") for side in ("before", "after"))
    if first and second and first != second:
        return f'plan "{first}"', f'plan "{second}"'
    return "plan A" + f' ("{first}")' * bool(first), "plan B" + f' ("{second}")' * bool(second)


def _shown(name: str) -> str:
    return plan_text.shortened(name, _LONGEST_NAME)


def _opening(text: str) -> str:
    """The text as the start of a sentence. Unlike `capitalize`, it leaves a name's letters."""
    return text[0].upper() + text[1:]


def key(summary: DiffSummary) -> str:
    """Which plan is which. The page's tables and map have room only for a letter."""
    before, after = (
        f' ("{_shown(name)}")' if name else ""
        for name in (summary["names"]["before"], summary["names"]["after"])
    )
    return f"Plan A{before} is the plan before, and plan B{after} the plan after."


def _is_same(summary: DiffSummary) -> bool:
    return not any(count for change, count in summary["changes"].items() if change != "kept")


def answer(summary: DiffSummary) -> str:
    """The result in one sentence."""
    gained, lost = summary["trips_gained"], summary["trips_lost"]
    a, b = names(summary)
    if not (summary["before"]["stations"] or summary["after"]["stations"]):
        return "Neither plan has a station, so no trip is served by either."
    if not (gained or lost):
        over_time = _over_time(summary)
        if _is_same(summary) and over_time:
            return f"The same stations serve {over_time}."
        if _is_same(summary):
            return f"{_opening(a)} and {b} have the same stations, so no trip gains or loses."
        return (
            f"{_opening(b)} serves the same trips as {a}: none gains a station, and none loses one."
        )
    net = abs(gained - lost)
    size = f"{net:,} {'more' if gained > lost else 'fewer'} {'trip' if net == 1 else 'trips'} than"
    gain = f"{gained:,} {'gains' if gained == 1 else 'gain'}" if gained else "none gains"
    lose = f"{lost:,} {'loses' if lost == 1 else 'lose'}" if lost else "none loses"
    return (
        f"{_opening(b)} serves {size if net else 'as many trips as'} {a}: "
        f"{gain} a station within a walk, and {lose} one."
    )


def stations_line(summary: DiffSummary) -> str:
    """How many stations each plan has, and how many were kept, moved, added and removed."""
    before, after = summary["before"]["stations"], summary["after"]["stations"]
    if _is_same(summary):
        return f"Each has {counted(after, 'station')}."
    old, new = (counted(count, "station") if count else "no station" for count in (before, after))
    changes = ", ".join(f"{n:,} {change}" for change, n in summary["changes"].items() if n)
    a, b = names(summary)
    return f"{_opening(a)} has {old} and {b} has {new}: {changes}."


def district_lines(summary: DiffSummary) -> Iterator[str]:
    """The districts whose served trips rise most, and those where they fall most."""
    for rows, verb in (
        (summary["districts_gaining"], "gain"),
        (summary["districts_losing"], "lose"),
    ):
        if not rows:
            continue
        changes = [
            f"{_shown(row['district'])} ({row['trips_gained'] - row['trips_lost']:+,})"
            for row in rows
        ]
        subject = f"district that {verb}s" if len(rows) == 1 else f"districts that {verb}"
        link = "is" if len(rows) == 1 else "are"
        yield f"The {subject} most, in trips served, {link} {plan_text.listed(changes)}."


def context(summary: DiffSummary) -> Iterator[str]:
    """What to read the answer against."""
    before, after = summary["before"], summary["after"]
    if not (before["stations"] or after["stations"]):
        return
    yield stations_line(summary)
    over_time = _over_time(summary)
    if over_time and _is_same(summary):
        return  # The answer has both shares. On B's trips alone there is nothing to compare.
    share = _course(share_text(before["served_share"]), share_text(after["served_share"]))
    access = _course(f"{before['access']:.3f}", f"{after['access']:.3f}")
    trips = counted(summary["trips"], "trip")
    if over_time:
        trips = f"the {trips} in {names(summary)[1]}"
    yield f"Of {trips}, the share within {walk_text(summary)}, {share}. Access {access}."
    if over_time:
        yield f"Each on its own trips, the plans serve {over_time}."
    yield from district_lines(summary)


def _over_time(summary: DiffSummary) -> str | None:
    """As in "52.5% in April, 50.9% in May", if the plans differ in their trips and in no more."""
    own = summary["before_as_planned"]
    if own is None or own["differs_in"] != ["trips"]:
        return None
    first, second = own["period"], None if summary["one_door"] else summary["period"]
    when = [f"in {name}" for name in names(summary)]
    if first and second and first != second:
        days = first["first"], first["last"], second["first"], second["last"]
        with_year = len({day[:4] for day in days}) > 1
        when = [_when(first, with_year), _when(second, with_year)]
    shares = own["served_share"], summary["after"]["served_share"]
    return f"{share_text(shares[0])} {when[0]}, {share_text(shares[1])} {when[1]}"


def _when(period: Period, with_year: bool) -> str:
    """A whole calendar month by its name, and any other period by its dates."""
    first, last = date.fromisoformat(period["first"]), date.fromisoformat(period["last"])
    year = f" {last.year}" if with_year else ""
    if first == last.replace(day=1) and (last + timedelta(days=1)).day == 1:
        return f"in {last:%B}{year}"
    return period_text(period).removesuffix(f" {last.year}") + year


def _course(before: str, after: str) -> str:
    return f"stays at {after}" if before == after else f"goes from {before} to {after}"


def basis(summary: DiffSummary) -> Iterator[str]:
    """What a reader would not assume: that A was scored again, or matched by position."""
    own = summary["before_as_planned"]
    if own:
        words = {"trips": "different trips", "walk": "a different walk"}
        words["streets"] = "different streets"
        if own["distance"] != summary["distance"]:
            words["streets"] = "a different measure of distance"
        a, b = names(summary)
        yield (
            f"The plans were made with {' and '.join(words[name] for name in own['differs_in'])}, "
            f"so both are scored here on the trips of {b}, with its walk. The report of {a} "
            f"has {share_text(own['served_share'])} of {counted(own['trips'], 'trip')} within "
            f"{walk_text(own)}."
        )
    has_both = summary["before"]["stations"] and summary["after"]["stations"]
    if has_both and summary["matched_by"] == "position":
        yield (
            "The plans number their stations differently, so stations are matched by position: "
            f"the nearest pairs first, up to {distance_text(summary['walk_m'])} apart."
        )
