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

#: A cab's state. One minus either known state is the other.
UNKNOWN, VACANT, OCCUPIED = -1, 0, 1
#: Stands for a blank cell among the vehicles' hashes.
NO_VEHICLE = 0

_YES = ("true", "t", "yes", "y", "on")
_NO = ("false", "f", "no", "n", "off")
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


class OccupancyFlag(NamedTuple):
    """The column that says whether a cab is taken, as --occupied or --vacant gives it.

    Attributes
    ----------
    column
        Its name, or its place from 1.
    state
        The state that it says yes to: OCCUPIED or VACANT.
    values
        The cells that say yes. With none, the cells are yes-or-no words or numbers.
    """

    column: Column
    state: int
    values: tuple[str, ...] = ()

    @classmethod
    def parse(cls, given: Column, state: int) -> "OccupancyFlag":
        """Read COLUMN, COLUMN=VALUE or COLUMN=VALUE,VALUE as a flag that says yes to `state`."""
        if isinstance(given, int):
            return cls(given, state)
        column, _, values = given.partition("=")
        return cls(column.strip(), state, tuple(values.split(",")) if values else ())

    @property
    def role(self) -> str:
        """The name of the option that gives such a flag."""
        return "occupied" if self.state == OCCUPIED else "vacant"

    def states(self, column: pa.Array) -> Ints:
        """Each cell's state: OCCUPIED, VACANT or UNKNOWN."""
        text, codes = cells.distinct(column)
        yes = self.state
        no = 1 - self.state
        if self.values:
            states = np.where(cells.matches(text, self.values), yes, no)
            states[np.asarray(pc.equal(text, ""))] = UNKNOWN
        else:
            words = STATES | dict.fromkeys(_YES, yes) | dict.fromkeys(_NO, no)
            states = np.array([words.get(plain(word), UNKNOWN) for word in text.to_pylist()])
            number = cells.plain_numbers(pc.replace_substring(text, ",", "."))
            states[number > 0] = yes
            states[number == 0] = no
        return np.asarray(states.astype(np.int8)[codes])


class TraceSettings(NamedTuple):
    """What the user said about traces.

    Attributes
    ----------
    flag, vehicle
        From --occupied or --vacant, and from --vehicle. With None, the columns' names decide.
    all_pickups
        Whether every row is a pickup, whatever the rows look like.
    """

    flag: OccupancyFlag | None = None
    vehicle: Column | None = None
    all_pickups: bool = False


class Pings(NamedTuple):
    """What rows of traces have besides their positions.

    Attributes
    ----------
    vehicle
        A hash, so that no id is held. NO_VEHICLE for a blank cell.
    state
        OCCUPIED, VACANT or UNKNOWN.
    times
        The times to put them in order by, which do not go back when summer time ends.
    """

    vehicle: Ints
    state: Ints
    times: RawTimes


class TraceColumns(NamedTuple):
    """A table's columns, from 0. With no vehicle column, the table is one vehicle's."""

    flag: OccupancyFlag
    flag_column: int
    vehicle: int | None

    @property
    def by_role(self) -> dict[str, int]:
        """The columns, under the names of the options that give them."""
        vehicle = {} if self.vehicle is None else {"vehicle": self.vehicle}
        return {self.flag.role: self.flag_column} | vehicle

    def read(self, batch: Batch, table: int, times: RawTimes) -> Pings:
        """The pings in a batch of the table with this number."""
        state = self.flag.states(batch.columns[self.flag_column])
        if self.vehicle is None:
            return Pings(np.full(len(state), table + 1, np.uint64), state, times)
        return Pings(vehicle_hashes(batch.columns[self.vehicle]), state, times)


def vehicle_hashes(column: pa.Array) -> Ints:
    """A number for each cell, which is the same for the same id in any file or process."""
    text, codes = cells.distinct(column)
    ids = text.to_numpy(zero_copy_only=False)
    hashes = pd.util.hash_array(ids, categorize=False)
    hashes[ids == ""] = NO_VEHICLE
    return np.asarray(hashes[codes])


def flag_by_name(names: list[str]) -> OccupancyFlag | None:
    """The one column whose name says that it tells whether a cab is taken, if there is one."""
    matches = [_FLAG_NAME.fullmatch(plain(name)) for name in names]
    flags = [
        OccupancyFlag(place, STATES[match[1]]) for place, match in enumerate(matches, 1) if match
    ]
    return flags[0] if len(flags) == 1 else None


def vehicle_by_name(names: list[str]) -> int | None:
    """The first column whose name says that it tells the vehicle, if there is one."""
    return next((i for i, name in enumerate(names) if _VEHICLE_NAME.fullmatch(plain(name))), None)
