"""Notice the trips that carry nobody, in the layout of the Mobility Data Specification."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from geodbscan._core.arrays import Flags
from geodbscan.inputs.cells import labels
from geodbscan.inputs.vocabulary import plain

#: In that layout a reservation is the drive to a passenger. In other files it is a booked ride,
#: which is why these words count only there.
_EMPTY_TYPES = {"empty", "reservation", "rebalance", "maintenance"}


def trip_type_columns(names: Sequence[str], latitude: str) -> list[int]:
    """The columns of trip types, if the name of the `latitude` column shows this layout."""
    if not plain(latitude).startswith(("startlocation", "route")):
        return []
    return [column for column, name in enumerate(names) if plain(name).endswith("triptype")]


def says_empty(cells: pa.Array) -> Flags:
    """Which trip types carry nobody."""
    values, codes = labels(cells)
    return np.asarray(np.array([plain(value) in _EMPTY_TYPES for value in values], bool)[codes])
