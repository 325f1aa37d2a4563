"""What `hotspots` finds, in sentences for the page, the terminal and the notebook."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from geodbscan._core.units import counted, percent
from geodbscan.demand.areas import ZONES
from geodbscan.hotspots import patterns, trends
from geodbscan.plans.summary import HotspotSummary
from geodbscan.report.text.for_readers import period_text
from geodbscan.report.text.plan_text import about, listed, shortened
from geodbscan.stations import name_forms

#: Rows of one of the tables, as a page may show them.
Rows = Sequence[Mapping[str, Any]]

_LONGEST_NAME = 70
_MOST_PATTERNS_NAMED = 4
_WHEN = {
    "morning": "in the morning",
    "daytime": "in the daytime",
    "evening": "in the evening",
    "morning and evening": "in both rush hours",
    "nightlife": "at night",
    "weekend": "at the weekend",
    patterns.ALL_DAY: "all day",
}


def noun(summary: HotspotSummary) -> str:
    """What the places are. Trips that are known only by area are counted by those areas."""
    estimated = summary["estimated"]
    if not estimated:
        return "hotspot"
    return "zone" if estimated["positions"] == ZONES else "area"


def answer(summary: HotspotSummary) -> str:
    """How many hotspots there are, and how much of the demand they hold."""
    count, outliers = summary["hotspots"] or 0, summary["outliers"]
    if outliers is None:
        return f"The pickups come from {counted(count, noun(summary))}."
    if not count:
        return "These pickups have no hotspot."
    real = count - (summary["by_chance"] or 0)
    if not real:
        return "These pickups have only such clumps as chance would give."
    if 2 * real < count:
        return f"Of {count:,} hotspots, only {real:,} {'stands' if real == 1 else 'stand'} out."
    share = percent(1 - outliers / summary["trips"])
    return (
        f"{counted(count, 'hotspot')} {'holds' if count == 1 else 'hold'} {share} of the pickups."
    )


def _located(row: Mapping[str, Any], summary: HotspotSummary) -> str:
    name = shortened(row["name"], _LONGEST_NAME)
    is_area = noun(summary) == "zone" and not name_forms.has_made_form(name)
    return name_forms.located(name, {name} if is_area else set())


def _is(count: int) -> str:
    return "is" if count == 1 else "are"


def where(summary: HotspotSummary, hotspots: Rows) -> Iterator[str]:
    """The busiest place, and how many could be chance."""
    if hotspots:
        first = hotspots[0]
        yield (
            f"{'The busiest' if len(hotspots) > 1 else 'It'} is {_located(first, summary)}, with "
            f"{counted(first['trips'], 'pickup')}."
        )
    by_chance = summary["by_chance"]
    if by_chance:
        they = (
            "It is" if len(hotspots) == 1 else f"{counted(by_chance, 'hotspot')} {_is(by_chance)}"
        )
        their = "its" if by_chance == 1 else "their"
        yield f"{they} no denser than {their} surroundings, except by chance."
    elif len(hotspots) > 20:
        share = sum(row["trips"] for row in hotspots[:10]) / summary["trips"]
        yield f"The ten busiest hold {percent(share)} of all pickups."


def when(summary: HotspotSummary, hotspots: Rows, part_time: Rows) -> Iterator[str]:
    """How many places have each pattern, and how many more exist only at some hours."""
    if summary["patterns"] is None:
        yield "The trips do not cover enough of the day to say when each place is busy."
        return
    counts = Counter(row["pattern"] for row in hotspots if row["pattern"])
    if counts:
        (pattern, most), *others = named = counts.most_common(_MOST_PATTERNS_NAMED)
        said = [f"{counted(most, noun(summary))} {_is(most)} busy {_WHEN[pattern]}"]
        said += [f"{count:,} {_WHEN[name]}" for name, count in others]
        rest = counts.total() - sum(count for _, count in named)
        yield f"{listed(said + [f'{rest:,} at other times'] * (rest > 0))}."
    elif hotspots:
        yield f"No {noun(summary)} has enough trips to say when it is busy."
    if part_time:
        part, most = Counter(row["part"] for row in part_time).most_common(1)[0]
        count = len(part_time)
        which = "" if most == count else f"{most:,} of them "
        are = "place is a hotspot" if count == 1 else "places are hotspots"
        yield f"{count:,} more {are} only at some hours, {which}{part_text(part)}."


def part_text(part: str) -> str:
    """A part of the week after a verb, as in "on weekday mornings"."""
    return "by day on weekdays" if part == "weekday daytime" else f"on {part}"


def why_no_trends(summary: HotspotSummary) -> str:
    """Why `trend` is blank for every place."""
    weeks, least = summary["weeks"], trends.LEAST_WEEKS
    if weeks >= least or not summary["period"]:
        return "Too few of the trips have dates to show a trend."
    return f"A trend needs {least} weeks of trips, and these cover {_weeks_text(weeks)}."


def _weeks_text(weeks: int) -> str:
    return "a week or less" if weeks <= 1 else f"only {weeks}"


def changing(summary: HotspotSummary, hotspots: Rows) -> Iterator[str]:
    """How many places have each trend, and the largest change."""
    if summary["trends"] is None:
        yield why_no_trends(summary)
        return
    if not any(row["trend"] for row in hotspots):
        yield f"No {noun(summary)} has enough trips to show a trend."
        return
    changed = changed_rows(hotspots)
    if not changed:
        yield (
            f"Against the city as a whole, no {noun(summary)} is rising or falling by more than "
            "chance would give."
        )
        return
    counts = Counter(row["trend"] for row in changed)
    said = [
        f"{counts[name]:,} {_is(counts[name])} {name}" for name in trends.TRENDS if counts[name]
    ]
    yield f"Against the city as a whole, {listed(said)}."
    first = changed[0]
    course = {
        trends.NEW: "is new",
        trends.GONE: "has gone",
        trends.RISING: f"is up by {_share_text(first['change'])}",
        trends.FALLING: f"is down by {_share_text(first['change'])}",
    }[first["trend"]]
    place = _located(first, summary)
    yield f"The largest change is {place}, where number {first['hotspot']} {course}."


def changed_rows(hotspots: Rows) -> list[Mapping[str, Any]]:
    """The places that are not steady, with the most trips gained or lost first."""

    def size(row: Mapping[str, Any]) -> float:
        change = row["change"]
        return float(row["trips"] * (1 if math.isinf(change) else abs(change) / (2 + change)))

    changed = [row for row in hotspots if row["trend"] not in ("", trends.STEADY)]
    return sorted(changed, key=size, reverse=True)


def _share_text(change: float) -> str:
    return f"{abs(change):,.0%}"


def change_texts(row: Mapping[str, Any]) -> dict[str, str]:
    """A place's `change_text` and `range_text`. A place that is new has no change to give."""

    def signed(change: float) -> str:
        return f"{change:+,.0%}".replace("-0%", "+0%")

    if not row["trend"] or row["trend"] == trends.NEW or math.isinf(row["change"]):
        return {"change_text": "", "range_text": ""}
    low, high = row["change_low"], row["change_high"]
    upper = "or more" if math.isinf(high) else f"to {signed(high)}"
    return {"change_text": signed(row["change"]), "range_text": f"{signed(low)} {upper}"}


def days_text(first: pd.Timestamp, last: pd.Timestamp) -> str:
    """As in "from 8 to 12 May 2014", or "on 4 May 2014"."""
    return period_text({"first": f"{first:%Y-%m-%d}", "last": f"{last:%Y-%m-%d}"})


def event_ends(event: Mapping[str, Any], has_hours: bool) -> dict[str, str]:
    """An event's `start_text` and `end_text`, as in "Thu 8 May 2014, 13:00" or without the hour."""

    def text(time: pd.Timestamp) -> str:
        return f"{time:%a} {time.day} {time:%b %Y}" + f", {time:%H:%M}" * has_hours

    last = event["end"] if has_hours else event["end"] - pd.Timedelta(days=1)
    return {"start_text": text(event["start"]), "end_text": text(last)}


def event_days(event: Mapping[str, Any]) -> str:
    """The days of an event. One that ends at midnight has no part of the next day."""
    return days_text(event["start"], event["end"] - pd.Timedelta(seconds=1))


def one_offs(summary: HotspotSummary, events: Rows, venues: Rows) -> Iterator[str]:
    """How many events and venues there are, and the largest of each."""
    if summary["events"] is None:
        yield "With a week of dates or less, nothing is known to be usual, so no event stands out."
        return
    if events:
        first = events[0]
        yield f"There {'was' if len(events) == 1 else 'were'} {counted(len(events), 'event')}."
        yield (
            f"{'The largest' if len(events) > 1 else 'It'} was {_located(first, summary)}, "
            f"{event_days(first)}, with about {about(first['trips'] - first['usual_trips'])} "
            "pickups more than usual."
        )
    else:
        yield "No place had a burst far above its usual trips that did not come back."
    if venues:
        surge = "surges" if len(venues) == 1 else "surge"
        yield f"{counted(len(venues), 'venue')} {surge} again and again."


def findings(
    summary: HotspotSummary, hotspots: Rows, part_time: Rows, events: Rows, venues: Rows
) -> list[tuple[str, str, str]]:
    """For each question that the trips can answer: it, the answer, and its section of the page."""
    parts = [("Where they are", where(summary, hotspots), "map")]
    if has_times(summary):
        parts += [
            ("When they are busy", when(summary, hotspots, part_time), "list"),
            ("What is changing", changing(summary, [*hotspots, *part_time]), "changes"),
            ("What was a one-off", one_offs(summary, events, venues), "events-and-venues"),
        ]
    else:
        no_times = (
            "The trips have no times, so nothing says when a place is busy or how it changes."
        )
        parts.append(("When they are busy", iter([no_times]), "data"))
    joined = [(question, " ".join(said), section) for question, said, section in parts]
    return [finding for finding in joined if finding[1]]


def has_times(summary: HotspotSummary) -> bool:
    """Whether the trips have dates or hours."""
    return summary["period"] is not None or summary["part_time"] is not None
