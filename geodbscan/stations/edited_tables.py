"""Tell from a station table what a person has done to it, so that it counts as the same edits."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import Points, distance_m
from geodbscan.stations.edits import Placed, in_next_phase, moved_to
from geodbscan.stations.station_files import StationFile
from geodbscan.stations.table import PLANNED, SAME_PLACE_M, Stations, own_columns
from geodbscan.stations.today import LEAST_MOVE_M
from geodbscan.walking.straight import StraightLine

#: What is kept of a plan's stations, to compare an edited table with. `phase` is 0 for none, and
#: `made_name` is blank where a person gave the name.
COLUMNS = ["station", "lat", "lon", "existing", "phase", "made_name"]
#: A page gives a position to as few decimals as this.
_PAGE_DECIMALS = 4
#: The most that rounding to those changes a number, if it was first rounded to one more.
_PAGE_ROUNDING = 0.56 * 10**-_PAGE_DECIMALS


def planned_rows(stations: Stations) -> pd.DataFrame:
    """The `COLUMNS` of a plan's stations."""
    table = stations.table
    made_name = table["name"].where(table["has_made_name"], "")
    return table.assign(phase=table["phase"].fillna(0), made_name=made_name)[COLUMNS]


def compared_with_plan(stations: Stations, planned: pd.DataFrame) -> tuple[Stations, Ints]:
    """Treat the rows that were moved or added in a plan's table as --move and --add do.

    Parameters
    ----------
    stations
        The table as it is now.
    planned
        The `planned_rows` of the plan.

    Returns
    -------
    stations
        The same rows. One whose position was only rounded has its exact position again.
    placed
        How each was `Placed`.
    """
    before = planned.set_index("station").reindex(stations.numbers).reset_index(drop=True)
    is_added = before["lat"].isna().to_numpy()
    stays = _is_only_rounded(stations.points, Points.of(before))
    lat, lon = np.where(stays, Points.of(before), stations.points)
    names = stations.table["name"]
    is_copied = is_added & names.isin(planned["made_name"])
    has_made_name = ((names == before["made_name"]) | is_copied) & (names != "")
    stations = stations.changed(lat=lat, lon=lon, has_made_name=has_made_name)

    # A row that only lost or changed its number still stands where the plan had a station.
    apart_m = StraightLine(SAME_PLACE_M).finder(Points.of(planned))(stations.points).walk_m
    is_elsewhere = ~stays & ~(is_added & (apart_m <= SAME_PLACE_M))
    rows = np.flatnonzero(is_elsewhere)
    stations = moved_to(stations, rows, stations.points.take(rows))
    last_phase = max(stations.last_phase, int(planned["phase"].to_numpy().max(initial=0)))
    stations = in_next_phase(stations, is_added, last_phase)

    # A row that is newly marked as existing says where a stand is, and proposes nothing.
    is_new_stand = stations.existing & ~before["existing"].eq(True).to_numpy(bool)
    return stations, np.where(is_elsewhere & ~is_new_stand, Placed.BY_HAND, Placed.BEFORE)


def _is_only_rounded(now: Points, before: Points) -> Flags:
    """Which positions are as they were, but for the rounding of a page or a spreadsheet."""
    degrees = np.array(now)
    is_short = np.abs(degrees - degrees.round(_PAGE_DECIMALS)) < 1e-9
    is_near = np.abs(degrees - np.array(before)) < _PAGE_ROUNDING
    return np.asarray((is_short & is_near).all(axis=0) | (distance_m(now, before) < LEAST_MOVE_M))


def without_plan(file: StationFile) -> tuple[Stations, Ints]:
    """As `compared_with_plan`, for a user's own table or for a copy of a plan's.

    A copy shows which rows were added, since nothing was measured for them, and which points were
    moved in a GIS program. Only the kerbs can show that a `lat` or `lon` was changed. The stands of
    either table are today's, wherever it has them.
    """
    stations = file.stations
    was_measured = ~np.isnan(file.trips_served) & (stations.numbers > 0)
    placed: Ints = np.full(stations.size, Placed.IN_OWN_TABLE)
    if was_measured.any():
        as_written = stations.changed(**file.written._asdict()).take(was_measured)
        stations, placed = compared_with_plan(stations, planned_rows(as_written))
        placed[(placed == Placed.BEFORE) & file.had_kerb] = Placed.ON_A_KERB_BEFORE
    return stations, np.where(stations.existing, Placed.BEFORE, placed)


def filled_in(stations: Stations, columns: Collection[str], of_plan: Stations) -> Stations:
    """Give a table that a page saved all that the page left out of it.

    Parameters
    ----------
    stations, columns
        The table, and which of `existing` and the `PLANNED` columns its file has.
    of_plan
        The stations of the plan that the page showed.

    Returns
    -------
    Stations
        The same rows, with the plan's value for a column that the table lacks and for blank text.
    """
    given = stations.table
    known = of_plan.table[of_plan.numbers > 0].set_index("station", drop=False)
    known = known.reindex(stations.numbers).reset_index(drop=True)
    is_known = known["station"].notna()
    table = given.copy()
    for name in ("existing", *PLANNED, "build_order"):
        if name not in columns:
            table[name] = known[name].where(is_known, given[name]).astype(given[name].dtype)
    # A spreadsheet takes an id for a number, and drops its leading zeros.
    lost_zeros = given["ref"] == known["ref"].str.lstrip("0")
    table["ref"] = given["ref"].mask(lost_zeros, "")
    users = list(dict.fromkeys([*own_columns(known), *own_columns(given)]))
    texts = ["name", "ref", *users]
    typed = table.reindex(columns=texts).astype("str")
    filled = typed.mask(typed.fillna("") == "", known.reindex(columns=texts).astype("str"))
    filled = filled.fillna({"name": "", "ref": ""})
    table = table.drop(columns=own_columns(given)).assign(**{name: filled[name] for name in texts})
    return Stations(table, stations.last_number)
