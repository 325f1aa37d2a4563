"""What OpenStreetMap has beside the street: things to keep clear of, landmarks and taxi stands.

A landmark has a size, for how much taxi demand it explains, and a reach in metres. Both go by its
kind and by the ground that it covers, the only measure of size that every mapped area has:

    share = min(sqrt(area / large_m2), 1)
    value = value for a point + share * (value for a large one - value for a point)
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import METRES_PER_DEGREE
from geodbscan.walking.osm.osm_ways import tags_of


class LandmarkKind(NamedTuple):
    """How much taxi demand a kind of place explains, and how far off.

    Attributes
    ----------
    size, reach_m
        Each for a place that is mapped as a point, and for a large one. An area's reach is from its
        outline, so it may be less than that of a point, which lies somewhere inside the place.
    large_m2
        The ground that a large one covers.
    """

    size: tuple[float, float]
    reach_m: tuple[float, float]
    large_m2: float


_RAILWAY = LandmarkKind((10, 20), (300, 200), 40_000)
_METRO = LandmarkKind((3, 3), (150, 150), 40_000)
_LOCAL_STOP = LandmarkKind((2, 2), (100, 100), 40_000)
_VENUE = LandmarkKind((1, 3), (100, 150), 20_000)
_HALL = LandmarkKind((3, 8), (150, 250), 50_000)
#: By tag. The first that a place has decides. Sizes are a judgement, with a small hotel as 1.
_KINDS = {
    ("aeroway", "terminal"): LandmarkKind((15, 20), (300, 400), 50_000),
    ("railway", "station"): _RAILWAY,
    ("railway", "halt"): _LOCAL_STOP,
    ("amenity", "bus_station"): LandmarkKind((2, 14), (100, 200), 20_000),
    ("amenity", "ferry_terminal"): LandmarkKind((3, 10), (150, 300), 20_000),
    ("amenity", "hospital"): LandmarkKind((2, 8), (100, 200), 50_000),
    ("leisure", "stadium"): _HALL,
    ("amenity", "conference_centre"): _HALL,
    ("amenity", "exhibition_centre"): _HALL,
    ("shop", "mall"): LandmarkKind((1, 5), (100, 200), 50_000),
    ("amenity", "university"): LandmarkKind((1, 4), (100, 150), 100_000),
    ("tourism", "hotel"): LandmarkKind((1, 2.5), (100, 100), 5_000),
    ("tourism", "museum"): _VENUE,
    ("amenity", "theatre"): _VENUE,
    ("amenity", "concert_hall"): _VENUE,
    ("amenity", "events_venue"): _VENUE,
    ("amenity", "casino"): _VENUE,
}
#: A railway=station is on a main line unless its `station` is one of these.
_LESSER_STATIONS = {"subway": _METRO} | dict.fromkeys(
    ("light_rail", "monorail", "funicular", "tram", "miniature", "preserved"), _LOCAL_STOP
)
_STATION_BUILDINGS = ("train_station", "transportation")
#: An area has a row this often along its outline: half the shortest reach, so no door is missed.
_OUTLINE_STEP_M = 50.0

_TAGS = [
    *_KINDS,
    *(("building", value) for value in _STATION_BUILDINGS),
    ("amenity", "taxi"),
    ("emergency", "fire_hydrant"),
    ("public_transport", "platform"),
]
#: By key, the values that make something other than a `highway` worth reading.
PLACE_TAGS = {key: [value for other, value in _TAGS if other == key] for key, _ in _TAGS}
#: The keys that `places_of` reads.
PLACE_KEYS = (
    *PLACE_TAGS,
    *("highway", "name", "ref", "capacity", "crossing", "bus", "station", "subway", "train"),
    "disused",
)


def places_of(table: Any) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Pick out the places that matter to a taxi rank.

    Parameters
    ----------
    table
        A GeoDataFrame of single shapes in degrees, with OpenStreetMap's tags.

    Returns
    -------
    marks, landmarks, stands : DataFrame
        As in `Lines`.
    """
    # Lines are streets and not places, except for a taxi stand that is drawn along its kerb.
    is_stand = tags_of(table, ["amenity"])["amenity"] == "taxi"
    table = table[(table.geom_type != "LineString") | is_stand]
    tags = tags_of(table, PLACE_KEYS)
    shapes = np.array(table.geometry.array)
    is_line = shapely.get_dimensions(shapes) == 1
    shapes[is_line] = shapely.line_interpolate_point(shapes[is_line], 0.5, normalized=True)
    inside = shapely.point_on_surface(shapes)
    places = tags.assign(lat=shapely.get_y(inside), lon=shapely.get_x(inside), shape=shapes)
    places = places[places["disused"] != "yes"]
    return _marks(places), _landmarks(places), _stands(places)


def _marks(places: pd.DataFrame) -> pd.DataFrame:
    """A row for each crossing, signal, bus stop and hydrant. One node may be two of them."""
    highway = places["highway"].str
    is_platform = (places["public_transport"] == "platform") & (places["bus"] == "yes")
    kinds = {
        "crossing": highway.contains(r"\bcrossing\b") & (places["crossing"] != "no"),
        "signals": highway.contains("traffic_signals"),
        "bus_stop": highway.contains("bus_stop") | is_platform,
        "hydrant": places["emergency"] == "fire_hydrant",
    }
    tables = [places.loc[rows, ["lat", "lon"]].assign(kind=kind) for kind, rows in kinds.items()]
    return pd.concat(tables, ignore_index=True)


def _stands(places: pd.DataFrame) -> pd.DataFrame:
    stands = places[places["amenity"] == "taxi"].reset_index(drop=True)
    bays = stands["capacity"].str.extract(r"^\s*([1-9][0-9]{0,3})\s*$")[0].astype(float)
    return stands[["lat", "lon", "name", "ref"]].assign(bays=bays)


def _landmarks(places: pd.DataFrame) -> pd.DataFrame:
    """A row for each named place that draws taxis, and more along the outline of an area."""
    buildings = places.loc[places["building"].isin(_STATION_BUILDINGS), "shape"].to_numpy()
    rows = []
    for place in places[places["name"] != ""].to_dict("records"):
        kind = _landmark_kind(place)
        if kind is None:
            continue
        shape = place["shape"]
        if kind is _RAILWAY or place["amenity"] == "bus_station":
            # Such a station is usually mapped as a point, but taxis wait at the doors of the
            # building around it. If there are several the smallest is taken, because the larger
            # ones are halls and passages under the ground.
            over = buildings[shapely.covers(buildings, shape)]
            shape = min(over, key=shapely.area, default=shape)
        m_per_degree = METRES_PER_DEGREE * np.array([np.cos(np.radians(place["lat"])), 1])
        share = min(1.0, np.sqrt(shape.area * m_per_degree.prod() / kind.large_m2))
        ranges = kind.size, kind.reach_m
        size, reach_m = (small + share * (large - small) for small, large in ranges)
        positions = [(place["lon"], place["lat"]), *_along_outline(shape, m_per_degree)]
        rows += [(lat, lon, _title(place, kind), size, reach_m) for lon, lat in positions]
    columns = {"lat": float, "lon": float, "name": "str", "size": float, "reach_m": float}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def _title(tags: dict[str, Any], kind: LandmarkKind) -> str:
    """A place's name. That of a lesser station is often just a street's, so it gets its kind."""
    is_bare = kind in (_METRO, _LOCAL_STOP) and "station" not in tags["name"].lower()
    return f"{tags['name']} station" if is_bare else str(tags["name"])


def _landmark_kind(tags: dict[str, Any]) -> LandmarkKind | None:
    """The kind of landmark that a place is, or None if it is none."""
    kind = next((kind for (key, value), kind in _KINDS.items() if tags[key] == value), None)
    if kind is _RAILWAY and tags["train"] != "yes":
        station = tags["station"] or ("subway" if tags["subway"] == "yes" else "")
        return _LESSER_STATIONS.get(station, kind)
    # The stops of coach firms are often tagged as bus stations too.
    return None if tags["highway"] == "bus_stop" and not tags["building"] else kind


def _along_outline(shape: Any, m_per_degree: Floats) -> Floats:
    """Rows of longitude and latitude around an area, or none for a point."""
    parts = shapely.get_parts(shapely.transform(shape, lambda degrees: degrees * m_per_degree))
    points = [
        shapely.line_interpolate_point(ring, np.arange(0, ring.length, _OUTLINE_STEP_M))
        for ring in shapely.get_exterior_ring(parts)
        if ring is not None
    ]
    return np.asarray(shapely.get_coordinates(np.concatenate([[], *points])) / m_per_degree)
