"""The words of every warning.

A warning is made as data, by `errors.notice`. Its kind is the name of a function in one of the
modules here, and its values are that function's arguments. The function gives two texts: the
finding, which a page shows to every reader, and advice for whoever runs the program.
"""

from collections.abc import Iterable

from geodbscan.errors import Notice
from geodbscan.plans.summary import WordedNotice
from geodbscan.report.text.warnings import about_plans, about_reading


def in_words(notices: Iterable[Notice]) -> list[WordedNotice]:
    """The same warnings, each with its finding and its advice."""
    return [
        _worded({"kind": "text", "values": {"text": n}} if isinstance(n, str) else n)
        for n in notices
    ]


def is_about_reading(notice: Notice) -> bool:
    """Whether a warning is about how files were read, and not about a plan."""
    return hasattr(about_reading, notice["kind"])


def _worded(notice: Notice) -> WordedNotice:
    module = about_reading if is_about_reading(notice) else about_plans
    finding, advice = getattr(module, notice["kind"])(**notice["values"])
    return {
        "kind": notice["kind"],
        "values": notice["values"],
        "finding": finding,
        "advice": advice,
    }
