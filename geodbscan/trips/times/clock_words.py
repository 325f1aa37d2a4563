"""Read the words on either side of a clock time: AM and PM in many languages, and zones."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from geodbscan.trips.times.dates import WEEKDAY
from geodbscan.trips.times.durations import DAY_S, HOUR_S

#: The words for AM, PM and the like, in lower case and without points or spaces. Each stands for
#: twelve hours of the day, and is listed under the first of them: "noon" is for 10:00 to 21:59.
_MARKERS = {
    0: "am 上午 早上 凌晨 清晨 午前 오전 ص صباحا قظ öö πμ vorm fm dop дп sa pg pagi पूर्वाह्न",
    10: "中午 noon",
    12: "pm 下午 傍晚 午後 午后 오후 م مساء بظ ös μμ nachm em odp пп ch ptg petang अपराह्न",
    17: "晚上",
}
_FIRST_HOUR = {word: hour for hour, words in _MARKERS.items() for word in words.split()}
#: Words that join a date to a clock, or only say that it is one.
_FILLER = re.compile(
    r"(?i)\b(?:t|at|on|um|uhr|uur|klo?|h|hrs?|hs|à|às|alle|ore|a las?|\u0433|в)\b\.?"
)
_EAST_ASIAN_WEEKDAY = re.compile(r"(?:星期|周|週)\w|\w(?:曜日|요일)|\(\w\)")
#: Marks of writing direction and Arabic vowels, which change no meaning.
_SILENT = re.compile("[\u200e\u200f\u061c\u202a-\u202e\u064b-\u0652]")
_OFFSET = re.compile(
    r"(?i)(?:(?:\b(?:UTC|GMT) ?|^ *|(?<=[^\W\d] ))(?P<sign>[-+])(?P<hours>\d\d??):?"
    r"(?P<minutes>[0-5]\d)?(?![-/.]?\d)|\b(?:Z|UTC|GMT)\b(?![-+]))"
)
#: EST, Eastern Standard Time or America/New_York. No offset is taken from one, since CST or IST
#: can mean several.
_ZONE_NAME = re.compile(
    r"\b(?:(?!OCT|SEPT)[A-Z]{1,4}T|MSK|MES?Z|WIB|WITA|[A-Z]\w+(?:/[A-Z]\w+)+)\b"
    r"|\b(?:[A-Z][a-z]+ )+Time\b"
)
_LEADING_WORDS = re.compile(r"[^\d]*")
_TRAILING_WORDS = re.compile(r"[^\d年月日년월일]*$")
_ENGLISH = parser.parserinfo()


class Surroundings(NamedTuple):
    """What stands around one clock time.

    Attributes
    ----------
    date
        The text that is left once the clock, its marker and its zone are taken out.
    first_hour
        The first of the twelve hours that the marker allows: 0 for AM, 12 for PM, NaN with none.
    offset_s
        Seconds ahead of UTC, or NaN.
    unknown_word
        A word beside the clock that is not understood, and so might mean AM or PM. Otherwise "".
    """

    date: str
    first_hour: float = math.nan
    offset_s: float = math.nan
    unknown_word: str = ""


@lru_cache(maxsize=1 << 16)  # Batches repeat their dates.
def read_surroundings(before: str, after: str) -> Surroundings:
    """Split the text before and after a clock time into its date, its marker and its zone."""
    before = _tidy(before)
    after = _tidy(after)
    offset_s = _offset_s(_OFFSET.search(after))
    after = _ZONE_NAME.sub(" ", _OFFSET.sub(" ", after))
    # A marker stands between the clock and the nearest number on either side.
    tail = _TRAILING_WORDS.search(before)
    head = _LEADING_WORDS.match(after)
    assert tail is not None  # Both patterns match an empty text too.
    assert head is not None
    months_before, word_before = _months_and_others(tail[0])
    months_after, word_after = _months_and_others(head[0])
    # A lone letter is a marker only after the clock, as in 6:30p.
    word_after = {"a": "am", "p": "pm"}.get(word_after.lower(), word_after)
    hours = [_FIRST_HOUR.get(word.lower().replace(" ", "")) for word in (word_after, word_before)]
    first_hour = next((hour for hour in hours if hour is not None), math.nan)
    date = " ".join([before[: tail.start()], *months_before, *months_after, after[head.end() :]])
    unknown = (word_after or word_before) if math.isnan(first_hour) else ""
    return Surroundings(" ".join(date.split()).strip(" ,[]()"), first_hour, offset_s, unknown)


def offset_in_name(name: str) -> float:
    """Seconds ahead of UTC for a column named like time_utc or "Time (GMT+8)", or else NaN."""
    words = re.sub(r"_|(?<=[a-z])(?=[A-Z])|(?<=UTC|GMT)(?=[A-Z])", " ", name)
    # A number with no sign, as in time_utc_8, leaves the offset in doubt.
    utc = re.search(r"(?i)(?:\b|(?<=time)|(?<=stamp))(?:utc|gmt)(?! ?\d)(?=\b|time|date)", words)
    if not utc or re.search(r"(?i)\b(?:local|not|non)\b", words):
        return math.nan
    return _offset_s(_OFFSET.match("UTC " + words[utc.end() :].lstrip()))


def _tidy(text: str) -> str:
    """The text in plain characters, without the words that say nothing about the time."""
    text = _SILENT.sub("", unicodedata.normalize("NFKC", text))
    text = re.sub(r"(?<=\d)T$", "", text)
    return _FILLER.sub(" ", _EAST_ASIAN_WEEKDAY.sub(" ", WEEKDAY.sub(" ", text)))


def _months_and_others(text: str) -> tuple[list[str], str]:
    """The English names of months in a text, and its other words."""
    words = re.findall(r"[^\s\-.,،:;/_@|()\[\]]+", text)
    months = [word for word in words if _ENGLISH.month(word)]
    others = [word for word in words if word not in months]
    return months, " ".join(others)


def _offset_s(zone: re.Match[str] | None) -> float:
    """Seconds ahead of UTC for a match of `_OFFSET`, or NaN for none."""
    if zone is None:
        return math.nan
    seconds = int(zone["hours"] or 0) * HOUR_S + int(zone["minutes"] or 0) * 60
    if seconds >= DAY_S:
        return math.nan
    return -seconds if zone["sign"] == "-" else seconds
