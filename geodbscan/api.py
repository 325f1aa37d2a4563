"""The public functions, and the results that they return."""

import logging
from dataclasses import fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from geodbscan import pipeline
from geodbscan._core.workers import Progress, Workers, thread_count
from geodbscan.demand.reading import ReadOptions
from geodbscan.inputs.layers import Layer
from geodbscan.inputs.sources import File, Source
from geodbscan.plans import exports
from geodbscan.plans.results import ComparisonFindings, Findings, TuningFindings
from geodbscan.report import pages, saving, text
from geodbscan.report.basemap import choose_basemap
from geodbscan.request import Options, Request, check_request

if TYPE_CHECKING:
    import folium
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)


class Plan:
    """Stations, and everything that was measured about them."""

    def __init__(self, found: Findings) -> None:
        self._found = found
        #: As in summary.json.
        self.summary: dict[str, Any] = found.summary | {"files": saving.plan_files(found)}
        #: The served share and access as the stations open one by one.
        self.coverage: pd.DataFrame = found.coverage.copy()

    @cached_property
    def stations(self) -> Any:
        """A GeoDataFrame, as in stations.csv."""
        return _with_points(self._found.stations)

    @cached_property
    def hotspots(self) -> Any:
        """A GeoDataFrame, as in hotspots.geojson."""
        return _with_shapes(exports.hotspots_frame(self._found), self._found.outlines.shapes)

    @cached_property
    def trips(self) -> Any:
        """One row for each input row, as in trips.parquet. From a cluster, a Dask DataFrame."""
        return self._found.outcomes.frame(partial(exports.trips_frame, self.summary["walk_m"]))

    @cached_property
    def station_hours(self) -> pd.DataFrame:
        """Served trips by `station`, `weekday` (Monday is 0) and `hour`."""
        return self._found.profiles.served

    @cached_property
    def candidates(self) -> Any:
        """A GeoDataFrame of the sites that were considered, or None for a centroid plan."""
        return None if self._found.candidates is None else _with_points(self._found.candidates)

    @cached_property
    def districts(self) -> Any:
        """A GeoDataFrame, as in districts.csv, or None."""
        districts = self._found.districts
        return districts and _with_shapes(districts.table, districts.shapes)

    def map(
        self, tiles: str | None = "openfreemap", attribution: str | None = None
    ) -> "folium.Map":
        """The interactive map. `tiles` is a provider's name, a URL template or "none"."""
        from geodbscan.report.webmap import build_map

        return build_map(self._found, choose_basemap(tiles, attribution))

    def plot(self) -> "Figure":
        """The map as a matplotlib figure."""
        from geodbscan.report import figures, picture

        with figures.styled():
            return picture.draw_plan(self._found)

    def save(
        self, folder: File, *, tiles: str | None = "openfreemap", attribution: str | None = None
    ) -> None:
        """Write report.html and the tables. Only an earlier plan's files are ever replaced."""
        saving.save_plan(self._found, folder, choose_basemap(tiles, attribution))

    def __repr__(self) -> str:
        return f"<Plan: {text.answer(self.summary)}>"

    def _repr_html_(self) -> str:
        return pages.plan_card(self.summary)


class Tuning:
    """The chosen `eps_m` and `min_samples`, with the evidence for them."""

    def __init__(self, found: TuningFindings) -> None:
        self._found = found
        self.summary: dict[str, Any] = dict(found.summary)
        self.eps_m: float = found.summary["eps_m"]
        self.min_samples: int = found.summary["min_samples"]
        #: One row for each setting, as in sweep.csv.
        self.sweep: pd.DataFrame = found.sweep.copy()
        #: The k-distance curve, ascending, and its knee if it has one.
        self.k_distances_m = found.k_distances.distances_m
        self.knee_m: float | None = found.k_distances.knee_m

    def save(self, folder: File) -> None:
        """Write tune.html, sweep.csv and tune.json."""
        saving.save_tuning(self._found, folder)

    def __repr__(self) -> str:
        return f"<Tuning: eps_m={self.eps_m:g}, min_samples={self.min_samples}>"


class Comparison:
    """Several methods, scored on the same trips."""

    def __init__(self, found: ComparisonFindings) -> None:
        self._found = found
        self.summary: dict[str, Any] = dict(found.summary)
        #: One row for each method, as in compare.csv.
        self.table: pd.DataFrame = found.compared.table.copy()

    def save(self, folder: File) -> None:
        """Write compare.html, compare.csv and compare.json."""
        saving.save_comparison(self._found, folder)

    def __repr__(self) -> str:
        return str(self.table.drop(columns="note").round(3).to_string(index=False))


def _with_shapes(table: pd.DataFrame, shapes: Any) -> Any:
    import geopandas

    return geopandas.GeoDataFrame(table.copy(), geometry=list(shapes), crs="EPSG:4326")


def _with_points(table: pd.DataFrame) -> Any:
    import shapely

    return _with_shapes(table, shapely.points(table["lon"], table["lat"]))


def _warn(summary: dict[str, Any]) -> None:
    for warning in summary["warnings"]:
        log.warning(warning)


def plan(
    trips: Source,
    *,
    eps_m: float | str = "auto",
    min_samples: int | None = None,
    method: str = "dbscan",
    max_stations: int | None = None,
    max_repeats: int | None = None,
    walk_m: float | str = 300.0,
    site: str = "centroid",
    min_served: int = 0,
    stations: int | None = None,
    cover: float | str | None = None,
    goal: str | None = None,
    candidates: Layer | None = None,
    existing: Layer | None = None,
    exclude: Layer | None = None,
    spacing_m: float | str = 0.0,
    holdout: bool = True,
    streets: Layer | None = None,
    districts: Layer | None = None,
    dwell_s: float | str | None = None,
    sample_share: float | str | None = None,
    stand_share: float | str | None = None,
    client: Any = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> Plan:
    """Find the hotspots in some trips, place stations, and measure whom they serve.

    `trips` is the table from `read_trips`, or anything that it takes, with its options.
    Distances are metres, or text such as "0.5km". Files may also be (Geo)DataFrames.

    Parameters
    ----------
    eps_m, min_samples
        DBSCAN's radius, or "auto" or "knee", and its least trips. One left open is searched.
    method : "dbscan" or "hdbscan"
    max_stations
        The most hotspots that the search may choose. The default is 100.
    max_repeats
        Count one exact coordinate at most this often when finding hotspots and siting.
    walk_m
        The longest walk that counts as served.
    site : "centroid" or "pickup"
        Where each hotspot's station stands.
    min_served
        Drop hotspots' stations, weakest first, until each serves this many trips.
    stations, cover
        Site this many new stations, or as few as serve this share, in place of centroids.
    goal : "access" or "served"
        What `stations` makes largest. The default is access.
    candidates, existing
        Points where new stations may stand, and stands that stay.
    exclude, spacing_m
        Polygons closed to new stations, and their least distance to any other.
    holdout
        Also plan on the earlier days and score on the later ones.
    streets, districts
        Lines to walk along, and polygons to count by.
    dwell_s, sample_share, stand_share
        To size each station: a taxi's wait, the share of all trips that these are, and the
        share of riders who would use a stand.
    client : dask.distributed.Client
        Run on this cluster. Its workers must see the same files.
    n_jobs, progress
        Threads to use, and a function to call with each step's name and the share done.
    """
    given = locals()
    options = Options(**{field.name: given[field.name] for field in fields(Options)})
    request, workers = check_request(options), Workers(thread_count(n_jobs), progress)
    if client is None:
        found = pipeline.run_plan(trips, reading, request, pipeline.Engine.here(workers))
    else:
        from geodbscan.distributed.engine import run_on_cluster

        found = run_on_cluster(client, trips, reading, request, workers)
    _warn(found.summary)
    return Plan(found)


def tune(
    trips: Source,
    *,
    eps_m: float | str = "auto",
    min_samples: int | None = None,
    max_stations: int | None = None,
    max_repeats: int | None = None,
    walk_m: float | str = 300.0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> Tuning:
    """Choose eps and min_samples as `plan` does, and sweep the settings around them."""
    request = _hotspot_request(eps_m, min_samples, max_stations, max_repeats, walk_m)
    found = pipeline.run_tune(trips, reading, request, Workers(thread_count(n_jobs), progress))
    _warn(found.summary)
    return Tuning(found)


def compare(
    trips: Source,
    *,
    eps_m: float | str = "auto",
    min_samples: int | None = None,
    max_stations: int | None = None,
    max_repeats: int | None = None,
    walk_m: float | str = 300.0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadOptions],
) -> Comparison:
    """Score DBSCAN, HDBSCAN, k-means, hierarchical clustering and siting on the same trips."""
    request = _hotspot_request(eps_m, min_samples, max_stations, max_repeats, walk_m)
    found = pipeline.run_compare(trips, reading, request, Workers(thread_count(n_jobs), progress))
    _warn(found.summary)
    return Comparison(found)


def _hotspot_request(
    eps_m: float | str,
    min_samples: int | None,
    max_stations: int | None,
    max_repeats: int | None,
    walk_m: float | str,
) -> Request:
    return check_request(Options(**locals(), holdout=False))
