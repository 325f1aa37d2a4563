"""Find the columns that are full of times, and among them the one that goes with the position.

`inputs.columns.find_time` chooses by names alone. Where a name leaves something unsaid, such as
started_on or time_x, this module adds the missing word to it and asks again.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan.inputs.cells import as_text, plain_numbers
from geodbscan.inputs.columns import PartitionName, find_time
from geodbscan.inputs.vocabulary import end_of_trip, meaning
from geodbscan.trips.times.durations import DAY_MS, HOUR_MS, MINUTE_MS
from geodbscan.trips.times.raw_times import NO_MOMENT, RawTimes
from geodbscan.trips.times.time_cells import TimeReader

#: Every form of time has one of these. Looking for them spares most columns the slow reading.
_SIGN_OF_TIME = r"\d[:h年년]\s?\d|\d[-/. ]\w+[-/. ]\d|\d,? \d{4}|^\d{8}|^\d{5}\.\d|^\d\.\d+e\+"
#: A column is full of times if this share of its filled cells are.
_FULL_SHARE = 0.9
#: Serial numbers and phone numbers can have the size of epochs. Read as times, the first span
#: seconds and the second decades. Real times span something between these two lengths.
_SHORTEST_SPAN_MS = HOUR_MS
_LONGEST_SPAN_MS = 5 * 365 * DAY_MS
_LONGEST_RIDE_MS = 3 * HOUR_MS
_TIME_KINDS = {"date", "clock", "instant"}


def sampled_times(names: Sequence[str], sample: dict[int, pa.Array]) -> dict[int, RawTimes]:
    """By column, the times in a sample of cells, for the columns that are full of times."""
    by_column = {column: _times_in(names[column], cells) for column, cells in sample.items()}
    return {column: times for column, times in by_column.items() if times is not None}


def _times_in(name: str, cells: pa.Array) -> RawTimes | None:
    """A column's times, or None if it is not full of them."""
    kinds = set(meaning(name).kinds)
    if kinds & {"duration", "id", "count"}:
        return None
    try:
        text = as_text(cells)
    except pa.ArrowException:  # Lists and bytes have no cast to text.
        return None
    enough = max(_FULL_SHARE * pc.sum(pc.not_equal(text, "")).as_py(), 1)
    if pc.sum(pc.match_substring_regex(text, _SIGN_OF_TIME)).as_py() < enough:
        return None
    times = TimeReader().read([cells])
    moments = times.moments_ms()
    moments = moments[moments != NO_MOMENT]
    if len(moments) < enough:
        return None
    if kinds & _TIME_KINDS or np.isnan(plain_numbers(text)).all():
        return times
    return times if _SHORTEST_SPAN_MS <= np.ptp(moments) <= _LONGEST_SPAN_MS else None


def find_times(
    names: Sequence[str], position_names: Sequence[str], sampled: dict[int, RawTimes]
) -> tuple[list[int], list[int]]:
    """Find the time that goes with the position.

    Names decide first. Unless they give a pickup's time, the cells and the position's names help.

    Parameters
    ----------
    names, position_names
        Those of all the columns, and those of the latitude and the longitude.
    sampled
        From `sampled_times`.

    Returns
    -------
    columns
        The column of whole times, or those of the date and the clock time. Empty if none is clear.
    rivals
        The columns that are equally good, if there is a tie.
    """
    if "dropoff" in map(end_of_trip, position_names):
        # `type` keeps a PartitionName one.
        names = [type(name)(_dropoff_as_pickup(name)) for name in names]
    columns, rivals = find_time(names)
    if any(end_of_trip(names[column]) == "pickup" for column in columns + rivals):
        return columns, rivals
    lat_words, lon_words = (set(meaning(name).words) for name in position_names)
    shared = lat_words & lon_words
    return find_time([_spelt_out(name, sampled.get(i), shared) for i, name in enumerate(names)])


def find_dropoff_times(
    names: Sequence[str], sampled: dict[int, RawTimes]
) -> tuple[list[int], list[int]]:
    """As `find_times`, among only the columns that are named for the drop-off."""
    renamed = [
        _spelt_out(_dropoff_as_pickup(name), sampled.get(column), set())
        if end_of_trip(name) == "dropoff" and not isinstance(name, PartitionName)
        else ""
        for column, name in enumerate(names)
    ]
    return find_time(renamed)


def _dropoff_as_pickup(name: str) -> str:
    """Rename a column so that `find_time`, which seeks the pickup's time, finds the drop-off's."""
    if end_of_trip(name) == "pickup":
        return ""
    return " ".join("pickup" if end_of_trip(word) else word for word in meaning(name).words)


def _spelt_out(name: str, times: RawTimes | None, shared: set[str]) -> str:
    """The name of a column that is full of `times`, with what it leaves unsaid.

    A word that is `shared` with both of the position's names, as x is in lat_x, lon_x and time_x,
    marks the pickup's time. A name such as started_on gets a word for what its cells hold.
    """
    if times is None or isinstance(name, PartitionName):
        return name
    parsed = meaning(name)
    tags = {*parsed.others} | ({*parsed.words} & {"x", "y"})
    words = [word for word in parsed.words if word not in ("x", "y")]
    if _TIME_KINDS & set(parsed.kinds):
        if tags & shared:
            words.append("pickup")
    elif end_of_trip(name) == "pickup":
        if times.evidence["clock_only"]:
            words.append("time")
        else:
            words.append("datetime" if (times.hour > 0).any() else "date")
    return " ".join(words)


def earlier_columns(
    names: Sequence[str], chosen: list[int], sampled: dict[int, RawTimes]
) -> list[int]:
    """Find the signs that the chosen time is a drop-off's, though its name does not say so.

    Parameters
    ----------
    chosen, sampled
        From `find_times` and `sampled_times`.

    Returns
    -------
    list of int
        The columns whose times are mostly a ride's length earlier. There are none if the chosen
        column is named for an end of the trip.
    """
    if len(chosen) != 1 or chosen[0] not in sampled or end_of_trip(names[chosen[0]]):
        return []
    chosen_ms = sampled[chosen[0]].moments_ms()

    def is_earlier(times: RawTimes) -> bool:
        ahead_ms = chosen_ms - times.moments_ms()
        is_other_zone = ahead_ms % (15 * MINUTE_MS) == 0  # Zones differ by whole quarter hours.
        is_ride = (ahead_ms > 0) & (ahead_ms < _LONGEST_RIDE_MS) & ~is_other_zone
        return bool(is_ride.mean() > 0.5)

    return [column for column, times in sampled.items() if is_earlier(times)]
