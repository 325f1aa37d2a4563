"""The hours in which a stand is open, as people write them, and those in which it is used."""

import re
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Flags, Floats
from geodbscan.evaluation.time.profiles import public_hours, shortest_spans, span_text
from geodbscan.evaluation.time.timeline import Timeline

_TIME = r"(\d{1,2})(?:[:.h]?(\d\d))?\s*h?\s*(?:([ap])\.?m\.?)?"
_RANGE = re.compile(rf"(?<![\d:.]){_TIME}\s*(?:-|\u2013|\u2014|to|until)\s*{_TIME}(?!\d)")
_ALL_DAY = re.compile(r"\b24\s*(/\s*7|h)|all day|always|any ?time|all times|^\s*(24)?\s*$")
_NAMED_HOURS = {"midnight": "0:00", "noon": "12:00", "midday": "12:00"}


class BusyHours(NamedTuple):
    """When one stand is used.

    Attributes
    ----------
    text, length
        The shortest span with nine in ten of its trips, and its number of hours. "" and 0 if the
        stand has too few trips to say.
    shares
        The share of its trips in each hour of the day.
    """

    text: str
    length: int
    shares: Floats


NOT_KNOWN = BusyHours("", 0, np.zeros(24))


def busy_hours(timeline: Timeline, stations: int) -> list[BusyHours]:
    """Each station's, from a timeline whose places are the stations. Habits are left out."""
    trips = public_hours(timeline, stations)
    shares = trips / np.maximum(trips.sum(axis=1, keepdims=True), 1)
    spans = zip(*shortest_spans(trips), shares, strict=True)
    return [BusyHours(span_text(start, length), length, own) for start, length, own in spans]


def open_hours(text: str) -> Flags | None:
    """Which hours of the day a stand is open in, on any day, or None if the text cannot be read.

    A blank means all day. It reads such texts as "19:00-02:00", "Mon-Fri 7am to 7pm" and "24/7".
    """
    text = re.sub("|".join(_NAMED_HOURS), lambda word: _NAMED_HOURS[word[0]], text.lower())
    ranges = _RANGE.findall(text)
    if not ranges:
        return np.ones(24, bool) if _ALL_DAY.search(text) else None
    is_open = np.zeros(24, bool)
    for found in ranges:
        start_h, end_h = _clock_h(*found[:3]), _clock_h(*found[3:])
        if max(start_h, end_h) > 24:
            return None
        length_h = (end_h - start_h) % 24 or 24
        is_open[np.arange(int(start_h), np.ceil(start_h + length_h), dtype=int) % 24] = True
    return is_open


def _clock_h(hour: str, minute: str, half: str) -> float:
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return hours + int(minute or 0) / 60
