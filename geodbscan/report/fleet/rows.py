"""What a fleet's page may show of its stations, its sheet and the squares of its map.

A station's hours are shown only if the plan's own report may show them. A square has no times.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.sphere import METRES_PER_DEGREE
from geodbscan.evaluation.overview import MOST_STATIONS
from geodbscan.evaluation.time.privacy import LEAST_PLACE_RECORDS
from geodbscan.fleet.waits import SQUARE_M
from geodbscan.plans.fleet_results import FleetData
from geodbscan.report import privacy
from geodbscan.report.maps.zone_shapes import SHARE_COLOURS
from geodbscan.report.station_rows import cell_text
from geodbscan.trips.filters import DAYS

#: A square needs this many pickups and drop-offs to be drawn, and this many calls for its waits.
LEAST_SQUARE_ROWS, _LEAST_SQUARE_CALLS = 10, 5
_MOST_SQUARES = 3000
#: The page's sheet has room for this many stations, and so has its table of them.
_MOST_SHEET_ROWS = 400
#: Parts of the day, each from its hour up to the next part's.
_DAY_PARTS = {
    0: "00:00 to 06:00",
    6: "06:00 to 10:00",
    10: "10:00 to 16:00",
    16: "16:00 to 20:00",
    20: "20:00 to 24:00",
}
#: A station's pickups and drop-offs differ by more than chance past this many standard errors.
_BEYOND_CHANCE = 3

_DEEP_ORANGE, _ORANGE, _, _BLUE, _DEEP_BLUE = SHARE_COLOURS
#: Darker than the middle of those, since a square must show against the ground.
_MIDDLE = "#d2d2cc"


class Shading(NamedTuple):
    """One way to colour the squares, by a share that each has.

    Attributes
    ----------
    label, title
        Its name among the map's choices, and the question that it answers.
    bands
        From the highest down: the least share, its colour and its meaning.
    """

    label: str
    title: str
    bands: tuple[tuple[float, str, str], ...]


#: By the share of calls that are reached in 5 minutes, and by the drop-offs' share of all ends.
SHADINGS = {
    "waits": Shading(
        "Waits",
        "How many calls get a car within 5 minutes?",
        (
            (0.95, _DEEP_BLUE, "95% or more"),
            (0.9, _BLUE, "90% to 95%"),
            (0.75, _MIDDLE, "75% to 90%"),
            (0.5, _ORANGE, "50% to 75%"),
            (0.0, _DEEP_ORANGE, "Under 50%"),
        ),
    ),
    "balance": Shading(
        "Cars pile up or run out",
        "Where do cars pile up, and where do they run out?",
        (
            (2 / 3, _DEEP_BLUE, "Pile up: over twice as many drop-offs"),
            (0.55, _BLUE, "More drop-offs than pickups"),
            (0.45, _MIDDLE, "About even"),
            (1 / 3, _ORANGE, "More pickups than drop-offs"),
            (0.0, _DEEP_ORANGE, "Run out: over twice as many pickups"),
        ),
    ),
}


class ShownFleet(NamedTuple):
    """The rows of a fleet's page.

    Attributes
    ----------
    stations
        The rows of fleet-stations.csv, with None for what is unknown.
    sheets
        For each run of days with one sheet: its title, and the stations' rows with their `hours`.
    withheld
        How many stations that hold cars the sheets leave out.
    imbalances
        For each part of the day: its title, and the rows where most cars run out and pile up.
    squares, shapes
        The map's squares, each with its colour in each of the `SHADINGS`, and their polygons.
    """

    stations: list[dict[str, Any]]
    sheets: list[tuple[str, list[dict[str, Any]]]]
    withheld: int
    imbalances: list[tuple[str, dict[str, Any] | None, dict[str, Any] | None]]
    squares: list[dict[str, Any]]
    shapes: Any


def shown_fleet(found: FleetData) -> ShownFleet:
    """All that the page and its map show by station and by square."""
    table = found.stations[:MOST_STATIONS].round({"lat": privacy.DECIMALS, "lon": privacy.DECIMALS})
    table["name"] = [cell_text("name", name) for name in table["name"]]
    stations = table.astype(object).where(table.notna(), None).to_dict("records")
    has_times = privacy.station_hours(found.plan).shown[: len(stations)]
    holds_cars = table["most_cars"].to_numpy() > 0
    on_sheet = np.flatnonzero(has_times & holds_cars)[:_MOST_SHEET_ROWS]
    timed = {stations[row]["station"]: stations[row] for row in np.flatnonzero(has_times)}
    squares = _squares(found)
    return ShownFleet(
        stations,
        _sheets(found, stations, on_sheet) if len(on_sheet) else [],
        int((found.stations["most_cars"] > 0).sum()) - len(on_sheet),
        _imbalances(found.station_hours, timed),
        squares.astype(object).where(squares.notna(), None).to_dict("records"),
        _boxes(squares),
    )


def _sheets(
    found: FleetData, stations: list[dict[str, Any]], rows: Any
) -> list[tuple[str, list[dict[str, Any]]]]:
    """Days in a row that have the same numbers share one sheet."""
    week = found.cars["cars"].to_numpy().reshape(7, 24, -1)[:, :, rows]
    starts = [day for day in range(7) if not day or (week[day] != week[day - 1]).any()]
    sheets = []
    for first, stop in zip(starts, [*starts[1:], 7], strict=True):
        names = dict.fromkeys([DAYS[first].title(), DAYS[stop - 1].title()])
        title = "Every day" if stop - first == 7 else " to ".join(names)
        hours = zip(rows, week[first].T.tolist(), strict=True)
        sheets.append((title, [stations[row] | {"hours": own} for row, own in hours]))
    return sheets


def _imbalances(
    flows: pd.DataFrame, stations: dict[int, dict[str, Any]]
) -> list[tuple[str, dict[str, Any] | None, dict[str, Any] | None]]:
    flows = flows[flows["station"].isin(stations)].dropna(subset=["hour", "dropoffs"])
    part = np.searchsorted(list(_DAY_PARTS), flows["hour"].to_numpy(int), "right") - 1
    sums = flows.groupby([part, "station"])[["pickups", "dropoffs"]].sum().astype("int64")
    surplus, both = sums["dropoffs"] - sums["pickups"], sums.sum(axis=1)
    surplus = surplus[(both >= LEAST_PLACE_RECORDS) & (surplus**2 > _BEYOND_CHANCE**2 * both)]

    def largest(amounts: pd.Series) -> dict[str, Any] | None:
        if amounts.max() <= 0:
            return None
        return stations[amounts.idxmax()[1]] | dict(sums.loc[amounts.idxmax()])

    titles = list(_DAY_PARTS.values())
    return [(titles[at], largest(-own), largest(own)) for at, own in surplus.groupby(level=0)]


def _squares(found: FleetData) -> pd.DataFrame:
    if found.replay is None:
        return pd.DataFrame(columns=["lat", "lon"], dtype=float)
    squares = found.replay.by_square.query("rows >= @LEAST_SQUARE_ROWS")
    squares = squares.nlargest(_MOST_SQUARES, "rows")
    has_waits = squares["calls"] >= _LEAST_SQUARE_CALLS
    dropoff_share = squares["dropoffs"] / (squares["dropoffs"] + squares["calls"])
    return squares.assign(
        waits=_colours(squares["within_5_min"], SHADINGS["waits"]).where(has_waits),
        balance=_colours(dropoff_share, SHADINGS["balance"]),
    )


def _colours(shares: pd.Series, shading: Shading) -> pd.Series:
    passed = [shares >= least for least, _, _ in shading.bands]
    colours = [colour for _, colour, _ in shading.bands]
    return pd.Series(np.select(passed, colours, ""), shares.index)


def _boxes(squares: pd.DataFrame) -> Any:
    lat, lon = squares["lat"].to_numpy(), squares["lon"].to_numpy()
    up = SQUARE_M / 2 / METRES_PER_DEGREE
    across = up / np.maximum(np.cos(np.radians(lat)), 0.01)
    return shapely.box(lon - across, lat - up, lon + across, lat + up)
