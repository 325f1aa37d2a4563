"""The columns that make a table GPS traces: whose ping a row is, and whether the cab was taken."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Ints
from geodbscan.inputs import cells
from geodbscan.inputs.columns import Column
from geodbscan.inputs.table import Batch
from geodbscan.inputs.vocabulary import plain
from geodbscan.trips.times.raw_times import RawTimes

UNKNOWN, VACANT, OCCUPIED = -1, 0, 1
#: Stands for a blank cell among the vehicles' hashes.
NO_VEHICLE = 0

_YES, _NO = ("true", "t", "yes", "y", "on"), ("false", "f", "no", "n", "off")
#: Words for a state, as a column's name or as its cells.
STATES = dict.fromkeys(
    ("occupied", "occupancy", "hired", "busy", "engaged", "ocupado", "occupe", "besetzt", "载客"),
    OCCUPIED,
) | dict.fromkeys(
    ("vacant", "vacancy", "empty", "free", "available", "forhire", "libre", "frei", "空车"), VACANT
)
_FLAG_NAME = re.compile(f"(?:is)?({'|'.join(STATES)})(?:flag|status|state)?")
_VEHICLE_NAME = re.compile(
    "(id)?(taxi|cab|taxicab|vehicle|veh|car|device|vehiculo|veiculo|vehicule|fahrzeug|车辆)"
    "(id|no|nr|num|number|code|编号)?|medallion|(licen[sc]e)?plate(no|number)?|车牌号?"
)


class Flag(NamedTuple):
    """What --occupied or --vacant says."""

    column: Column
    #: The state that the column says yes to.
    state: int
    #: The cells that say yes. With none, they are yes-or-no words or numbers.
    values: tuple[str, ...] = ()

    @classmethod
    def parse(cls, given: Column, state: int) -> "Flag":
        """From COLUMN, COLUMN=VALUE, or several values with commas between them."""
        if isinstance(given, int):
            return cls(given, state)
        column, _, values = given.partition("=")
        return cls(column.strip(), state, tuple(values.split(",")) if values else ())

    @property
    def role(self) -> str:
        return "occupied" if self.state == OCCUPIED else "vacant"

    def states(self, column: pa.Array) -> Ints:
        """Each cell's state: OCCUPIED, VACANT or UNKNOWN."""
        text, codes = cells.distinct(column)
        if self.values:
            found = np.where(cells.matches(text, self.values), self.state, 1 - self.state)
            found[np.asarray(pc.equal(text, ""))] = UNKNOWN
        else:
            words = STATES | dict.fromkeys(_YES, self.state) | dict.fromkeys(_NO, 1 - self.state)
            found = np.array([words.get(plain(word), UNKNOWN) for word in text.to_pylist()])
            number = cells.plain_numbers(pc.replace_substring(text, ",", "."))
            found[number > 0], found[number == 0] = self.state, 1 - self.state
        return np.asarray(found.astype(np.int8)[codes])


class Tracing(NamedTuple):
    """What the user said about traces."""

    flag: Flag | None = None
    vehicle: Column | None = None
    all_pickups: bool = False


class Pings(NamedTuple):
    """What rows of traces have besides their positions."""

    vehicle: Ints  # a hash, so that no id is held
    state: Ints
    #: The times to put them in order by, which do not go back when summer time ends.
    clock: RawTimes


class TraceColumns(NamedTuple):
    """A table's columns, from 0. With no vehicle column, the table is one vehicle's."""

    flag: Flag
    state: int
    vehicle: int | None

    @property
    def by_role(self) -> dict[str, int]:
        vehicle = {} if self.vehicle is None else {"vehicle": self.vehicle}
        return {self.flag.role: self.state} | vehicle

    def read(self, batch: Batch, table: int, clock: RawTimes) -> Pings:
        """The pings in a batch of the table with this number."""
        state = self.flag.states(batch.columns[self.state])
        if self.vehicle is None:
            return Pings(np.full(len(state), table + 1, np.uint64), state, clock)
        return Pings(vehicle_hashes(batch.columns[self.vehicle]), state, clock)


def vehicle_hashes(column: pa.Array) -> Ints:
    """A number for each cell, which is the same for the same id in any file or process."""
    text, codes = cells.distinct(column)
    ids = text.to_numpy(zero_copy_only=False)
    hashes = pd.util.hash_array(ids, categorize=False)
    hashes[ids == ""] = NO_VEHICLE
    return np.asarray(hashes[codes])


def plain_flag(names: list[str]) -> Flag | None:
    """The one column whose name says that it tells whether a cab is taken, if there is one."""
    found = [(i, _FLAG_NAME.fullmatch(plain(name))) for i, name in enumerate(names)]
    flags = [Flag(i + 1, STATES[match[1]]) for i, match in found if match]
    return flags[0] if len(flags) == 1 else None


def plain_vehicle(names: list[str]) -> int | None:
    """The first column whose name says that it tells the vehicle, if there is one."""
    return next((i for i, name in enumerate(names) if _VEHICLE_NAME.fullmatch(plain(name))), None)
