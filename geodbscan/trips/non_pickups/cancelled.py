"""Notice requests that were cancelled, and so are no pickups."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from geodbscan._core.arrays import Flags
from geodbscan.inputs.cells import labels
from geodbscan.inputs.vocabulary import plain
from geodbscan.trips.non_pickups.words import any_of

# Stems, in the languages of inputs/vocabulary.py.
_STATUS = any_of(
    "status state outcome estado situacao statut etat stato статус 状态 状態 ステータス 상태 durum"
)
_CANCELLED = any_of("cancel annul anulad storn отмен 取消 キャンセル 취소 iptal")
#: A status of the fare or of the vehicle says nothing about the pickup.
_OTHER_STATUS = any_of("pay pago paiement zahl invoice refund driver vehicle licen")
_NEGATED = re.compile(f"(not|non?|un|nao|nicht|niet|не|未)(ge)?({_CANCELLED})")
#: The name of a column that says yes or no, and not why or when.
_FLAG = re.compile(r"(is|was)?(trip|ride|order|booking)?cancell?ed(flag)?")
_YES = ("1", "10", "true", "t", "yes", "y")  # 1.0 is "10" without its punctuation.


def status_columns(names: Sequence[str]) -> list[int]:
    """The columns that may say that a request was cancelled."""
    return [column for column, name in enumerate(names) if _is_status(plain(name))]


def _is_status(name: str) -> bool:
    is_trip_status = re.search(_STATUS, name) and not re.search(_OTHER_STATUS, name)
    return bool(is_trip_status or _FLAG.fullmatch(name))


def says_cancelled(name: str, cells: pa.Array) -> Flags:
    """Which cells of the status column with this name say that the request was cancelled."""
    values, codes = labels(cells)
    words = map(plain, values)
    if _FLAG.fullmatch(plain(name)):
        says = [word in _YES for word in words]
    else:
        says = [bool(re.search(_CANCELLED, word)) and not _NEGATED.search(word) for word in words]
    return np.asarray(np.array(says, bool)[codes])
