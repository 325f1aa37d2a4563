"""Read the date in a piece of text, without guessing between day and month."""

import re
from datetime import date, datetime
from functools import lru_cache

from dateutil import parser

#: The years that a pickup can have. Others are placeholders, such as 1899 or 1970, or typos.
YEARS = range(1980, 2101)
_THREE_NUMBERS = re.compile(r"(?:\D{2,12}\s)?(\d{1,4})([-/. ]) ?(\d{1,2})[-/. ] ?(\d{1,4})\.?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)")


@lru_cache(maxsize=1 << 16)
def read_date(text: str, order: str | None) -> tuple[date | None, date | None, bool]:
    """The date if months come first and if days do, and whether even the year's place is open.

    `order`, such as "dmy", settles all three.
    """
    if match := _COMPACT.fullmatch(text):
        found = _date(*match.groups())
    elif match := _THREE_NUMBERS.fullmatch(text):
        a, mark, b, c = match.groups()
        if len(a) == 4:
            found = _date(a, b, c)
        elif order:
            found = _date(*((a, b, c)[order.index(letter)] for letter in "ymd"))
        else:
            year_may_lead = len(a) == len(c) == 2 and mark == "-" and bool(_date(a, b, c))
            return _date(c, a, b), _date(c, b, a), year_may_lead
    else:
        found = _with_month_name(text)
    return found, found, False


def _date(year: str, month: str, day: str) -> date | None:
    try:
        full_year = datetime.strptime(year, "%y").year if len(year) == 2 else int(year)
        return date(full_year, int(month), int(day)) if full_year in YEARS else None
    except ValueError:
        return None


def _with_month_name(text: str) -> date | None:
    if len(text) > 40 or not re.search(r"(?i)jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec", text):
        return None
    try:
        # A part that the text lacks comes from the default, so the two would differ.
        one, other = (
            parser.parse(text, default=default, ignoretz=True).date()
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
