"""`find_hotspots`: where pickups crowd together, when, and how that is changing."""

import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from geodbscan._core.workers import Progress
from geodbscan.api import outputs
from geodbscan.api.public import open_city, public, refuse_on_cluster, warn
from geodbscan.evaluation.time.profiles import station_hours
from geodbscan.inputs.sources import File, Source
from geodbscan.options.declared import OPTIONS, FindHotspotsOptions
from geodbscan.options.settings import FILES
from geodbscan.plans import exports
from geodbscan.plans.results import HotspotData
from geodbscan.plans.saving import hotspot_layers
from geodbscan.report import pages
from geodbscan.report.maps.basemap import choose_basemap
from geodbscan.report.text import hotspot_text
from geodbscan.study.city import City
from geodbscan.study.hotspots_in_time import study_hotspots
from geodbscan.study.request import read_request
from geodbscan.study.resolving import Resolved, resolve
from geodbscan.study.source import input_paths, trip_source

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from geodbscan.report.maps.live.webmap import LiveMap

_TILES = OPTIONS["tiles"].default


class Hotspots:
    """Some trips' hotspots, with when each is busy and how it is changing, and their events.

    Attributes
    ----------
    summary : dict
        As in hotspots.json.
    """

    def __init__(self, found: HotspotData, inputs: list[str]) -> None:
        self._found, self._inputs = found, inputs
        writers = outputs.hotspot_writers(found, choose_basemap(_TILES))
        record = outputs.destination("hotspots", ".", ()).described(writers, found.summary)
        self.summary: dict[str, Any] = copy.deepcopy(record)

    @cached_property
    def hotspots(self) -> Any:
        """A GeoDataFrame with each one's outline, as in hotspots.geojson."""
        return exports.with_shapes(*hotspot_layers(self._found)[0])

    @cached_property
    def part_time(self) -> Any:
        """A GeoDataFrame of the hotspots that exist only at some hours, as in part-time.csv."""
        return exports.with_shapes(*hotspot_layers(self._found)[1])

    @cached_property
    def events(self) -> Any:
        """A GeoDataFrame, as in events.csv."""
        return exports.with_points(self._found.events)

    @cached_property
    def venues(self) -> Any:
        """A GeoDataFrame, as in venues.csv."""
        return exports.with_points(self._found.venues)

    @cached_property
    def hotspot_hours(self) -> pd.DataFrame:
        """The trips by `hotspot`, `weekday` (Monday is 0) and `hour`, for part-time ones too."""
        numbers = self._found.places.table["hotspot"].to_numpy()
        return station_hours(self._found.timeline, numbers).rename(columns={"station": "hotspot"})

    @public
    def map(
        self,
        tiles: str | None = _TILES,
        attribution: str | None = None,
        *,
        color_by: str | None = None,
    ) -> "LiveMap":
        """The interactive map, which can play through the week.

        Parameters
        ----------
        tiles, attribution
            The basemap, as a provider's name, a URL template or "none", and a URL's credit.
        color_by
            "hotspot", "pattern", "trend" or "density". The default suits the trips.

        Returns
        -------
        folium.Map
            Its `layers` are by name, and `remove(name)` takes one off.

        Examples
        --------
        >>> found = geodbscan.find_hotspots("data/synthetic-pickups.csv.gz")
        >>> found.map(tiles="none", color_by="hotspot").save(folder / "map.html")
        """
        return pages.hotspot_folium(self._found, choose_basemap(tiles, attribution), color_by)

    @public
    def plot(self) -> "Figure":
        """The map as a still picture, which is a matplotlib Figure."""
        return pages.hotspot_picture(self._found)

    @public
    def save(
        self, folder: File, *, tiles: str | None = _TILES, attribution: str | None = None
    ) -> None:
        """Write hotspots.html and the tables, all of them or none.

        Only an earlier run's files are ever replaced. `tiles` and `attribution` are as for `map`.
        """
        writers = outputs.hotspot_writers(self._found, choose_basemap(tiles, attribution))
        outputs.destination("hotspots", folder, self._inputs).save(writers, self._found.summary)

    def __repr__(self) -> str:
        return f"<Hotspots: {hotspot_text.answer(self._found.summary)}>"

    def _repr_html_(self) -> str:
        return pages.hotspot_card(self._found)


@public
def find_hotspots(
    trips: Source,
    *,
    client: Any = None,
    progress: Progress | None = None,
    **options: Unpack[FindHotspotsOptions],
) -> Hotspots:
    """Find the hotspots, when each is busy, which are changing, and what was a one-off.

    They are the hotspots that `plan` finds with the same options. No station is placed.

    Parameters
    ----------
    trips, client, progress
        As for `plan`.
    {options}

    Returns
    -------
    Hotspots

    Examples
    --------
    >>> found = geodbscan.find_hotspots("data/synthetic-pickups.csv.gz")
    >>> "nightlife" in set(found.hotspots["pattern"])
    True
    """
    resolved = resolve({FILES: trips, **options})
    settings = resolved.settings
    return found_hotspots(open_city(trip_source(settings), settings, client, progress), resolved)


def found_hotspots(city: City, resolved: Resolved) -> Hotspots:
    """Run `hotspots` on a city, and log its warnings."""
    refuse_on_cluster(city, resolved.settings)
    found = study_hotspots(city, read_request(resolved, city.files))
    warn(found.summary["warnings"])
    return Hotspots(found, input_paths(city.source, resolved.settings))
