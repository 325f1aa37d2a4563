"""Split texts into their dates, their clock times and their zones.

A column has many different texts, but few once their clock times are cut out: one for each date.
So Arrow finds the clocks in the whole column, and Python reads only what remains.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from geodbscan._core.arrays import Floats, Ints
from geodbscan.inputs.cells import as_text, coordinates
from geodbscan.trips.times.clock_words import Surroundings, read_surroundings
from geodbscan.trips.times.durations import DAY_S, HOUR_S

#: From 13:00 on, a clock time needs no AM or PM.
PAST_TWELVE_S = 13 * HOUR_S
_CLOCK = (
    r"^(?P<before>|.*?[^\d:+]|.*?\d{4}:)(?P<clock>\d{1,2}[:hH][0-5]\d)"
    r"(?::(?P<second>(?:[0-5]\d|60)(?:[.,]\d+)?))?(?P<after>(?:[^\d:].*)?)$"
)
_DATE = r"^(\d{8}|\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4})"
#: Rarer ways to write a clock, each with its usual spelling. They are applied in this order.
_RESPELLINGS = (
    (r"(\d) ?[时時点시] ?(\d\d?) ?[分분](?: ?(\d\d?) ?[秒초])?", r"\1:\2:\3"),
    (r"(\d) ?[时時点시]$", r"\1:00"),
    (_DATE + r",?[ T](\d\d?)\.(\d\d)(?:\.(\d\d))?", r"\1 \2:\3:\4"),  # 18.30.00
    (_DATE + r"[ T_](\d\d)(\d\d)(\d\d)?(\D|$)", r"\1 \2:\3:\4\5"),  # 20160310T183000
    (_DATE + r"[ T](\d\d?)$", r"\1 \2:00"),
    (r"(?i)((?:^|[\sT])\d{1,2})(\s?[ap]\.? ?m\b)", r"\1:00\2"),  # 6pm
    (r"(:\d\d:\d\d):(\d{3})", r"\1.\2"),  # 18:30:00:250
    (r"(:\d\d?):(\D|$)", r"\1\2"),  # The rules above leave a colon where there are no seconds.
    (r":(\d)\b", r":0\1"),  # 6:5:3
)
#: The zeros of Arabic, Persian and full-width digits.
_ZEROS = (0x660, 0x6F0, 0xFF10)
#: Stands for the clock, so that what is around it can be one text.
_GAP = "\x1f"


class SplitTimes(NamedTuple):
    """Texts taken apart.

    Attributes
    ----------
    surroundings, codes
        The few different things that stand around the clock times, and which each text has.
    seconds
        Each text's clock time in seconds since midnight, or NaN where it has none.
    """

    surroundings: list[Surroundings]
    codes: Ints
    seconds: Floats

    def for_each_text(self, function: Callable[[Surroundings], Any]) -> NDArray[Any]:
        """The function's value for each text's surroundings."""
        return np.array([function(around) for around in self.surroundings])[self.codes]


def split_clock(text: pa.Array) -> SplitTimes:
    """Find the clock time in each text, and read what stands around it."""
    parts = pc.extract_regex(text, _CLOCK)
    unmatched = pc.and_(parts.is_null(), pc.not_equal(text, ""))
    if pc.any(unmatched).as_py():
        text = pc.replace_with_mask(text, unmatched, _respelt(text.filter(unmatched)))
        parts = pc.extract_regex(text, _CLOCK)
    before, clock, second, after = parts.flatten()
    without_clock = pc.coalesce(pc.binary_join_element_wise(before, after, _GAP), text)
    coded = pc.dictionary_encode(without_clock)
    surroundings = [_surroundings(rest) for rest in coded.dictionary.to_pylist()]
    codes = np.asarray(coded.indices)
    seconds = _each_distinct(clock, _clock_seconds)
    seconds += np.nan_to_num(_each_distinct(second, coordinates))
    # A marker moves the clock into the twelve hours that it stands for, but not in 13:00 PM.
    first_s = np.array([around.first_hour for around in surroundings])[codes] * HOUR_S
    marked = ~np.isnan(first_s) & (seconds < PAST_TWELVE_S)
    past_first_s = (seconds[marked] - first_s[marked]) % (12 * HOUR_S)
    seconds[marked] = (first_s[marked] + past_first_s) % DAY_S
    # A text with a clock such as 25:00 loses its date too, by pointing at blank surroundings.
    impossible = seconds > DAY_S
    codes = np.where(impossible, len(surroundings), codes)
    seconds[impossible] = np.nan
    return SplitTimes([*surroundings, Surroundings("")], codes, seconds)


def join_date_and_clock(dates: pa.Array, clocks: pa.Array) -> pa.Array:
    """One column of text from two. A cell that holds a whole time by itself is used alone."""
    # Spreadsheets add midnight to a date, and a day in 1899 or 1900 to a clock time.
    midnight = r"[ T](0?0:00(:00[.0]*)?Z?|12:00(:00)? ?AM)$"
    dates = pc.replace_substring_regex(as_text(dates), midnight, "")
    clocks = pc.replace_substring_regex(as_text(clocks), r"^1(899|900)\S+ ", "")
    has_clock = pc.match_substring(dates, ":")
    has_date = pc.match_substring_regex(clocks, r"\d[-/]\d+[-/]\d|\d\.\d+\.(\d{4}|\d+ \d)")
    is_clock = pc.match_substring_regex(
        clocks, r"(?i)\pN[:h]\pN|\d ?([时時点시]|[ap]\.? ?m)|^\d\d?\.\d\d\.\d\d"
    )
    joined = pc.binary_join_element_wise(dates, pc.if_else(is_clock, clocks, ""), " ")
    return pc.if_else(has_date, clocks, pc.if_else(has_clock, dates, joined))


def _surroundings(rest: str) -> Surroundings:
    """Read a text that has `_GAP` where its clock was. One without it is all date."""
    before, gap, after = rest.partition(_GAP)
    return read_surroundings(before, after) if gap else Surroundings(rest)


def _respelt(text: pa.Array) -> pa.Array:
    """The texts with plain digits, and with any clock time written like 18:30:00."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring(text, "\uff1a", ":")
        for zero in _ZEROS:
            for digit in range(10):
                text = pc.replace_substring(text, chr(zero + digit), str(digit))
    for pattern, spelling in _RESPELLINGS:
        text = pc.replace_substring_regex(text, pattern, spelling)
    return text


def _each_distinct(text: pa.Array, read: Callable[[pa.Array], Floats]) -> Floats:
    """The same as `read(text)`, but ten times quicker where the texts repeat."""
    coded = pc.dictionary_encode(text.fill_null(""))
    return np.asarray(read(coded.dictionary)[np.asarray(coded.indices)])


def _clock_seconds(clocks: pa.Array) -> Floats:
    """Seconds since midnight for clocks such as 18:30 or 18h30, and NaN for an empty text."""
    hours, minutes = pc.extract_regex(clocks, r"(?P<h>\d+)\D(?P<m>\d+)").flatten()
    return coordinates(hours) * HOUR_S + coordinates(minutes) * 60
