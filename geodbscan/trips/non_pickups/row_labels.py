"""Notice a column that labels some rows as drop-offs, or as legs that were driven empty.

Such a file is refused with the --where that mends it. Its rows are not left out unasked, because
the same words can describe real trips, as in a fleet's airport pickups and airport drop-offs.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from geodbscan._core.arrays import Flags
from geodbscan.errors import InputError
from geodbscan.inputs.cells import labels
from geodbscan.inputs.columns import listed
from geodbscan.inputs.vocabulary import end_of_trip, meaning, plain
from geodbscan.trips.evidence import Evidence, rows_by_item
from geodbscan.trips.traces.trace_columns import OCCUPIED, STATES, VACANT, Flag

#: A column with more different cells than this in a sample holds no labels.
_MOST_LABELS = 30
#: Under this share of the rows, empty legs get a warning and no refusal.
_MANY_EMPTY = 0.1
#: A log has about as many rows for one end of a trip as for the other.
_MOST_UNEVEN = 3
#: What logs call the ends of a trip, besides the words of columns' names.
_ENDS = dict.fromkeys(("p", "board", "boarded", "picked", "pickedup"), "pickup") | dict.fromkeys(
    ("alight", "alighted", "dropped", "droppedoff", "stop", "complete", "completed"), "dropoff"
)
#: In a cell these give a whole trip's direction, as in "to airport".
_DIRECTIONS = {"to", "from", "von", "nach", "desde", "hasta"}
_CARRYING = """loaded laden carrying revenue ontrip onhire onjob onboard inuse taken pob meteron
    ocupada occupato bezet dolu занят 重车 実車 실차"""
_EMPTY = """deadhead unoccupied unladen nonrevenue cruising repositioning vacio vazio vide leer
    leerfahrt vuoto leeg boş свободен 空驶 空車 공차"""
_STATES = STATES | {
    plain(word): state
    for state, words in ((OCCUPIED, _CARRYING), (VACANT, _EMPTY))
    for word in words.split()
}
_STATE = re.compile(
    f"(?:is|was|taxi|cab|car|vehicle|trip|leg)*({'|'.join(_STATES)})"
    "(?:flag|status|state|trip|leg|run|ride)?"
)
_WITH = "(has|had|with|carrying|carries|con|com|avec|mit)"
_ABOARD = "(onboard|aboard|inside|present|abordo)"
_PASSENGER = "(passenger|pax|pasaje|pasajero|passageiro|passager|fahrgast)s?"
#: Alone, these words name an amount or a person, and no flag.
_FARE = "(fare|ride|customer|client|rider|kunde)[es]?"
_HAS_PASSENGER = re.compile(
    f"(is)?({_WITH}?{_PASSENGER}({_ABOARD}|flag)?|{_WITH}{_FARE}|{_FARE}{_ABOARD})"
)
_LABEL_NAME = re.compile("event|action|leg|status|state|estado")
_TYPE_NAME = re.compile("typ|tipo|kind|mode|categor|purpose")


def label_columns(names: Sequence[str], sample: dict[int, pa.Array]) -> list[int]:
    """The columns that may tell pickups from other rows, by their names or a sample of cells."""

    def may_tell(name: str, cells: pa.Array) -> bool:
        if len(values := labels(cells)[0]) > _MOST_LABELS:
            return False
        is_named = _flag_state(name) is not None or _LABEL_NAME.search(plain(name))
        return bool(is_named) or any(_end(one) or _state(one) is not None for one in values)

    return [column for column, cells in sample.items() if may_tell(names[column], cells)]


def label_evidence(name: str, cells: pa.Array, counted: Flags) -> Counter[str]:
    """How many of the `counted` rows have each label in the column with this name."""
    values, codes = labels(cells)
    rows = np.bincount(codes[counted], minlength=len(values)).tolist()
    evidence: Evidence = Counter()
    for label, count in zip(values, rows, strict=True):
        if count:
            evidence["label", (name, label[:60])] += count
    return evidence


def check_labels(counts: Iterable[Counter[str]], is_one_end: bool) -> list[str]:
    """Raise an InputError if the labels of all tables show many rows to be no pickups.

    A few such rows give a warning instead. `is_one_end` says that the position's columns are named
    for one end of a trip, so that the rows cannot be of both.
    """
    columns: dict[str, Counter[str]] = {}
    for tally in counts:
        for (name, label), count in rows_by_item(tally, "label").items():
            columns.setdefault(name, Counter())[label] += count
    for name, rows in sorted(columns.items()):
        if not is_one_end and (pickup := _pickup_label(name, rows)):
            raise InputError(
                f"The column {name!r} tells pickups from drop-offs ({listed(sorted(rows))}), so "
                f"not every row is a pickup. {_remedy(name, [pickup])}"
            )
    warnings = []
    for name, rows in sorted(columns.items()):
        empty = _empty_labels(name, rows)
        # Where every row says vacant, that is the cab's state when it was hailed.
        if empty and (carrying := sorted({*rows} - {*empty, ""})):
            count = sum(rows[label] for label in empty)
            fault = (
                f"The column {name!r} says that the cab was empty in {count:,} of {rows.total():,} "
                f"rows ({listed(empty)}), and those are no pickups. {_remedy(name, carrying)}"
            )
            if count >= _MANY_EMPTY * rows.total():
                raise InputError(f"{fault} If the rows are GPS pings, give --occupied or --vacant.")
            warnings.append(fault)
    return warnings


def _remedy(name: str, values: list[str]) -> str:
    conditions = " ".join(f'--where "{name}={listed([value])}"' for value in values[:6])
    return f"Keep only the pickups with {conditions}, or count every row with --all-pickups."


def _end(label: str) -> str | None:
    """The end of a trip that a label names, if any."""
    if _DIRECTIONS & set(meaning(label).words):
        return None
    return _ENDS.get(plain(label)) or end_of_trip(label)


def _state(label: str) -> int | None:
    """OCCUPIED or VACANT, if a word says so."""
    return _STATES[match[1]] if (match := _STATE.fullmatch(plain(label))) else None


def _flag_state(name: str) -> int | None:
    """The state that a column with this name says yes to, if it is named like such a flag."""
    return OCCUPIED if _HAS_PASSENGER.fullmatch(plain(name)) else _state(name)


def _pickup_label(name: str, rows: Counter[str]) -> str | None:
    """The label of the pickups, if the column has both ends of trips."""
    pickups, dropoffs = (
        [one for one in sorted(rows) if _end(one) == end] for end in ("pickup", "dropoff")
    )
    fewer, more = sorted(sum(rows[label] for label in own) for own in (pickups, dropoffs))
    # Among other codes, P and D may stand for anything.
    is_log = 2 * (fewer + more) > rows.total() or "event" in plain(name)
    if not (fewer and is_log and more <= _MOST_UNEVEN * fewer):
        return None
    # The Mobility Data Specification has user_pick_up beside rebalance_pick_up, and trip_start
    # beside reservation_start.
    return min(pickups, key=lambda one: (len({*meaning(one).others} - {"user"}), -rows[one]))


def _empty_labels(name: str, rows: Counter[str]) -> list[str]:
    """The labels that say that the cab was empty."""
    values = sorted(rows)
    if (state := _flag_state(name)) is not None:
        if any(re.fullmatch(r"([2-9]|[1-9]\d+)([.,]0+)?", value) for value in values):
            return []  # It counts passengers, and meters often record 0 for a real ride.
        states = Flag(name, state).states(pa.array(values, pa.string()))
        return [value for value, own in zip(values, states, strict=True) if own == VACANT]
    empty = [value for value in values if _state(value) == VACANT]
    if OCCUPIED in map(_state, values):
        return empty
    is_named = _LABEL_NAME.search(plain(name)) or _TYPE_NAME.search(plain(name))
    # With no word for a taken cab beside it, "free" is likelier to be the fare.
    return [value for value in empty if is_named and not plain(value).startswith("free")]
