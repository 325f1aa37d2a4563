"""The colours of hotspots, which the live map and the still one share."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from geodbscan.hotspots import patterns, trends
from geodbscan.report import style

#: For the outliers, and for a hotspot with no pattern or trend to show.
OUTLIERS, UNKNOWN = "#c3c9cf", "#9aa4ae"
_PATTERNS = {
    "morning": "#E69F00",
    "daytime": "#009E73",
    "evening": "#2a7fbf",
    "morning and evening": "#D55E00",
    "nightlife": "#4b2991",
    "weekend": "#CC79A7",
    patterns.ALL_DAY: style.INK,
}
_TRENDS = {
    trends.NEW: style.DARK_BLUE,
    trends.RISING: "#3b9be0",
    trends.STEADY: "#48525d",
    trends.FALLING: "#f0863c",
    trends.GONE: style.DARK_ORANGE,
}


class Colours(NamedTuple):
    """One way to colour the hotspots.

    Attributes
    ----------
    label, title
        Its name among the choices, and the heading of its key.
    of_rows
        A colour for each hotspot.
    key
        Each colour that needs explaining, with its meaning.
    """

    label: str
    title: str
    of_rows: list[str]
    key: list[tuple[str, str]]


def hotspot_colours(rows: Sequence[dict[str, Any]], noun: str) -> dict[str, Colours]:
    """The ways to colour these hotspots that say anything, by their names in `color_by`."""
    own = [row["colour"] for row in rows]
    choices = {"hotspot": Colours(noun.title(), f"The {noun}s", own, [])}
    if any(row["pattern"] for row in rows):
        title = f"When each {noun} is busy"
        choices["pattern"] = _by_word("Pattern", title, [row["pattern"] for row in rows], _PATTERNS)
    if any(row["trend"] for row in rows):
        title = "What is changing, against the whole city"
        choices["trend"] = _by_word("Trend", title, [row["trend"] for row in rows], _TRENDS)
    return choices


def usual_choice(choices: dict[str, Colours]) -> str:
    """The colouring that a map opens with: the first of these that tells any hotspots apart."""
    telling = (
        name for name in ("pattern", "trend") if name in choices and len(choices[name].key) > 1
    )
    return next(telling, "hotspot")


def _by_word(label: str, title: str, words: list[str], colours: dict[str, str]) -> Colours:
    counts, colours = Counter(words), colours | {"": UNKNOWN}
    key = [
        (colour, f"{word.capitalize() or 'Not known'} ({counts[word]:,})")
        for word, colour in colours.items()
        if counts[word]
    ]
    return Colours(label, title, [colours[word] for word in words], key)
