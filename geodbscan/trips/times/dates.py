"""Read the date in a piece of text, without guessing between day and month.

Three numbers are read in every order that gives a real date, and `date_order` chooses later. A text
that shows its own order, by a month's name or a leading year of four digits, has one reading.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

#: The years that a pickup can have. Others are placeholders, such as 1899 or 1970, or typos.
YEARS = range(1980, 2101)
#: Thailand counts years in the Buddhist era, which is so many years ahead.
BUDDHIST_LEAD = 543
#: A Buddhist year by itself, as in 10/03/2559, or at the start of eight digits, as in 25590310.
_BUDDHIST_YEAR = re.compile(r"(?<!\d)2[56]\d\d(?=(\d{4})?(?!\d))")
#: A date such as 25/03/2016, which may have the name of its weekday on either side.
_THREE_NUMBERS = re.compile(
    r"(?:\D{2,16}\s)?(\d{1,4}[-/. ] ?\d{1,2}[-/. ] ?\d{1,4})\.?(?:,? \D{2,16})?"
)
_EAST_ASIAN = re.compile(r"(\d{2}|\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일号]\D*")
#: An English weekday. dateutil knows neither Tues nor Thurs.
WEEKDAY = re.compile(
    r"(?i)\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?,?"
)
_HAS_FIXED_ORDER = re.compile(r"(?i)^\d{8}$|jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec")
#: Longer texts are not dates, and would only make dateutil slow.
_LONGEST_DATE = 40


class Dates(NamedTuple):
    """What one text can mean. A reading is None where it is no real date.

    Attributes
    ----------
    month_first, day_first
        They are the same if the text has only one reading.
    year_first
        Only where the year has two digits and could be the first number, as in 16-03-10.
    bare
        Whether the text is three numbers that do not show their own order.
    """

    month_first: date | None
    day_first: date | None
    year_first: date | None = None
    bare: bool = False


@lru_cache(maxsize=1 << 16)  # Batches repeat their dates. This is over a century of days.
def read_date(text: str, order: str | None) -> Dates:
    """Read a date that has no clock time.

    Parameters
    ----------
    order
        The user's order of day, month and year, such as "dmy", or None to try them all.

    Returns
    -------
    Dates
        Only those in `YEARS`. A Buddhist year is read as the year that it stands for.
    """
    text = _BUDDHIST_YEAR.sub(lambda year: str(int(year[0]) - BUDDHIST_LEAD), text)
    east_asian = _EAST_ASIAN.fullmatch(text)
    if east_asian:
        day = _in_order(" ".join(east_asian.groups()), "ymd")
        return Dates(day, day)
    three_numbers = _THREE_NUMBERS.fullmatch(text)
    if not three_numbers:
        day = _by_dateutil(WEEKDAY.sub("", text).strip(), year_first=order == "ymd")
        return Dates(day, day)
    numbers = " ".join(re.findall(r"\d+", three_numbers[1]))
    if numbers[:4].isdigit():
        day = _in_order(numbers, "ymd")
        return Dates(day, day)
    if order:
        day = _in_order(numbers, order)
        return Dates(day, day, bare=True)
    return Dates(
        _in_order(numbers, "mdy"), _in_order(numbers, "dmy"), _in_order(numbers, "ymd"), bare=True
    )


def has_short_buddhist_year(text: str) -> bool:
    """Whether a date's year has two digits, from 43 to 79. In Thailand those are 2000 to 2036."""
    numbers = [int(number) for number in re.findall(r"\d{1,5}", text)]
    return len(numbers) > 1 and 43 <= max(numbers) < 80


def _in_order(numbers: str, order: str) -> date | None:
    """Read three numbers in just this order. dateutil would try another where it fails."""
    short_year = " ".join(f"%{letter}" for letter in order)
    for pattern in (short_year.replace("y", "Y"), short_year):
        with suppress(ValueError):
            day = datetime.strptime(numbers, pattern).date()
            return day if day.year in YEARS else None
    return None


def _by_dateutil(text: str, year_first: bool) -> date | None:
    """Read a date that leaves nothing to guess: one with a month's name, or such as 20160325."""
    if len(text) > _LONGEST_DATE or not _HAS_FIXED_ORDER.search(text):
        return None
    try:
        # dateutil fills in a missing day or year from the default. Two defaults show if it did.
        day, again = (
            parser.parse(text, default=default, ignoretz=True, yearfirst=year_first).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    except (ValueError, OverflowError):
        return None
    return day if day == again and day.year in YEARS else None


def order_of(date_format: str) -> str | None:
    """The order of day, month and year that a value of --date-format gives.

    Parameters
    ----------
    date_format
        Such as %d/%m/%Y, DD/MM/YYYY or day-first.

    Returns
    -------
    str or None
        Three letters, such as "dmy". None if it does not name each of the three once.
    """
    named = {"dayfirst": "dmy", "monthfirst": "mdy", "yearfirst": "ymd"}
    words = re.sub(r"[\W_]", "", date_format.lower())
    if words in named:
        return named[words]
    if "%" in date_format:
        letters = "".join(re.findall(r"%-?([dmbByY])", date_format)).lower().replace("b", "m")
    elif re.fullmatch("[dmyhsa]+", words):
        letters = "".join(dict.fromkeys(re.findall("[dmy]", words)))
    else:
        return None
    return letters if sorted(letters) == ["d", "m", "y"] else None
