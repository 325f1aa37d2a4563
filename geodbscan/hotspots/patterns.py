"""Name the part of the week in which each place is busy.

Each pattern has some hours of the week. A place's trips an hour in those are set against its trips
an hour in the other waking hours, since nearly everywhere is quiet at 4 in the morning. A pattern
fits if it is clearly busier, by more than chance would make it. Of those that fit, the one with the
most trips an hour is chosen. If none fits, the place is busy all day.
"""

from typing import Any

import numpy as np

from geodbscan._core.arrays import Flags, Floats, Ints

ALL_DAY = "all day"
_WEEKDAYS, _WEEKEND, _EVERY_DAY = range(5), range(5, 7), range(7)
#: A pattern's hours are this many times as busy as the others.
_LEAST_RATIO = 1.5
#: And they hold this share of the place's trips above the others' rate.
_LEAST_EXTRA_SHARE = 0.1
#: A place has two peaks, and not only its higher one, if that is under this many times the lower.
_TWO_PEAKS = 2.5
#: Several patterns are tried on hundreds of places, so one must be this many errors above.
_LEAST_ERRORS = 3.5
#: With fewer records, no pattern could stand out, so "all day" would say nothing.
LEAST_RECORDS = 30


def week_hours(days: range, first_hour: int, end_hour: int) -> Flags:
    """Which of the week's 168 hours these are, from Monday. Hours past 24 are the next day's."""
    starts = np.add.outer(24 * np.array(days), np.arange(first_hour, end_hour))
    return np.isin(np.arange(7 * 24), starts % (7 * 24))


_WAKING = week_hours(_EVERY_DAY, 7, 23)
_MORNING, _EVENING = week_hours(_WEEKDAYS, 6, 10), week_hours(_WEEKDAYS, 16, 20)
#: Each pattern, with the sets of hours that must all be busy. Some have several forms. Of two
#: that fit equally well, the first is chosen.
_FORMS = [
    ("morning and evening", [_MORNING, _EVENING]),
    ("morning", [_MORNING]),
    ("morning", [week_hours(_EVERY_DAY, 5, 11)]),
    ("daytime", [week_hours(_WEEKDAYS, 9, 17)]),
    ("daytime", [week_hours(_EVERY_DAY, 10, 17)]),
    ("evening", [_EVENING]),
    ("evening", [week_hours(_WEEKDAYS, 16, 23)]),
    ("evening", [week_hours(_EVERY_DAY, 16, 23)]),
    ("nightlife", [week_hours(_EVERY_DAY, 22, 28)]),
    ("nightlife", [week_hours(range(3, 6), 21, 28)]),
    ("nightlife", [week_hours(range(4, 6), 22, 28)]),
    ("weekend", [week_hours(_WEEKEND, 8, 22)]),
]
PATTERNS = (*dict.fromkeys(name for name, _ in _FORMS), ALL_DAY)


def name_patterns(trips: Floats, records: Ints, hours: Floats) -> Any:
    """Find each place's pattern.

    Parameters
    ----------
    trips
        Of shape (places, 168): the trips in each hour of the week, over the whole input.
    records
        By place, how many observations those are.
    hours
        Of shape (168,): how many hours' worth of each the input covers.

    Returns
    -------
    array of str
        One of `PATTERNS` for each place, or "" for one with too few records.
    """
    # In these units a count varies as a Poisson count does.
    counts = trips * (records / np.maximum(trips.sum(axis=1), 1e-9))[:, None]
    rates = np.column_stack([_rate_if_fitting(counts, hours, parts) for _, parts in _FORMS])
    fits = rates.any(axis=1)
    names = np.array([name for name, _ in _FORMS], object)[rates.argmax(axis=1)]
    return np.where(records < LEAST_RECORDS, "", np.where(fits, names, ALL_DAY))


def _rate_if_fitting(counts: Floats, hours: Floats, parts: list[Flags]) -> Floats:
    """Each place's records an hour in these hours, or 0 if they do not stand out from the others.

    Two peaks count as the higher, up to `_TWO_PEAKS` times the lower.
    """
    others = _WAKING & ~np.any(parts, axis=0)
    if not all(hours[part].sum() for part in (others, *parts)):
        return np.zeros(len(counts))
    outside = counts @ others
    extra, fits = np.zeros(len(counts)), np.ones(len(counts), bool)
    for part in parts:
        inside, length = counts @ part, hours[part].sum() / hours[others].sum()
        above = inside - length * outside
        # At equal rates, each record of the two would fall in this part by a binomial chance.
        error = np.sqrt((inside + outside) * length)
        fits &= (inside >= _LEAST_RATIO * length * outside) & (above >= _LEAST_ERRORS * error)
        extra += above
    fits &= extra >= _LEAST_EXTRA_SHARE * counts.sum(axis=1)
    rates = np.array([counts @ part / hours[part].sum() for part in parts])
    return np.asarray(fits * np.minimum(rates.max(axis=0), _TWO_PEAKS * rates.min(axis=0)))
