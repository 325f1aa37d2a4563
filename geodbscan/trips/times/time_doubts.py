"""The reasons why a table's dates or hours cannot be used.

Each check takes a table's job and its summed evidence, and gives a `Doubt`, or None if all is well.
"""

from typing import NamedTuple

from geodbscan.trips.evidence import Evidence, rows_by_item
from geodbscan.trips.parsing import Job
from geodbscan.trips.times.date_order import CLEAR_MAJORITY, Certainty

_SAY_FORMAT = 'Say how they are written with --date-format, such as day-first or "%m/%d/%Y".'
#: Fewer rows than this can have round times, or miss half of the day, by chance.
_LEAST_ROWS = 20
#: A spreadsheet rounds the whole column, so at least this share of its epochs must be round.
_LEAST_ROUND_SHARE = 0.9


class Doubt(NamedTuple):
    """Why dates or hours cannot be used (a clause), and what the user can do (a sentence)."""

    cause: str
    remedy: str


def date_doubt(job: Job, evidence: Evidence, order: str | None, swapped: Certainty) -> Doubt | None:
    """Check the dates.

    Parameters
    ----------
    order
        "month_first" or "day_first" if that is settled, "year_first" if the year may come first,
        and None if day and month cannot be told apart.
    swapped
        Whether a spreadsheet has swapped day and month.

    Returns
    -------
    Doubt or None
        The first reason that fits.
    """
    file = job.table.name
    if 2 * evidence["short_buddhist"] > max(evidence["dated"], evidence["clocked"]):
        return Doubt(
            f"The two-digit years in {file} seem to be Buddhist ones, where 59 stands for 2016",
            "Write the years with four digits, as 2559 or 2016.",
        )
    if order == "year_first":
        return Doubt(
            f"The dates of {file} have two-digit years, which may come first or last",
            "Say which with --date-format: year-first, day-first or month-first.",
        )
    if order is None:
        return Doubt(f"Day and month cannot be told apart in the dates of {file}", _SAY_FORMAT)
    if swapped == "maybe":
        return Doubt(
            f"A spreadsheet seems to have swapped day and month in some dates of {file}",
            "Export the original again, with that column as text. If the dates are right, write "
            "them all in one form and name it with --date-format.",
        )
    if evidence["dated"]:
        return None
    if 2 * evidence["clock_only"] > evidence["clocked"]:
        return Doubt(
            f"{job.time_name!r} in {file} has only clock times",
            "If another column holds the dates, give --time both names, with a comma between.",
        )
    return Doubt(f"No dates could be read from {job.time_name!r} in {file}", _SAY_FORMAT)


def rounding_doubt(job: Job, evidence: Evidence) -> Doubt | None:
    """Check for epochs that were cut to a few figures."""
    enough = max(_LEAST_ROWS, _LEAST_ROUND_SHARE * evidence["epoch"], evidence["dated"] / 2)
    if evidence["round_epoch"] < enough or not evidence["cut_epoch"]:
        return None
    return Doubt(
        f"The epoch times in {job.time_name!r} of {job.table.name} were rounded "
        "to a few figures, as when a spreadsheet saves 1.46E+09",
        "Export the original again, with that column as text.",
    )


def half_day_doubt(job: Job, evidence: Evidence) -> Doubt | None:
    """Check for a clock that goes from 12 round to 1, and has no hour past 12."""
    # In UTC, a service that runs only by day can have just these hours.
    if job.cleaned or evidence["utc"] or "%H" in (job.time.reader.date_format or ""):
        return None
    hours = set(rows_by_item(evidence, "hour"))
    goes_round = 12 in hours and (1 in hours or 2 in hours) and hours <= set(range(1, 13))
    if not goes_round or evidence["clocked"] < _LEAST_ROWS:
        return None
    return Doubt(
        f"The hours in {job.time_name!r} of {job.table.name} all lie from 1 to "
        "12, as on a 12-hour clock that has lost its AM and PM",
        "Export the times again on the 24-hour clock. If they are on it already, say so with a "
        '--date-format that has %H, such as "%Y-%m-%d %H:%M:%S".',
    )


def word_doubt(job: Job, evidence: Evidence) -> Doubt | None:
    """Check whether more than a few of the hours have an unknown word beside them."""
    words = unknown_words(evidence)
    rows_with_words = sum(rows_by_item(evidence, "word").values())
    if not words or CLEAR_MAJORITY * rows_with_words < evidence["clocked"]:
        return None
    return Doubt(
        f"The times in {job.table.name} have a word that may mean AM or PM but is not known "
        f"({words})",
        "Replace it with AM or PM, or write the times on the 24-hour clock.",
    )


def unknown_words(evidence: Evidence) -> str:
    """Up to three unknown words that may mean AM or PM, quoted for a message, or else "".

    Words beside clocks that run past 12 cannot mean that.
    """
    rows_by_word = rows_by_item(evidence, "word")
    if CLEAR_MAJORITY * evidence["word_24h"] >= sum(rows_by_word.values()):
        return ""
    return ", ".join(repr(word[:20]) for word in sorted(rows_by_word)[:3])
