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
from geodbscan.errors import InputError, Notice, notice
from geodbscan.inputs.cells import labels
from geodbscan.inputs.columns import listed
from geodbscan.inputs.vocabulary import end_of_trip, meaning, plain
from geodbscan.notices import full_text
from geodbscan.trips.evidence import Evidence, rows_by_item
from geodbscan.trips.traces.trace_columns import OCCUPIED, STATES, VACANT, OccupancyFlag

#: A column with more different cells than this in a sample holds no labels.
_MOST_LABELS = 30
#: A longer cell is cut to this many characters.
_LONGEST_LABEL = 60
#: Under this share of the rows, empty legs get a warning and no refusal.
_MANY_EMPTY_SHARE = 0.1
#: A log has about as many rows for one end of a trip as for the other: at most this many times.
_MOST_UNEVEN = 3
#: What logs call the ends of a trip, besides the words that `end_of_trip` knows.
_ENDS = dict.fromkeys(("p", "board", "boarded", "picked", "pickedup"), "pickup") | dict.fromkeys(
    ("alight", "alighted", "dropped", "droppedoff", "stop", "complete", "completed"), "dropoff"
)
#: In a name these words mark an end. In a cell they give a whole trip's direction: "to airport".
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
#: A word for a state, with what may stand around it, as in is_cab_empty or deadhead_leg.
_STATE = re.compile(
    f"(?:is|was|taxi|cab|car|vehicle|trip|leg)*({'|'.join(_STATES)})"
    "(?:flag|status|state|trip|leg|run|ride)?"
)
_WITH = "(has|had|with|carrying|carries|con|com|avec|mit)"
_ABOARD = "(onboard|aboard|inside|present|abordo)"
_PASSENGER = "(passenger|pax|pasaje|pasajero|passageiro|passager|fahrgast)s?"
#: Alone, these words name an amount or a person. They make a flag only as in has_fare.
_FARE = "(fare|ride|customer|client|rider|kunde)[es]?"
_HAS_PASSENGER = re.compile(
    f"(is)?({_WITH}?{_PASSENGER}({_ABOARD}|flag)?|{_WITH}{_FARE}|{_FARE}{_ABOARD})"
)
_LABEL_NAME = re.compile("event|action|leg|status|state|estado")
_TYPE_NAME = re.compile("typ|tipo|kind|mode|categor|purpose")


def label_columns(names: Sequence[str], sample: dict[int, pa.Array]) -> list[int]:
    """The columns that may tell pickups from other rows, by their names or a sample of cells."""
    return [column for column, cells in sample.items() if _may_hold_labels(names[column], cells)]


def _may_hold_labels(name: str, cells: pa.Array) -> bool:
    values, _ = labels(cells)
    if len(values) > _MOST_LABELS:
        return False
    if _flag_state(name) is not None or _LABEL_NAME.search(plain(name)):
        return True
    return any(_end_named_by(label) or _state_named_by(label) is not None for label in values)


def label_evidence(name: str, cells: pa.Array, counted: Flags) -> Evidence:
    """How many of the `counted` rows have each label in the column with this name."""
    values, codes = labels(cells)
    rows = np.bincount(codes[counted], minlength=len(values)).tolist()
    evidence: Evidence = Counter()
    for label, count in zip(values, rows, strict=True):
        if count:
            evidence["label", (name, label[:_LONGEST_LABEL])] += count
    return evidence


def check_labels(by_table: Iterable[Evidence], is_one_end: bool) -> list[Notice]:
    """Check whether the labels of all the tables together show rows that are no pickups.

    Parameters
    ----------
    by_table
        Each table's summed evidence.
    is_one_end
        Whether the position is named for one end of a trip, so that the rows cannot be of both.

    Returns
    -------
    list of Notice
        A warning for each column that labels a few rows as empty.

    Raises
    ------
    InputError
        If a column tells pickups from drop-offs, or labels many rows as empty.
    """
    columns: dict[str, Counter[str]] = {}
    for evidence in by_table:
        for (name, label), count in rows_by_item(evidence, "label").items():
            columns.setdefault(name, Counter())[label] += count
    for name, rows in sorted(columns.items()):
        pickup = None if is_one_end else _pickup_label(name, rows)
        if pickup:
            raise InputError(
                f"The column {name!r} tells pickups from drop-offs ({listed(sorted(rows))}), so "
                f"not every row is a pickup. Keep only the pickups with "
                f"{_conditions(name, [pickup])}, or count every row with --all-pickups."
            )
    warnings = []
    for name, rows in sorted(columns.items()):
        empty = _empty_labels(name, rows)
        carrying = sorted({*rows} - {*empty, ""})
        # Where every row says vacant, that is the cab's state when it was hailed.
        if empty and carrying:
            count = sum(rows[label] for label in empty)
            warning = notice(
                "some_rows_empty",
                column=name,
                rows=count,
                all_rows=rows.total(),
                labels=listed(empty),
                conditions=_conditions(name, carrying),
            )
            if count >= _MANY_EMPTY_SHARE * rows.total():
                advice = "If the rows are GPS pings, give --occupied or --vacant."
                raise InputError(f"{full_text(warning)} {advice}")
            warnings.append(warning)
    return warnings


def _conditions(name: str, values: list[str]) -> str:
    """What to type, to keep only the rows with these values in a column."""
    return " ".join(f'--where "{name}={listed([value])}"' for value in values[:6])


def _end_named_by(label: str) -> str | None:
    """The end of a trip that a label names, if any."""
    if _DIRECTIONS & set(meaning(label).words):
        return None
    return _ENDS.get(plain(label)) or end_of_trip(label)


def _state_named_by(label: str) -> int | None:
    """OCCUPIED or VACANT, if a word says so."""
    match = _STATE.fullmatch(plain(label))
    return _STATES[match[1]] if match else None


def _flag_state(name: str) -> int | None:
    """The state that a column with this name says yes to, if it is named like such a flag."""
    return OCCUPIED if _HAS_PASSENGER.fullmatch(plain(name)) else _state_named_by(name)


def _pickup_label(name: str, rows: Counter[str]) -> str | None:
    """The label of the pickups, if the column has both ends of trips."""
    pickups = [label for label in sorted(rows) if _end_named_by(label) == "pickup"]
    pickup_rows = sum(rows[label] for label in pickups)
    dropoff_rows = sum(rows[label] for label in rows if _end_named_by(label) == "dropoff")
    fewer, more = sorted([pickup_rows, dropoff_rows])
    # Among many other codes, P and D may stand for anything.
    is_log = 2 * (fewer + more) > rows.total() or "event" in plain(name)
    if not (fewer and is_log and more <= _MOST_UNEVEN * fewer):
        return None
    # The Mobility Data Specification has user_pick_up beside rebalance_pick_up, and trip_start
    # beside reservation_start. So take the label with the fewest other words, then the commonest.
    return min(pickups, key=lambda label: (len({*meaning(label).others} - {"user"}), -rows[label]))


def _empty_labels(name: str, rows: Counter[str]) -> list[str]:
    """The labels that say that the cab was empty."""
    values = sorted(rows)
    flag_state = _flag_state(name)
    if flag_state is not None:
        if any(re.fullmatch(r"([2-9]|[1-9]\d+)([.,]0+)?", value) for value in values):
            # A number above 1 shows a count of passengers, which is often 0 for a real ride.
            return []
        states = OccupancyFlag(name, flag_state).states(pa.array(values, pa.string()))
        return [value for value, state in zip(values, states, strict=True) if state == VACANT]
    empty = [value for value in values if _state_named_by(value) == VACANT]
    if OCCUPIED in map(_state_named_by, values):
        return empty
    is_named = _LABEL_NAME.search(plain(name)) or _TYPE_NAME.search(plain(name))
    # With no word for a taken cab beside it, "free" is likelier to be the fare.
    return [value for value in empty if is_named and not plain(value).startswith("free")]
