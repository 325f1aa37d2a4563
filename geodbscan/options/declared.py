"""Every option, declared once.

A declaration gives the Python keyword and its type, the flag, the kind of value with its unit and
check, the label, the help and the default. The command line, the Python signatures, the app's
forms, the settings file and the record in the summary are all made from these. Options are shown in
the order of `GROUPS`, and then in the order written here.
"""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias, TypedDict, get_args

from geodbscan.options import kinds

if TYPE_CHECKING:
    from pandas import DataFrame
else:
    DataFrame = type("DataFrame", (), {"__module__": "pandas"})  # Only its name is ever used.

#: Metres, seconds or a share as a number, or text with a unit, such as "0.5km", "5min" or "80%".
Amount: TypeAlias = float | str
#: A name, or a position from 1.
Column: TypeAlias = str | int
File: TypeAlias = str | os.PathLike[str]
#: A file, or a DataFrame or GeoDataFrame with the same contents.
Layer: TypeAlias = File | DataFrame
Position: TypeAlias = tuple[float, float]

START, CHANGING, SITING, NEEDS, KERBS, BAYS, HOTSPOTS, READING, AREAS, FILTERS, MAP, COMPUTING = (
    "Start here",
    "Change or repeat a plan",
    "Where new stations go",
    "Closures, districts and periods",
    "Kerbs and names",
    "Bays",
    "Hotspots",
    "Reading files",
    "Zones and GPS traces",
    "Choosing trips",
    "The map",
    "Computing",
)
FLEET = "The fleet"
GROUPS = (
    START,
    FLEET,
    CHANGING,
    SITING,
    NEEDS,
    KERBS,
    BAYS,
    HOTSPOTS,
    READING,
    AREAS,
    FILTERS,
    MAP,
    COMPUTING,
)
#: The options that most people need. --help shows these, and --help-all shows every option.
COMMON = (
    "out",
    "walk_m",
    "existing",
    "streets",
    "districts",
    "stations",
    "base",
    "cars",
    "speed_kmh",
    "eps_m",
    "min_samples",
    "lat",
    "lon",
    "time",
)


class Option(NamedTuple):
    """One option's flag, kind of value, heading in --help, label in the app, help and default."""

    flag: str
    kind: kinds.Kind
    group: str
    label: str
    help: str
    default: Any = None
    #: Whether a plan's folder passes it on when it is given as --base.
    inherited: bool = False

    @property
    def explained(self) -> str:
        """The help, with the default as it would be typed."""
        sentences = [self.help]
        if self.default is not None and self.kind is not kinds.SWITCH:
            sentences.append(f"Default: {self.kind.words(self.default)[0]}.")
        if self.kind.repeatable:
            sentences.append("Repeatable.")
        return " ".join(sentences)


# fmt: off
class JobsOption(TypedDict, total=False):
    """What every command takes."""

    n_jobs: Annotated[int | None, Option("--jobs", kinds.THREADS, COMPUTING, "Threads",
        "Threads to use. Default: every core.")]


class ReadOptions(JobsOption, total=False):
    """How trips are read and chosen."""

    lat: Annotated[Column | None, Option("--lat", kinds.COLUMN, READING, "Latitude column",
        "The column of latitude or y: a name, or a position from 1. Default: found by name.")]
    lon: Annotated[Column | None, Option("--lon", kinds.COLUMN, READING, "Longitude column",
        "The column of longitude or x.")]
    time: Annotated[Column | None, Option("--time", kinds.COLUMN, READING, "Time column",
        "The column of pickup times, or two as DATE,TIME.")]
    weight: Annotated[Column | None, Option("--weight", kinds.COLUMN, READING, "Column of counts",
        "The column that says how many trips a row stands for.")]
    from_stand: Annotated[Column | None, Option("--from-stand", kinds.COLUMN, READING,
        "Column of the stand left from",
        "The column with the id of the stand that a trip left from, to count its departures.")]
    crs: Annotated[Any, Option("--crs", kinds.CRS, READING, "Coordinate system",
        "The coordinate system of projected x and y, such as EPSG:2263.")]
    encoding: Annotated[str | None, Option("--encoding", kinds.ENCODING, READING, "Text encoding",
        "The encoding of text files that are not Unicode, such as gbk. Default: cp1252.")]
    date_format: Annotated[str | None, Option("--date-format", kinds.DATE_FORMAT, READING,
        "Order of dates",
        "day-first, month-first, year-first, or a format such as %d/%m/%Y %H:%M.")]
    timezone: Annotated[str | None, Option("--timezone", kinds.TIMEZONE, READING, "Time zone",
        "The zone to show epoch and UTC times in, such as Europe/Lisbon.")]
    keep: Annotated[Column | Sequence[Column] | None, Option("--keep", kinds.COLUMNS, READING,
        "Columns to keep",
        "Carry this column into the table of trips.")]
    zones: Annotated[Layer | None, Option("--zones", kinds.FILE, AREAS, "Zones",
        "The polygons of the zones, for trips that have a zone or its centre and no position.",
        inherited=True)]
    zone: Annotated[Column | None, Option("--zone", kinds.COLUMN, AREAS, "Zone column",
        "The trips' column of pickup zones. Default: found by its name and values.")]
    zone_id: Annotated[Column | None, Option("--zone-id", kinds.COLUMN, AREAS, "Zones' id column",
        "The polygons' column that has the same values.", inherited=True)]
    occupied: Annotated[Column | None, Option("--occupied", kinds.STATE_COLUMN, AREAS,
        "Column for a taken cab",
        "Find the pickups in GPS pings, by the column that says when the cab is taken.")]
    vacant: Annotated[Column | None, Option("--vacant", kinds.STATE_COLUMN, AREAS,
        "Column for a free cab",
        "Find the pickups in GPS pings, by the column that says when the cab is free.")]
    vehicle: Annotated[Column | None, Option("--vehicle", kinds.COLUMN, AREAS, "Vehicle column",
        "The column that says whose ping a row is. Default: found by name, or a file a vehicle.")]
    all_pickups: Annotated[bool, Option("--all-pickups", kinds.SWITCH, AREAS,
        "Every row is a pickup",
        "Take every row as a pickup, even if the rows look like GPS pings.", False)]
    where: Annotated[str | Sequence[str] | Mapping[str, Any] | None,
        Option("--where", kinds.WHERE, FILTERS,
        "Only rows where", "Keep the rows with this value in this column.")]
    hours: Annotated[str | None, Option("--hours", kinds.HOURS, FILTERS, "Hours",
        "Keep these hours. 22-4 is from 22:00 up to 04:00.")]
    days: Annotated[str | None, Option("--days", kinds.DAYS, FILTERS, "Days",
        "Keep these days of the week, such as mon-fri or sat,sun.")]
    start: Annotated[str | date | None, Option("--from", kinds.MOMENT, FILTERS, "First day",
        "The first day to keep, such as 2016-01-04.")]
    end: Annotated[str | date | None, Option("--to", kinds.MOMENT, FILTERS, "Last day",
        "The last day to keep.")]
    area: Annotated[Layer | Sequence[float] | None, Option("--area", kinds.AREA, FILTERS,
        "Only this area",
        "Keep the trips in these polygons, or in a box given as west,south,east,north.")]


class RideOptions(TypedDict, total=False):
    """Where the drop-offs and fares are, for what reads them. No plan does."""

    dropoff_lat: Annotated[Column | None, Option("--dropoff-lat", kinds.COLUMN, READING,
        "Drop-off latitude column",
        "The column of the drop-off's latitude or y. Default: found by name.")]
    dropoff_lon: Annotated[Column | None, Option("--dropoff-lon", kinds.COLUMN, READING,
        "Drop-off longitude column",
        "The column of the drop-off's longitude or x.")]
    dropoff_time: Annotated[Column | None, Option("--dropoff-time", kinds.COLUMN, READING,
        "Drop-off time column",
        "The column of drop-off times, or two as DATE,TIME.")]
    duration: Annotated[Column | None, Option("--duration", kinds.UNIT_COLUMN, READING,
        "Duration column",
        "The column of how long each ride took. Add its unit if need be, as in length=min.")]
    fare: Annotated[Column | None, Option("--fare", kinds.COLUMN, READING, "Fare column",
        "The column of fares.")]


class DemandOptions(TypedDict, total=False):
    """How rows become demand."""

    like: Annotated[Layer | None, Option("--like", kinds.FILE, AREAS, "Exact trips to follow",
        "Spread each zone's trips as the exact ones in this file lie. Default: evenly.",
        inherited=True)]
    exact_positions: Annotated[bool, Option("--exact-positions", kinds.SWITCH, AREAS,
        "Positions are exact",
        "Take repeated or round positions as real places, and not as areas.", False,
        inherited=True)]
    sample_share: Annotated[Amount | Mapping[str, Amount] | None,
        Option("--sample-share", kinds.SHARES, BAYS, "Share of all trips in the files",
        "The share of all trips that the input holds. As FILE=SHARE, it weights each file.",
        inherited=True)]


class WalkOption(TypedDict, total=False):
    """What counts as served."""

    walk_m: Annotated[Amount, Option("--walk", kinds.WALK, START, "Longest walk",
        "The longest walk that counts as served.", 300.0, inherited=True)]


class ClusteringOptions(TypedDict, total=False):
    """How hotspots are found, and which trips count in choosing stations."""

    eps_m: Annotated[Amount, Option("--eps", kinds.EPS, HOTSPOTS, "Hotspot radius (eps)",
        "How close trips must be to count as neighbours, or auto, or knee.", "auto",
        inherited=True)]
    min_samples: Annotated[int | None, Option("--min-samples", kinds.whole(1), HOTSPOTS,
        "Trips needed (min_samples)",
        "The trips within that radius that make a hotspot's core. Default: searched.",
        inherited=True)]
    max_stations: Annotated[int | None, Option("--max-stations", kinds.whole(1), HOTSPOTS,
        "Most stations",
        "The most stations to give hotspots, if the parameters are searched.", 100, inherited=True)]
    max_repeats: Annotated[int | None, Option("--max-repeats", kinds.whole(1), HOTSPOTS,
        "Most trips at one position",
        "Count one exact coordinate at most this often when finding hotspots and siting.",
        inherited=True)]
    count_routines: Annotated[bool, Option("--count-routines", kinds.SWITCH, HOTSPOTS,
        "Count routines in full",
        "Count all the trips of a routine, which is one customer's door, when finding hotspots "
        "and siting. Otherwise each counts as one trip.", False, inherited=True)]
    count_events: Annotated[bool, Option("--count-events", kinds.SWITCH, HOTSPOTS,
        "Count events in full",
        "Count all the trips of a one-off event when finding hotspots and siting. Otherwise only "
        "the place's usual trips count.", False, inherited=True)]


class EditOptions(TypedDict, total=False):
    """Changes by hand."""

    drop: Annotated[int | Sequence[int] | None, Option("--drop", kinds.STATION_NUMBERS, CHANGING,
        "Remove",
        "Take the station with this number out of the plan.")]
    move: Annotated[Mapping[int, Position] | None, Option("--move", kinds.MOVES, CHANGING, "Move",
        "Move a station to this latitude and longitude. It keeps its number.")]
    add: Annotated[Sequence[Position] | None, Option("--add", kinds.POSITIONS, CHANGING, "Add",
        "Add a station at this latitude and longitude. It takes the next unused number.")]


class SitingOptions(TypedDict, total=False):
    """Which stations a plan has."""

    stations: Annotated[int | Sequence[int] | str | None, Option("--stations", kinds.COUNTS, START,
        "New stations",
        "Site this many new stations where they do most good, or in phases such as 15,25,40. "
        "Default: one for each hotspot.")]
    base: Annotated[Any, Option("--base", kinds.PLAN, CHANGING, "Earlier plan",
        "Start from a plan, from the stations that its report saved, or from any table of "
        "stations. With no change and no --stations, it is only scored.")]
    cover: Annotated[Amount | None, Option("--cover", kinds.SHARE, SITING, "Share to serve",
        "Site as few stations as serve this share of the trips, such as 80%.")]
    goal: Annotated[str | None, Option("--goal", kinds.choice("access", "served"), SITING, "Aim",
        "Make walks short (access), or serve the most trips (served). Default: access.")]
    effort: Annotated[str, Option("--effort", kinds.choice("normal", "high"), SITING,
        "Search effort",
        "How long to search for sites. High takes about a minute.", "normal")]
    candidates: Annotated[Layer | None, Option("--candidates", kinds.FILE, SITING, "Allowed sites",
        "Points or polygons to choose among. Default: real pickups.")]
    spacing_m: Annotated[Amount, Option("--spacing", kinds.GAP, SITING,
        "Least gap between stations",
        "The least distance from a new station to any other.", 0.0, inherited=True)]
    close: Annotated[int | None, Option("--close", kinds.whole(0), NEEDS, "Stands to close",
        "Close this many existing stands, where that loses least. A fixed column protects one.")]
    relocate: Annotated[int | None, Option("--relocate", kinds.whole(0), NEEDS,
        "Stands that may move",
        "Close up to this many existing stands, and open as many in better places.")]
    district_stations: Annotated[int | str | None,
        Option("--district-stations", kinds.number_or_column("N", kinds.whole(0)), NEEDS,
        "Least stations in a district",
        "The fewest stations in each district: a number, or a column of the districts file.")]
    district_share: Annotated[Amount | None,
        Option("--district-share", kinds.number_or_column("SHARE", kinds.SHARE), NEEDS,
        "Least share served in a district",
        "The least share of each district's trips to serve: such as 20%, or a column.")]
    priority: Annotated[Column | None, Option("--priority", kinds.COLUMN, NEEDS,
        "Districts' priority column",
        "The column of the districts file by which each district's trips are weighted.")]
    site: Annotated[str, Option("--site", kinds.choice("centroid", "pickup"), SITING,
        "Place in a hotspot",
        "Where a hotspot's station stands: at its centroid, or the pickup nearest to that.",
        "centroid")]
    min_served: Annotated[int, Option("--min-served", kinds.whole(0), SITING,
        "Least trips for a station",
        "Drop hotspots' stations, weakest first, until each serves this many trips.", 0)]
    holdout: Annotated[bool, Option("--no-holdout", kinds.SWITCH, SITING, "Test on the later days",
        "With --no-holdout, the plan is not made again from the earlier days and scored on the "
        "later ones.", True)]


class MethodOption(TypedDict, total=False):
    """The kind of clustering, for the calls that do not try each."""

    method: Annotated[str, Option("--method", kinds.choice("dbscan", "hdbscan"), HOTSPOTS,
        "Clustering method",
        "How hotspots are found.", "dbscan", inherited=True)]


class NamingOptions(TypedDict, total=False):
    """What places are counted by and named after."""

    districts: Annotated[Layer | None, Option("--districts", kinds.FILE, START, "Districts",
        "Polygons to count trips by, and to name places after.", inherited=True)]
    district_column: Annotated[Column | None, Option("--district-column", kinds.COLUMN, NEEDS,
        "Districts' name column",
        "The column with the districts' names. Default: found by name.", inherited=True)]
    landmarks: Annotated[Layer | None, Option("--landmarks", kinds.FILE, KERBS, "Landmarks",
        "Named points to name places after. Default: those in the street file.", inherited=True)]


class CityOptions(NamingOptions, total=False):
    """What is known of the city besides its trips."""

    existing: Annotated[Layer | None, Option("--existing", kinds.FILE, START, "Today's stands",
        "The stands that there are now. They stay, and new stations are added to them.")]
    streets: Annotated[Layer | None, Option("--streets", kinds.STREETS, START, "Streets",
        "Measure walks along these lines, or this .osm.pbf extract. With osm, the streets around "
        "the trips are downloaded from OpenStreetMap.", inherited=True)]
    exclude: Annotated[Layer | None, Option("--exclude", kinds.FILE, SITING, "Areas to keep clear",
        "Polygons that are closed to new stations.", inherited=True)]
    must_serve: Annotated[Layer | None, Option("--must-serve", kinds.FILE, SITING,
        "Places that must have a station",
        "Hospitals and the like. Each gets a station within 100 m, or within its own within_m.",
        inherited=True)]
    setback_m: Annotated[Amount, Option("--setback", kinds.GAP, KERBS, "Gap from a junction",
        "How far a new station keeps from the middle of a junction.", 15.0, inherited=True)]
    clearance: Annotated[str | Sequence[str] | Mapping[str, Amount] | None,
        Option("--clearance", kinds.CLEARANCES, KERBS, "Gaps from street features",
        "How far a new station keeps from a crossing (10m), signals (20m), bus-stop (15m) or "
        "hydrant (5m).",
        inherited=True)]
    traffic: Annotated[str | None, Option("--traffic", kinds.choice("left", "right"), KERBS,
        "Side of traffic",
        "The side that traffic keeps to. Default: that of the towns around.", inherited=True)]
    overpass_url: Annotated[str | None, Option("--overpass-url", kinds.URL, KERBS, "Street server",
        "The Overpass server to download streets from. Default: the environment's OVERPASS_URL, "
        "or else overpass-api.de.")]
    osm_stands: Annotated[bool, Option("--osm-stands", kinds.SWITCH, KERBS,
        "Use the street file's stands",
        "Take the taxi stands that the street file has mapped as existing.", False)]


class MeasureOptions(TypedDict, total=False):
    """What else stations are measured by."""

    period: Annotated[str | Sequence[str] | Mapping[str, str] | None,
        Option("--period", kinds.PERIODS, NEEDS, "Periods that count equally",
        "A part of the week, such as night=0-5. Each counts equally in siting, unless it ends in a "
        "weight such as x2.", inherited=True)]
    dwell_s: Annotated[Amount | None, Option("--dwell", kinds.DURATION, BAYS, "A taxi's wait",
        "Size each station for taxis that wait this long, such as 5min. Default: from GPS traces.",
        inherited=True)]
    stand_share: Annotated[Amount | None, Option("--stand-share", kinds.SHARE, BAYS,
        "Riders who would use a stand",
        "The share of riders who would use a stand. Default: measured with --from-stand.",
        inherited=True)]
    max_bays: Annotated[int | None, Option("--max-bays", kinds.whole(1), BAYS,
        "Most bays at a station",
        "The most bays at a station. A bays column gives a stand or candidate its own.",
        inherited=True)]


class ConfigOption(TypedDict, total=False):
    """A file of options."""

    config: Annotated[File | None, Option("--config", kinds.FILE, CHANGING, "Settings file",
        "Take inputs and options from a settings.toml. Those given beside it win.")]


class CarOptions(TypedDict, total=False):
    """The cars of a fleet."""

    cars: Annotated[int | None, Option("--cars", kinds.CARS, FLEET, "Cars",
        "The cars in the fleet. Default: the fewest that reach 90% of calls within 5 minutes.")]
    speed_kmh: Annotated[Amount | None, Option("--speed", kinds.SPEED, FLEET,
        "Speed of an empty car",
        "How fast an empty car covers the straight line, in km/h or as 8mph. Default: that of the "
        "rides, hour by hour.")]


# What each public call takes.
class FleetOptions(CarOptions, RideOptions, ReadOptions, total=False):
    """What `Plan.fleet` takes."""


class ScoreOptions(ReadOptions, DemandOptions, total=False):
    """What `Plan.score` takes."""


class HotspotOptions(ScoreOptions, WalkOption, ClusteringOptions, total=False):
    """What `tune` and `compare` take."""


class FindHotspotsOptions(HotspotOptions, MethodOption, NamingOptions, total=False):
    """What `find_hotspots` takes."""


class StudyOptions(CityOptions, ScoreOptions, WalkOption, total=False):
    """What a `Study` takes."""


class StudyHotspotOptions(DemandOptions, WalkOption, ClusteringOptions, total=False):
    """What `Study.tune` and `Study.compare` take."""


class StudyFindOptions(StudyHotspotOptions, MethodOption, total=False):
    """What `Study.hotspots` takes."""


class StudyScoreOptions(CityOptions, MeasureOptions, DemandOptions, WalkOption, total=False):
    """What `Study.score` takes."""


class StudyPlanOptions(SitingOptions, StudyScoreOptions, EditOptions, MethodOption,
                       ClusteringOptions, total=False):
    """What `Study.plan` takes."""


class PlanOptions(StudyPlanOptions, ConfigOption, ReadOptions, total=False):
    """What `plan` takes."""


class MapOptions(TypedDict, total=False):
    """What a page's map takes. In Python these belong to `save` and `map`."""

    tiles: Annotated[str | None, Option("--tiles", kinds.text("TILES"), MAP, "Basemap",
        "The basemap: a provider's name, a URL template, or none.", "openfreemap")]
    attribution: Annotated[str | None, Option("--attribution", kinds.text("TEXT"), MAP,
        "Basemap's credit",
        "The credit for a --tiles URL.")]


class OutOption(TypedDict):
    """In Python this is the folder that `save` takes."""

    out: Annotated[str, Option("--out", kinds.text("DIR"), START,
        "Scenario's name", "The folder to write to.")]


class ClusterOption(TypedDict, total=False):
    """In Python this is `client`."""

    scheduler: Annotated[str | None, Option("--scheduler", kinds.text("ADDRESS"), COMPUTING,
        "Dask cluster",
        "Run on the Dask cluster at this address, or on a new one if it is local.")]
# fmt: on


def options_of(*declarations: type) -> dict[str, Option]:
    """The options that some of the classes above declare, by keyword, in the order to show."""
    found = {
        name: get_args(hint)[1]
        for declared in declarations
        for name, hint in declared.__annotations__.items()
    }
    return dict(sorted(found.items(), key=lambda item: GROUPS.index(item[1].group)))


OPTIONS = options_of(OutOption, PlanOptions, FleetOptions, MapOptions, ClusterOption)
