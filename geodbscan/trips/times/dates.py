"""Read the date in a piece of text, without guessing between day and month."""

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
#: Such a year by itself, or at the start of 25590310.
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


class Dates(NamedTuple):
    """What one text can mean. A reading is None where it is no real date."""

    month_first: date | None
    day_first: date | None
    #: Only where the year has two digits and could be the first number, as in 16-03-10.
    year_first: date | None = None
    #: Whether the text is three numbers that do not show their own order.
    bare: bool = False


@lru_cache(maxsize=1 << 16)  # Batches repeat their dates. This is over a century of days.
def read_date(text: str, order: str | None) -> Dates:
    """Read a date that has no clock time. An `order`, such as "dmy", leaves only one reading."""
    text = _BUDDHIST_YEAR.sub(lambda year: str(int(year[0]) - BUDDHIST_LEAD), text)
    if match := _EAST_ASIAN.fullmatch(text):
        found = _in_order(" ".join(match.groups()), "ymd")
        return Dates(found, found)
    if not (match := _THREE_NUMBERS.fullmatch(text)):
        found = _by_dateutil(WEEKDAY.sub("", text).strip(), year_first=order == "ymd")
        return Dates(found, found)
    numbers = " ".join(re.findall(r"\d+", match[1]))
    bare = not numbers[:4].isdigit()
    if order := order if bare else "ymd":
        found = _in_order(numbers, order)
        return Dates(found, found, bare=bare)
    month_first, day_first, year_first = (_in_order(numbers, one) for one in ("mdy", "dmy", "ymd"))
    return Dates(month_first, day_first, year_first, bare=True)


def has_short_buddhist_year(text: str) -> bool:
    """Whether a date's year has two digits, from 43 to 79. In Thailand those are 2000 to 2036."""
    numbers = [int(number) for number in re.findall(r"\d{1,5}", text)]
    return len(numbers) > 1 and 43 <= max(numbers) < 80


def _in_order(numbers: str, order: str) -> date | None:
    """Read three numbers in just this order. dateutil would try another where it fails."""
    short_year = " ".join(f"%{letter}" for letter in order)
    for pattern in (short_year.replace("y", "Y"), short_year):
        with suppress(ValueError):
            found = datetime.strptime(numbers, pattern).date()
            return found if found.year in YEARS else None
    return None


def _by_dateutil(text: str, year_first: bool) -> date | None:
    """Read a date that leaves nothing to guess: one with a month's name, or such as 20160325."""
    if len(text) > 40 or not _HAS_FIXED_ORDER.search(text):  # No date is longer.
        return None
    try:
        # A part that the text lacks comes from the default, so the two would differ.
        one, other = (
            parser.parse(text, default=default, ignoretz=True, yearfirst=year_first).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    except (ValueError, OverflowError):
        return None
    return one if one == other and one.year in YEARS else None


def order_of(date_format: str) -> str | None:
    """The order of day, month and year in a format such as %d/%m/%Y, DD/MM/YYYY or day-first."""
    named = {"dayfirst": "dmy", "monthfirst": "mdy", "yearfirst": "ymd"}
    if (words := re.sub(r"[\W_]", "", date_format.lower())) in named:
        return named[words]
    if "%" in date_format:
        letters = "".join(re.findall(r"%-?([dmbByY])", date_format)).lower().replace("b", "m")
    else:
        letters = "".join(dict.fromkeys(re.findall("[dmy]", words)))
        letters = letters if re.fullmatch("[dmyhsa]+", words) else ""
    return letters if sorted(letters) == ["d", "m", "y"] else None
