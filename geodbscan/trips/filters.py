"""The user's own filters on time and place."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, TypeAlias

import numpy as np

from geodbscan._core.arrays import Flags, Ints, Times
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.geography.layers import Layer, Polygons, read_polygons

#: Conditions on columns: "COLUMN=VALUE", a list of those, or each column's value or values.
Where: TypeAlias = str | Sequence[str] | Mapping[str, Any]
#: A layer of polygons, or a box in degrees as west, south, east, north.
Area: TypeAlias = Layer | Sequence[float]
#: In the order of the numbers that `weekdays` gives.
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
#: The keywords of the options that leave rows out.
FILTER_OPTIONS = ("hours", "days", "start", "end", "area", "where")


def weekdays(times: Times) -> Ints:
    """Each time's day of the week, with Monday as 0. Day 0 of the epoch was a Thursday, or 3."""
    return np.asarray((times.astype("datetime64[D]", copy=False).view(np.int64) + 3) % 7)


@dataclass(frozen=True)
class Filters:
    """The hours, weekdays, period and area to keep. A filter that is None keeps every row.

    Attributes
    ----------
    hours
        Counted from the midnight that starts their day, so a night's small hours are 24 and up.
    days
        Days of the week, with Monday as 0.
    start, stop
        The first day or instant that is kept, and the first that is left out. A day takes its
        night with it, where `hours` pass midnight. An instant is exact.
    area
        Polygons, or a box in degrees as (west, south, east, north).
    """

    hours: tuple[int, ...] | None = None
    days: tuple[int, ...] | None = None
    start: np.datetime64 | None = None
    stop: np.datetime64 | None = None
    area: Polygons | tuple[float, ...] | None = None

    @property
    def need_dates(self) -> bool:
        """Whether a filter needs each trip's date, and not only its hour."""
        return not (self.days is None and self.start is None and self.stop is None)

    @property
    def need_times(self) -> bool:
        """Whether a filter needs each trip's date or its hour."""
        return self.need_dates or bool(self.hours)

    def keep_times(self, times: Times, hour: Ints) -> Flags:
        """Apply the filters on time. A night belongs to the day on which it starts.

        Parameters
        ----------
        times, hour
            Each row's time or NaT, and its hour of the day or -1.

        Returns
        -------
        Flags
            Which rows pass. One that lacks what a filter needs does not.
        """
        kept = np.zeros(len(times), bool)
        # 02:00 on Saturday may count as hour 2 of Saturday, or as hour 26 of Friday. Try each.
        for days_back in range(max(self.hours or [0]) // 24 + 1):
            fits = np.ones(len(times), bool)
            if self.hours is not None:
                fits &= (hour >= 0) & np.isin(hour + 24 * days_back, self.hours)
            if self.need_dates:
                fits &= self._keep_days(times, times - np.timedelta64(days_back, "D"))
            kept |= fits
        return kept

    def _keep_days(self, times: Times, counted_as: Times) -> Flags:
        """Which pass the weekdays and the period. Each time is `counted_as` of some date."""
        kept = ~np.isnat(times)
        if self.days is not None:
            kept &= np.isin(weekdays(counted_as), self.days)
        for bound, passes in ((self.start, np.greater_equal), (self.stop, np.less)):
            if bound is not None:
                kept &= passes(counted_as if bound.dtype == "datetime64[D]" else times, bound)
        return np.asarray(kept)

    def keep(self, points: Points, times: Times, hour: Ints) -> Flags:
        """Which rows pass every filter, given their positions, times and hours of the day."""
        kept = self.keep_times(times, hour)
        if isinstance(self.area, Polygons):
            kept &= self.area.hold(points)
        elif self.area is not None:
            west, south, east, north = self.area
            kept &= (points.lat >= south) & (points.lat <= north)
            if west <= east:
                kept &= (points.lon >= west) & (points.lon <= east)
            else:  # The box spans longitude 180.
                kept &= (points.lon >= west) | (points.lon <= east)
        return kept


def _ranges(text: str) -> list[list[str]]:
    """The ends of each range in a list: "7-9, 17" gives [["7", "9"], ["17"]]."""
    return [re.split(r"\s*[-\u2013]\s*", item.strip()) for item in text.lower().split(",")]


def parse_hours(text: str | int) -> tuple[int, ...]:
    """Read hours such as "7-9,17-19". A range leaves out its end, and may pass midnight.

    Returns
    -------
    tuple of int
        In order, and counted from the midnight that starts their day: 22-4 gives 22 to 27, and 5-5
        gives 5 to 28.

    Raises
    ------
    InputError
        For anything but whole hours from 0 to 24.
    """
    hours: set[int] = set()
    for ends in _ranges(str(text)):
        matches = [re.fullmatch(r"([01]?[0-9]|2[0-4])(?::00|h)?", end) for end in ends]
        numbers = [int(match[1]) for match in matches if match]
        if len(numbers) != len(ends) or len(ends) > 2:
            raise InputError(
                f"--hours needs whole hours, such as 7-10, 22-4 or 7-9,17-19, not {text!r}."
            )
        length = 1
        if len(numbers) == 2:
            length = (numbers[1] - numbers[0]) % 24 or 24  # 5-5 is a whole day.
        hours |= set(range(numbers[0], numbers[0] + length))
    return tuple(sorted(hours))


def parse_days(text: str) -> tuple[int, ...]:
    """Read days such as "mon-fri", "sat,sun" or "weekend". A range has both its ends, and may wrap.

    Returns
    -------
    tuple of int
        In order, with Monday as 0.

    Raises
    ------
    InputError
        For a word that is not at least the first two letters of an English day.
    """
    days: set[int] = set()
    spelt = re.sub("weekends?", "sat-sun", re.sub("weekdays?", "mon-fri", str(text).lower()))
    for ends in _ranges(spelt):
        words = [end for end in ends if len(end) >= 2]
        numbers = [i for word in words for i, day in enumerate(DAYS) if day.startswith(word)]
        if len(numbers) != len(ends) or len(ends) > 2:
            raise InputError(f"--days needs days such as mon-fri or sat,sun, not {text!r}.")
        length = (numbers[-1] - numbers[0]) % 7 + 1
        days |= {(numbers[0] + step) % 7 for step in range(length)}
    return tuple(sorted(days))


def parse_moment(value: str | date, option: str) -> np.datetime64:
    """Read one end of the period to keep.

    Parameters
    ----------
    value
        An ISO date. It may have a time, but no zone.
    option
        "--from" or "--to".

    Returns
    -------
    datetime64
        For --from the first moment kept, and for --to the first left out, so that its day is kept
        whole. It is in days if no time was given, and otherwise in microseconds.

    Raises
    ------
    InputError
        For any other value.
    """
    text = str(value).strip()
    is_day = len(text) <= len("2016-01-31")
    try:
        moment = datetime.fromisoformat(text)
        if option == "--to":
            moment += timedelta(days=1) if is_day else timedelta(microseconds=1)
    except (ValueError, OverflowError):
        moment = None
    if moment is None or moment.tzinfo:
        raise InputError(
            f"{option} needs a date such as 2016-01-31, or 2016-01-31T18:00, not {value!r}."
        )
    return np.datetime64(moment.date()) if is_day else np.datetime64(moment, "us")


def time_filters(options: Mapping[str, Any]) -> Filters:
    """The filters on time among some options of reading, as a summary records them."""
    hours, days, start, end = (options.get(name) for name in ("hours", "days", "start", "end"))
    return Filters(
        parse_hours(hours) if hours else None,
        parse_days(days) if days else None,
        parse_moment(start, "--from") if start else None,
        parse_moment(end, "--to") if end else None,
    )


def is_box(area: Any) -> bool:
    """Whether an area is given as numbers, and not as a layer."""
    if isinstance(area, str):
        return bool(re.fullmatch(r"[-+\d.,\se]*,[-+\d.,\se]*", area))
    return isinstance(area, list | tuple | np.ndarray)


def parse_area(area: Area) -> Polygons | tuple[float, ...]:
    """The value of --area as a checked box, or as the polygons of its layer."""
    return parse_box(area) if is_box(area) else read_polygons(area, "--area")


def parse_box(area: Any) -> tuple[float, ...]:
    """Read a box in degrees, from four numbers or from text with commas between them.

    Returns
    -------
    tuple of float
        West, south, east and north. West is greater than east if the box spans longitude 180.

    Raises
    ------
    InputError
        If it is not on the globe, or spans longitude 180 and is over 180 degrees wide.
    """
    numbers = area.split(",") if isinstance(area, str) else area
    try:
        west, south, east, north = map(float, numbers)
        is_on_globe = -90 <= south < north <= 90 and max(abs(west), abs(east)) <= 180
    except (ValueError, TypeError):
        is_on_globe = False
    if not is_on_globe or ((east - west) % 360 > 180 and west > east):
        raise InputError(
            "--area needs a polygon file, or a box in degrees as west,south,east,north, such as "
            f"-74.02,40.70,-73.93,40.80, not {area!r}."
        )
    return west, south, east, north


def parse_where(where: Where) -> dict[str, list[str]]:
    """Read the conditions of --where.

    Returns
    -------
    dict
        Each column's allowed values, as text. A row must fit every column, by any of its values.

    Raises
    ------
    InputError
        For text that is not COLUMN=VALUE, such as fare>=5.
    """
    allowed: dict[str, list[str]] = {}
    if isinstance(where, Mapping):
        for column, value in where.items():
            several = isinstance(value, Iterable) and not isinstance(value, str)
            allowed[str(column)] = list(map(str, value)) if several else [str(value)]
        return allowed
    for condition in [where] if isinstance(where, str) else where:
        column, equals, value = condition.partition("=")
        if not (column.strip() and equals) or column[-1] in "!<>" or value[:1] == "=":
            raise InputError(f"--where needs COLUMN=VALUE, such as vendor=2, not {condition!r}.")
        allowed.setdefault(column.strip(), []).append(value.strip())
    return allowed
