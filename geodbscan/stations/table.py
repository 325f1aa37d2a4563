"""The station table: what `site` makes, a planner edits, and `evaluate` measures."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.inputs.geography.places import Places
from geodbscan.stations.naming import are_made
from geodbscan.walking.names import NAME_PARTS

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
#: The verdict on a stand. A plan has all of these, or none.
REVIEW = {
    "verdict": "str",
    "reason": "str",
    "busy_hours": "str",
    "trips_lost_with_closures": "Int64",
}
#: The one of a user's own columns that is read: when a stand is open, as it was written.
HOURS = "hours"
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
    "departures": "Int64",
    "dwell_s": "float64",
    "peak_taxis_per_hour": "float64",
    "bays": "int64",
    "bays_needed": "int64",
    "kerb_m": "float64",
    "district": "str",
    "build_order": "Int64",
    "trips_added": "Int64",
    "open_hours": "str",
    "pattern": "str",
    "trend": "str",
    "over_capacity": "float64",
    **REVIEW,
    **dict.fromkeys((*NAME_PARTS, "side", "side_from", "named_after"), "str"),
    #: Only in `Stations`: whether geodbscan made the name, and so may make it again.
    "has_made_name": "bool",
}
TYPES = IDENTITY | PLANNED | MEASURED
#: Positions this close are one. A spreadsheet that keeps six decimals moves a point by under 8 cm.
SAME_PLACE_M = 0.1
#: A plan makes these from its streets and districts. Users' own tables often have them too.
PLACE_LABELS = ("street", "district")
#: This goes before the name of a user's column, if a plan could make a column of that name.
OWN_PREFIX = "own_"


@dataclass(frozen=True)
class Stations:
    """Stations before they are measured.

    Attributes
    ----------
    table
        One row a station: `IDENTITY`, `PLANNED`, `hotspot`, `moved_m`, `build_order`,
        `has_made_name` and the user's own columns.
    last_number
        The highest number given out so far, so that a dropped station's is not used again.
    """

    table: pd.DataFrame
    last_number: int = 0

    @classmethod
    def at(cls, places: Places, last_number: int = 0, **columns: Any) -> "Stations":
        """New stations with no numbers yet, unless `columns` say otherwise."""
        defaults = {
            "station": 0,
            "lat": places.points.lat,
            "lon": places.points.lon,
            "name": places.names,
            "ref": places.refs,
            "existing": False,
            "hotspot": None,
            "moved_m": np.nan,
            "phase": None,
            "build_order": None,
            "max_bays": places.bays,
            "fixed": False,
            "has_made_name": False,
        }
        table = pd.DataFrame(defaults | columns, pd.RangeIndex(places.points.size))
        table = table.astype({name: TYPES[name] for name in table})
        return cls(table, max(last_number, int(table["station"].to_numpy().max(initial=0))))

    @classmethod
    def of(
        cls, measured: pd.DataFrame, last_number: int, made_labels: Collection[str]
    ) -> "Stations":
        """The stations of a plan's table, without what was measured about them.

        `made_labels` is as for `users_columns`.
        """
        table = measured.reindex(columns=list(NO_STATIONS.table))
        table = table.astype({"ref": "str", "fixed": "boolean", "build_order": "Int64"})
        table = table.fillna({"ref": "", "fixed": False}).astype(PLANNED)
        table["has_made_name"] = are_made(measured)
        return cls(table.join(users_columns(measured, made_labels)), last_number)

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

    @property
    def last_phase(self) -> int:
        """The highest phase of any station, or 0 in a plan with no phases."""
        return int(self.table["phase"].fillna(0).to_numpy().max(initial=0))

    def label(self, row: int) -> str:
        """What a message calls the station in this row."""
        number, lat, lon = self.table.loc[row, ["station", "lat", "lon"]]
        name = f"Station {number:.0f}" if number else "The station"
        return f"{name} at {lat:.5f}, {lon:.5f}"

    def take(self, chosen: Ints | Flags) -> "Stations":
        """Only these rows."""
        return replace(self, table=self.table.iloc[chosen].reset_index(drop=True))

    def changed(self, **columns: Any) -> "Stations":
        """The same stations with these columns in place of their own."""
        types = self.table.dtypes[list(columns)].to_dict()
        return replace(self, table=self.table.assign(**columns).astype(types))

    def joined(self, others: "Stations") -> "Stations":
        """These stations and then the others."""
        table = pd.concat([self.table, others.table], ignore_index=True)
        return Stations(table, max(self.last_number, others.last_number))

    def numbered(self, order: Ints | None = None) -> "Stations":
        """Give each station that has no number the next unused one, and sort them all by number.

        `order` lists the rows in the order in which they take their turn.
        """
        order = np.arange(self.size) if order is None else order
        waiting = order[self.numbers[order] == 0]
        numbers = self.numbers.copy()
        numbers[waiting] = self.last_number + 1 + np.arange(len(waiting))
        done = Stations(self.table.assign(station=numbers), self.last_number + len(waiting))
        return done.take(np.argsort(numbers))

    def with_phases_filled(self) -> "Stations":
        """In a plan with phases, put each new station that has none in the first."""
        if not self.last_phase:
            return self
        phase = self.table["phase"]
        return self.changed(phase=phase.mask(phase.isna() & ~self.existing, 1))


NO_STATIONS = Stations.at(Places.unnamed(NO_POINTS))


def own_columns(table: pd.DataFrame) -> list[Any]:
    """The columns that the user added to a station table, such as notes."""
    return [name for name in table if name not in (*TYPES, "geometry")]


def users_columns(table: pd.DataFrame, made_labels: Collection[str] | None) -> pd.DataFrame:
    """The columns of a given table that are the user's, and must not be lost.

    Parameters
    ----------
    table
        A plan's table, edited or not, or one that the user made.
    made_labels
        Which of the `PLACE_LABELS` the table's plan made, or None if that is not known.

    Returns
    -------
    DataFrame
        A column with the name of one that a plan makes has `OWN_PREFIX` before it.
    """
    if "trips_served" not in table:  # No plan has measured it. Its bays and order have been read.
        clashing = [name for name in MEASURED if name not in ("bays", "build_order")]
    elif made_labels is None:  # A street that a plan made comes with the streets on either side.
        clashing = ["district"] if "other_cross_street" in table else list(PLACE_LABELS)
    else:
        clashing = [name for name in PLACE_LABELS if name not in made_labels]
    if not set(REVIEW) <= set(table):  # So a `reason` is a note, such as one in an older plan.
        clashing += REVIEW
    renamed = {name: OWN_PREFIX + name for name in clashing if OWN_PREFIX + name not in table}
    table = table.rename(columns=renamed)
    return table[own_columns(table)]


def with_users_columns(measured: pd.DataFrame, given: Stations) -> pd.DataFrame:
    """A measured table with the user's columns last.

    Their `street` or `district` gets its name back if the plan has none, and is left out if the
    plan's says the same.
    """
    users = given.table[own_columns(given.table)]
    for label in PLACE_LABELS:
        own = OWN_PREFIX + label
        if own not in users:
            continue
        users = users.assign(**{own: users[own].fillna("")})
        if label not in measured:
            users = users.rename(columns={own: label})
        elif ((users[own] == measured[label]) | (users[own] == "")).all():
            users = users.drop(columns=own)
    return measured.join(users)


def numbers_of(rows: Ints, numbers: Ints) -> Ints:
    """The numbers of the stations in these rows of the table. Row -1, for none, gives 0."""
    return np.asarray(np.append(numbers, 0)[rows])
