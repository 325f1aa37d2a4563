"""The reasons why a table's dates or hours cannot be used.

Each check takes a table's summed evidence, and gives the name of a doubt, or None if all is well.
`notices.about_reading` has the words for each.
"""

from geodbscan.trips.evidence import Evidence, rows_by_item
from geodbscan.trips.parsing import ReadJob
from geodbscan.trips.times.date_order import CLEAR_MAJORITY, Certainty

#: Fewer rows than this can have round times, or miss half of the day, by chance.
_LEAST_ROWS = 20
#: A spreadsheet rounds the whole column, so at least this share of its epochs must be round.
_LEAST_ROUND_SHARE = 0.9


def date_doubt(evidence: Evidence, order: str | None, swapped: Certainty) -> str | None:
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
    str or None
        The first reason that fits.
    """
    if 2 * evidence["short_buddhist"] > max(evidence["dated"], evidence["clocked"]):
        return "short_buddhist_years"
    if order == "year_first":
        return "year_first_or_last"
    if order is None:
        return "day_or_month"
    if swapped == "maybe":
        return "maybe_swapped"
    if evidence["dated"]:
        return None
    if 2 * evidence["clock_only"] > evidence["clocked"]:
        return "only_clock_times"
    return "no_dates"


def rounding_doubt(evidence: Evidence) -> str | None:
    """Check for epochs that were cut to a few figures."""
    enough = max(_LEAST_ROWS, _LEAST_ROUND_SHARE * evidence["epoch"], evidence["dated"] / 2)
    if evidence["round_epoch"] < enough or not evidence["cut_epoch"]:
        return None
    return "rounded_epochs"


def half_day_doubt(job: ReadJob, evidence: Evidence) -> str | None:
    """Check for a clock that goes from 12 round to 1, and has no hour past 12."""
    # In UTC, a service that runs only by day can have just these hours.
    if job.cleaned or evidence["utc"] or "%H" in (job.time.reader.date_format or ""):
        return None
    hours = set(rows_by_item(evidence, "hour"))
    goes_round = 12 in hours and (1 in hours or 2 in hours) and hours <= set(range(1, 13))
    if not goes_round or evidence["clocked"] < _LEAST_ROWS:
        return None
    return "lost_am_and_pm"


def word_doubt(evidence: Evidence) -> str | None:
    """Check whether more than a few of the hours have an unknown word beside them."""
    words = unknown_words(evidence)
    rows_with_words = sum(rows_by_item(evidence, "word").values())
    if not words or CLEAR_MAJORITY * rows_with_words < evidence["clocked"]:
        return None
    return "unknown_am_or_pm"


def unknown_words(evidence: Evidence) -> str:
    """Up to three unknown words that may mean AM or PM, quoted for a message, or else "".

    Words beside clocks that run past 12 cannot mean that.
    """
    rows_by_word = rows_by_item(evidence, "word")
    if CLEAR_MAJORITY * evidence["word_24h"] >= sum(rows_by_word.values()):
        return ""
    return ", ".join(repr(word[:20]) for word in sorted(rows_by_word)[:3])
