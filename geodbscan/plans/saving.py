"""Which files hold a plan's tables, and how each is written."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import shapely

from geodbscan.plans import exports
from geodbscan.plans.geopackage import write_geopackage
from geodbscan.plans.kml import write_kml
from geodbscan.plans.results import HotspotData, PlanData, PlanTables, Shapes
from geodbscan.plans.trips_file import write_trips

#: Each file's name, and a function that writes it at a path. They are called in this order.
Writers: TypeAlias = dict[str, Callable[[Path], Any]]

#: Every plan has these, and the others where it has something to put in them.
ALWAYS = (
    "stations.csv",
    "stations.geojson",
    "stations.kml",
    "hotspots.geojson",
    "coverage.csv",
    "trips.parquet",
    "plan.gpkg",
)
SOMETIMES = (
    "station_hours.csv",
    "candidates.csv",
    "closed.csv",
    "districts.csv",
    "districts.geojson",
    "reach.geojson",
    "kerbs.geojson",
    "sites.geojson",
    "zones.geojson",
    "spread.parquet",
    "credits.txt",
)


def table_writers(found: PlanData) -> Writers:
    """A writer for each table that this plan has."""
    tables, stations = found.tables, found.tables.stations
    credits = found.summary["credits"]
    places = shapely.points(stations["lon"], stations["lat"])
    writers: Writers = {
        "stations.csv": partial(exports.write_csv, stations),
        "stations.geojson": partial(exports.write_geojson, stations, places, credits),
        "stations.kml": partial(write_kml, stations, credits),
        "hotspots.geojson": partial(
            exports.write_geojson, tables.hotspots, tables.outlines, credits
        ),
        "coverage.csv": partial(exports.write_csv, tables.coverage),
        "trips.parquet": partial(write_trips, found),
    }
    if len(found.counts.by_date) or found.counts.hours_seen or len(tables.station_hours):
        writers["station_hours.csv"] = partial(exports.write_csv, tables.station_hours)
    if tables.candidates is not None:
        writers["candidates.csv"] = partial(exports.write_csv, tables.candidates)
    if tables.closed is not None:
        writers["closed.csv"] = partial(exports.write_csv, tables.closed)
    if tables.districts is not None:
        table, shapes = tables.districts
        writers["districts.csv"] = partial(exports.write_csv, table)
        writers["districts.geojson"] = partial(exports.write_geojson, table, shapes, credits)
    if tables.street_reach is not None:
        writers["reach.geojson"] = partial(_write_reach, tables, credits)
    for name, layer in (("kerbs.geojson", tables.kerbs), ("sites.geojson", tables.sites)):
        if layer:
            writers[name] = partial(exports.write_geojson, *layer, credits)
    zones = tables.by_area
    if zones:
        writers["zones.geojson"] = partial(
            exports.write_geojson, zones.table, zones.shapes, credits
        )
        writers["spread.parquet"] = partial(zones.spread.to_parquet, index=False)
    if credits:  # For the tables, which have no place for them.
        text = "".join(f"{credit}\n" for credit in credits)
        writers["credits.txt"] = lambda path: path.write_bytes(text.encode())
    layers = [name for name in writers if name.endswith(".geojson")]
    writers["plan.gpkg"] = partial(_write_all_layers, layers, tables.closed, credits)
    return writers


def hotspot_layers(found: HotspotData) -> tuple[Shapes, Shapes]:
    """The hotspots and the part-time ones. The second have their `part` in place of a `pattern`."""
    table, shapes = found.places
    count = found.summary["hotspots"]
    part_time = (
        table[count:]
        .drop(columns=["pattern", "stands_out"], errors="ignore")
        .reset_index(drop=True)
    )
    return Shapes(table[:count].drop(columns="part"), shapes[:count]), Shapes(
        part_time, shapes[count:]
    )


def hotspot_table_writers(found: HotspotData) -> Writers:
    """A writer for each table of `hotspots`."""
    hotspots, part_time = hotspot_layers(found)
    tables = {
        "hotspots.csv": hotspots.table,
        "part-time.csv": part_time.table,
        "events.csv": found.events,
        "venues.csv": found.venues,
    }
    finite = hotspots.table.replace(np.inf, np.nan)  # JSON has no infinity.
    credits = found.summary["credits"]
    return {
        "hotspots.geojson": partial(exports.write_geojson, finite, hotspots.shapes, credits),
        **{name: partial(exports.write_csv, table) for name, table in tables.items()},
    }


def _write_all_layers(
    names: list[str], closed: pd.DataFrame | None, credits: list[str], path: Path
) -> None:
    """The GeoJSON files of these names, which are already beside `path`, and the closed stands.

    The candidates are left out with the trips, since each of them is where one trip began.
    """
    layers = {Path(name).stem: path.with_name(name).read_bytes() for name in names}
    if closed is not None and len(closed):
        places = shapely.points(closed["lon"], closed["lat"])
        layers["closed"] = exports.as_geojson(closed, places, credits, "closed")
    write_geopackage(layers, credits, path)


def _write_reach(tables: PlanTables, credits: list[str], path: Path) -> None:
    """Each station's streets within a walk."""
    shapes = [
        shapely.multilinestrings(np.transpose([start[::-1], stop[::-1]], (2, 0, 1)))
        if start.size
        else None
        for start, stop in tables.street_reach or []
    ]
    numbers = pd.DataFrame({"station": tables.stations["station"][: len(shapes)]})
    exports.write_geojson(numbers, shapes, credits, path)
