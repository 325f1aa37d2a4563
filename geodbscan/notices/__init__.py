"""The words of every warning.

A warning is made as data, by `errors.notice`. Its kind is the name of a function in one of the
modules here, and its values are that function's arguments. The function gives two texts: the
finding, which a page shows to every reader, and advice for whoever runs the program.
"""

from collections.abc import Iterable

from geodbscan.errors import Notice
from geodbscan.notices import about_fleets, about_plans, about_reading


class WordedNotice(Notice):
    """A warning with its words. The advice may be empty."""

    finding: str
    advice: str


def in_words(notices: Iterable[Notice]) -> list[WordedNotice]:
    """The same warnings, each with its finding and its advice."""
    return [_worded(notice) for notice in notices]


def full_text(notice: Notice) -> str:
    """A warning's finding and then its advice, as a terminal shows it."""
    worded = _worded(notice)
    return f"{worded['finding']} {worded['advice']}".strip()


def is_about_reading(notice: Notice) -> bool:
    """Whether a warning is about how files were read, and not about a plan."""
    return hasattr(about_reading, notice["kind"])


def _worded(notice: Notice) -> WordedNotice:
    kind, values = notice["kind"], notice["values"]
    module = next(one for one in (about_reading, about_plans, about_fleets) if hasattr(one, kind))
    finding, advice = getattr(module, kind)(**values)
    return {"kind": kind, "values": values, "finding": finding, "advice": advice}
