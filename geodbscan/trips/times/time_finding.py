"""Find the columns that are full of times, and among them those of the position."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan.inputs.cells import as_text, plain_numbers
from geodbscan.inputs.columns import PartitionName, find_time
from geodbscan.inputs.vocabulary import end_of_trip, meaning
from geodbscan.trips.times.time_cells import NO_MOMENT, Clock, TimeReader

#: Every form of time has one of these. Looking for them spares most columns the slow reading.
_SIGN_OF_TIME = r"\d[:h年년]\s?\d|\d[-/. ]\w+[-/. ]\d|\d,? \d{4}|^\d{8}|^\d{5}\.\d|^\d\.\d+e\+"
#: A column is full of times if this share of its filled cells are.
_FULL_SHARE = 0.9
#: Serial numbers can have the size of epochs. Read as times, a sample of them is seconds long,
#: and one of phone numbers is decades long.
_NUMBERS_SPAN_MS = 3_600_000, 5 * 365 * 86_400_000
_TIME_KINDS = {"date", "clock", "instant"}


def sampled_times(names: Sequence[str], sample: dict[int, pa.Array]) -> dict[int, Clock]:
    """By column, the times in a sample of cells, for the columns that are full of times."""
    clocks = {column: _times_in(names[column], cells) for column, cells in sample.items()}
    return {column: clock for column, clock in clocks.items() if clock}


def _times_in(name: str, cells: pa.Array) -> Clock | None:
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
    clock = TimeReader().read([cells])
    if len(moments := clock.moments()[clock.moments() != NO_MOMENT]) < enough:
        return None
    if kinds & _TIME_KINDS or np.isnan(plain_numbers(text)).all():
        return clock
    return clock if _NUMBERS_SPAN_MS[0] <= np.ptp(moments) <= _NUMBERS_SPAN_MS[1] else None


def find_times(
    names: Sequence[str], position: Sequence[str], full: dict[int, Clock]
) -> tuple[list[int], list[int]]:
    """The time's column, or its date and clock columns; and the rivals, if there is a tie.

    `position` has the names of the position's columns, and `full` is from `sampled_times`. Names
    decide first. Unless they give a pickup's time, the cells and the position's names help.
    """
    lat_words, lon_words = (set(meaning(name).words) for name in position)
    if "dropoff" in map(end_of_trip, position):
        names = [type(name)(_seen_from_dropoff(name)) for name in names]
    columns, rivals = find_time(names)
    if any(end_of_trip(names[column]) == "pickup" for column in columns + rivals):
        return columns, rivals
    shared = lat_words & lon_words
    return find_time([_spelt_out(name, full.get(i), shared) for i, name in enumerate(names)])


def _seen_from_dropoff(name: str) -> str:
    """A name under which the drop-off's time passes for the pickup's, and that for no time."""
    if end_of_trip(name) == "pickup":
        return ""
    return " ".join("pickup" if end_of_trip(word) else word for word in meaning(name).words)


def _spelt_out(name: str, clock: Clock | None, shared: set[str]) -> str:
    """The name of a column that is full of times, with what it leaves unsaid.

    A word that is `shared` with both of the position's names, as x is in lat_x, lon_x and time_x,
    marks the pickup's time. A name such as started_on gets a word for what its cells hold.
    """
    if clock is None or isinstance(name, PartitionName):
        return name
    said = meaning(name)
    tags = {*said.others} | ({*said.words} & {"x", "y"})
    words = [word for word in said.words if word not in ("x", "y")]
    if not _TIME_KINDS & set(said.kinds):
        holds = "time" if clock.evidence["clock_only"] else "date"
        is_whole = holds == "date" and (clock.hour > 0).any()
        words += ["datetime" if is_whole else holds] * (end_of_trip(name) == "pickup")
    elif tags & shared:
        words.append("pickup")
    return " ".join(words)


def earlier_columns(names: Sequence[str], chosen: list[int], full: dict[int, Clock]) -> list[int]:
    """The columns whose times come before the `chosen` one's, unless that is named for an end."""
    if len(chosen) != 1 or chosen[0] not in full or end_of_trip(names[chosen[0]]):
        return []
    own = full[chosen[0]].moments()

    def is_earlier(clock: Clock) -> bool:
        ahead_ms = own - clock.moments()
        # A ride's length. A whole number of quarter hours is the same time in another zone.
        fits = (ahead_ms > 0) & (ahead_ms < 3 * 3_600_000) & (ahead_ms % 900_000 != 0)
        return bool(fits.mean() > 0.5)

    return [column for column, clock in full.items() if is_earlier(clock)]
