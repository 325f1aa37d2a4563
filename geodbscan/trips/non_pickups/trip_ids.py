"""Find a table's column of trip ids, and turn its cells into numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from geodbscan._core.arrays import Ints
from geodbscan._core.compiled import kernel
from geodbscan.inputs.cells import as_text
from geodbscan.inputs.vocabulary import plain
from geodbscan.trips.non_pickups.words import any_of

#: Stands for a row that has no id.
NO_ID = 0
_TRIPS = """trip ride order booking journey job route track trajectory traj viaje viagem corrida
    carrera servicio course trajet fahrt corsa viaggio rit yolculuk поездки заказа 订单 行程"""
_ID = "(id|uuid|guid|no|nr|num|number|numero|ref|reference|key|code|номер|编号|号)"
_TRIP_ID = re.compile(f"{_ID}?(de|da)?({any_of(_TRIPS)}){_ID}?")
#: 2^64 divided by the golden ratio. Multiplying by it spreads each byte over the whole hash.
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


def trip_id_column(names: Sequence[str]) -> int | None:
    """The first column whose name says that it tells the trip, if there is one."""
    return next((i for i, name in enumerate(names) if _TRIP_ID.fullmatch(plain(name))), None)


def id_hashes(cells: pa.Array) -> Ints:
    """A number for each cell, the same for one id in any process, and NO_ID for a blank one."""
    hashes = np.zeros(len(cells), np.uint64)
    try:
        text = as_text(cells)
    except pa.ArrowException:  # Lists and bytes have no cast to text.
        return hashes
    _, offsets, letters = text.buffers()  # Arrow holds all the texts end to end.
    if len(text) and letters:
        starts = np.frombuffer(offsets, np.int32)[text.offset :]
        _hash_texts(np.frombuffer(letters, np.uint8), starts, hashes)
    return hashes


@kernel
def _hash_texts(letters: Ints, starts: Ints, hashes: Ints) -> None:
    """Fill `hashes` from each text's bytes, which run from its place in `starts` to the next.

    pandas can hash only Python's own strings, and making those would double the reading time.
    """
    for row in range(len(hashes)):
        for at in range(starts[row], starts[row + 1]):
            hashes[row] = (hashes[row] ^ np.uint64(letters[at])) * _HASH_FACTOR
