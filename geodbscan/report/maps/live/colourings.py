"""What the colours of a live map can mean, each with its key."""

from collections.abc import Mapping, Sequence

from geodbscan._core.sphere import Points
from geodbscan.evaluation.overview import FATES, LOST, MOST_STATIONS
from geodbscan.plans.results import PlanData
from geodbscan.report import style
from geodbscan.report.maps.live.dots import Colouring, KeyLine
from geodbscan.report.maps.service import Fate, plan_fates, plan_question
from geodbscan.report.maps.zone_shapes import SHARE_KEY
from geodbscan.report.station_rows import ShownStations

_DENSITY_TITLE = "Where pickups are"
#: From few trips to many.
_DENSITY = ["#fde9a9", "#f8b65c", "#e8743b", "#b93a54", "#6b1f68", "#1d1147"]
#: What is not the subject of a colouring: the trips of no station, or of no hotspot.
_REST = "#b9c0c7"
#: Purple is no other colouring's, so that it is not taken for served or left out.
_CORE, _BORDER = "#4b2991", "#d28ad0"
_ANY_NUMBER = 1, MOST_STATIONS + 1


def by_fate(title: str, fates: Mapping[int, Fate], stressed: tuple[int, int]) -> Colouring:
    """Trips by whether they were served, and whether they will be."""
    key = [KeyLine(label, [colour], (fate, fate)) for fate, (label, colour) in fates.items()]
    colours = [fates[fate].colour for fate in FATES]
    return Colouring("Who is served", title, key, "fate", colours, stressed)


def by_density() -> Colouring:
    """Trips by how many others are near."""
    key = [KeyLine("From few to many", _DENSITY)]
    return Colouring("Density", _DENSITY_TITLE, key, "trips", _DENSITY, is_of_stations=False)


def plan_colourings(plan: PlanData, shown: ShownStations) -> dict[str, Colouring]:
    """The colourings that a plan has the data for, by their names in `color_by`."""
    summary = plan.summary
    question = plan_question(summary["walk_m"])
    if shown.zones:
        colourings = {
            "served": Colouring("Who is served", question, _key(shown.zones.key)),
            "density": Colouring("Density", _DENSITY_TITLE, _key(shown.zones.density_key)),
        }
    else:
        colourings = {"served": by_fate(question, plan_fates(plan), stressed=(LOST, LOST))}
        if shown.stations:
            colourings["station"] = _by_station([station["colour"] for station in shown.stations])
        if summary["hotspots"] is not None:
            colourings["hotspot"] = _by_hotspot(Points.of(plan.tables.hotspots[:MOST_STATIONS]))
            colourings["role"] = _by_role()
        colourings["density"] = by_density()
    if plan.tables.districts:
        title = "How much of each district is served"
        colourings["district"] = Colouring("District", title, _key(SHARE_KEY))
    return colourings


def _key(meanings: list[tuple[str, str]]) -> list[KeyLine]:
    return [KeyLine(label, [colour]) for colour, label in meanings]


def _one_colour_each(indices: Sequence[int]) -> list[str]:
    """The colours for a column that is 0 for none, and else a number from 1.

    Numbers past these take the last colour.
    """
    return [_REST, *(style.DISTINCT_COLOURS[index] for index in indices), style.DISTINCT_COLOURS[0]]


def _each_and_rest(each: str, rest: str) -> list[KeyLine]:
    return [KeyLine(each, style.DISTINCT_COLOURS[:3], _ANY_NUMBER), KeyLine(rest, [_REST], (0, 0))]


def _by_station(indices: list[int]) -> Colouring:
    key = _each_and_rest("Served", "Left out")
    title = "Which station serves whom"
    return Colouring("Station", title, key, "station", _one_colour_each(indices))


def _by_hotspot(centres: Points) -> Colouring:
    key = _each_and_rest("In a hotspot", "Outliers")
    colours = _one_colour_each(style.distinct_colours(centres).tolist())
    title = "The hotspots"
    return Colouring("Hotspot", title, key, "hotspot", colours, _ANY_NUMBER, is_of_stations=False)


def _by_role() -> Colouring:
    colours = [_REST, _BORDER, _CORE]
    labels = {2: "Core trips", 1: "Border trips", 0: "Outliers"}
    key = [KeyLine(label, [colours[role]], (role, role)) for role, label in labels.items()]
    title = "Cores, borders and outliers"
    return Colouring("Role in a hotspot", title, key, "role", colours, (1, 2), is_of_stations=False)
