"""The station table: what `site` makes, a planner edits, and `evaluate` measures."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.inputs.geography.places import Places
from geodbscan.stations.naming import are_made
from geodbscan.walking.names import PARTS

#: What says which station a row is, and where. `station` is 0 until it has been numbered.
IDENTITY = {
    "station": "int64",
    "lat": "float64",
    "lon": "float64",
    "name": "str",
    "ref": "str",
    "existing": "bool",
}
#: What a planner or the search has settled about a station. Tables show these where any has one.
PLANNED = {"phase": "Int64", "max_bays": "Int64", "fixed": "bool"}
#: What siting and evaluating find out. These are worked out afresh whenever a table is read.
MEASURED = {
    "hotspot": "Int64",
    "trips_served": "int64",
    "top_spot_share": "float64",
    "trips_lost_if_closed": "int64",
    "stable": "bool",
    "moved_m": "float64",
    "peak_hour": "Int64",
    "trips_per_day": "float64",
    "days_active": "int64",
    "peak_taxis_per_hour": "float64",
    "bays": "int64",
    "bays_needed": "int64",
    "kerb_m": "float64",
    "district": "str",
    "build_order": "Int64",
    "trips_added": "Int64",
    "open_hours": "str",
    "over_capacity": "float64",
    **dict.fromkeys((*PARTS, "side", "side_from"), "str"),
    #: Only in `Stations`: whether geodbscan made the name, and so may make it again.
    "has_made_name": "bool",
}
TYPES = IDENTITY | PLANNED | MEASURED
#: Positions this close are one. A spreadsheet that keeps six decimals moves a point by under 8 cm.
SAME_PLACE_M = 0.1


@dataclass(frozen=True)
class Stations:
    """One row a station: `IDENTITY`, `PLANNED`, `hotspot`, `moved_m` and the user's own columns."""

    table: pd.DataFrame
    #: The highest number given out so far, so that a dropped station's is not used again.
    last_number: int = 0

    @classmethod
    def at(cls, places: Places, last_number: int = 0, **columns: Any) -> "Stations":
        """New stations with no numbers yet, unless `columns` say otherwise."""
        given = {"station": 0, **places.points._asdict(), "name": places.names, "ref": places.refs}
        given |= {"existing": False, "hotspot": None, "moved_m": np.nan}
        given |= {
            "phase": None,
            "max_bays": places.bays,
            "fixed": False,
            "has_made_name": False,
        } | columns
        table = pd.DataFrame(given, pd.RangeIndex(places.points.size))
        table = table.astype({n: t for n, t in TYPES.items() if n in table})
        return cls(table, max(last_number, int(table["station"].to_numpy().max(initial=0))))

    @classmethod
    def of(cls, measured: pd.DataFrame, last_number: int) -> "Stations":
        """The stations of a plan's table, without what was measured about them."""
        columns = [*NO_STATIONS.table, *own_columns(measured)]
        table = measured.reindex(columns=columns).astype({"ref": "str", "fixed": "boolean"})
        table["has_made_name"] = are_made(measured)
        return cls(table.fillna({"ref": "", "fixed": False}).astype(PLANNED), last_number)

    @property
    def size(self) -> int:
        return len(self.table)

    @property
    def points(self) -> Points:
        return Points.of(self.table)

    @property
    def places(self) -> Places:
        names, refs = (self.table[name].to_numpy(object) for name in ("name", "ref"))
        return Places(
            self.points, names, refs, self.table["max_bays"].to_numpy(float, na_value=np.nan)
        )

    @property
    def numbers(self) -> Ints:
        return np.asarray(self.table["station"])

    @property
    def existing(self) -> Flags:
        return np.asarray(self.table["existing"])

    def take(self, chosen: Ints | Flags) -> "Stations":
        return replace(self, table=self.table.iloc[chosen].reset_index(drop=True))

    def changed(self, **columns: Any) -> "Stations":
        """The same stations with these columns in place of their own."""
        types = self.table.dtypes[list(columns)].to_dict()
        return replace(self, table=self.table.assign(**columns).astype(types))

    def joined(self, others: "Stations") -> "Stations":
        table = pd.concat([self.table, others.table], ignore_index=True)
        return Stations(table, max(self.last_number, others.last_number))

    def numbered(self, order: Ints | None = None) -> "Stations":
        """Give each station that has no number the next unused one, and sort them all by number.

        `order` lists the rows in the order in which they take their turn.
        """
        order = np.arange(self.size) if order is None else order
        waiting, numbers = order[self.numbers[order] == 0], self.numbers.copy()
        numbers[waiting] = self.last_number + 1 + np.arange(len(waiting))
        done = Stations(self.table.assign(station=numbers), self.last_number + len(waiting))
        return done.take(np.argsort(numbers))


NO_STATIONS = Stations.at(Places.unnamed(NO_POINTS))


def own_columns(table: pd.DataFrame) -> list[Any]:
    """The columns that the user added to a station table, such as notes."""
    return [name for name in table if name not in (*TYPES, "geometry")]


def numbers_of(rows: Ints, numbers: Ints) -> Ints:
    """The numbers of the stations in these rows of the table. Row -1, for none, gives 0."""
    return np.asarray(np.append(numbers, 0)[rows])
