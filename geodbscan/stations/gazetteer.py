"""Find the named thing that best says where a place is, and how the place lies from it.

The nearest is taken, but some kinds of thing count as farther off than they are. So a landmark
comes before a district, and either before a town, unless the other is much nearer.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats, Ints, weighted_quantile
from geodbscan._core.sphere import (
    EARTH_RADIUS_M,
    METRES_PER_DEGREE,
    Points,
    distance_m,
    from_vectors,
    local_axes,
)
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.inputs.geography.places import Places
from geodbscan.inputs.geography.towns import IN_TOWN_M, nearest_towns, to_town_m
from geodbscan.stations import name_forms
from geodbscan.stations.name_forms import DISTRICT, LANDMARK, STAND, TOWN, Offset
from geodbscan.walking.names import PlaceNamer

#: How much farther off than it is each kind of thing counts. Stands' names are often long, and a
#: listed town's middle is only a matter of convention.
_HANDICAP_M = {LANDMARK: 0, DISTRICT: 300, STAND: 800, TOWN: 1800}
#: Offsets are measured from positions that are rounded as a page's are, to about 10 m, so that a
#: name tells nothing that the page does not.
_DECIMALS = 4
#: A stand's name with more letters than this is a description, and too long to be part of a name.
_LONGEST_STAND_NAME = 50


@dataclass(frozen=True)
class Gazetteer:
    """All that places can be named after.

    Attributes
    ----------
    namer, districts
        The streets and landmarks, and the districts or zones, as far as the user gave them.
    stands
        Today's stands. They are the same whichever stations a plan adds or drops.
    middle
        The middle of the pickups, from `middle_of`. It stands in for a town where none is near.
    is_rough
        Whether the trips are known only by area, so that no name may look exact.
    """

    namer: PlaceNamer | None
    districts: Polygons | None
    stands: Places
    middle: Points
    is_rough: bool

    def offsets(self, points: Points) -> list[Offset]:
        """For each point, the thing to name it after, and how it lies from that."""
        rounded = Points(*np.round(points, _DECIMALS))
        names, towns = nearest_towns(rounded)
        found = [_things(TOWN, list(map(name_forms.town_middle, names)), towns)]
        if to_town_m(self.middle)[0] > IN_TOWN_M:
            middle = _things(TOWN, [name_forms.PICKUPS_MIDDLE], self.middle)
            found.append(_nearest(middle, rounded))
        if self.namer:
            landmarks = self.namer.landmarks
            named = _things(LANDMARK, landmarks["name"].tolist(), Points.of(landmarks))
            found.append(_nearest(named, rounded))
        if self.districts:
            found.append(_district_middles(self.districts).reindex(self.districts.locate(points)))
        found.append(_nearest(self._named_stands, rounded))

        costs_m = [distance_m(rounded, Points.of(one)) + one["handicap_m"] for one in found]
        choice = np.nanargmin(costs_m, axis=0)
        best = pd.concat(found).iloc[choice * points.size + np.arange(points.size)]
        east_m, north_m = _east_and_north_m(Points.of(best), rounded).T
        columns = best["kind"], best["name"], east_m, north_m, best["radius_m"]
        return list(map(Offset, *(column.tolist() for column in columns)))

    @cached_property
    def _named_stands(self) -> pd.DataFrame:
        """The stands that a person gave a name, if that is short and no other stand has it."""
        names = pd.Series(self.stands.names, dtype=object)
        districts = self.districts.names if self.districts else []
        is_telling = ~names.duplicated(keep=False) & ~names.isin(districts)
        rows = [row for row, name in names[is_telling].items() if _is_usable(name)]
        places = self.stands.points.take(np.array(rows, int))
        return _things(STAND, list(map(name_forms.stand, names[rows])), places)


def middle_of(points: Points, trips: Ints) -> Points:
    """The median of some trips' positions, to about 100 m, as one point."""
    median = [weighted_quantile(axis, trips, 0.5) for axis in points.vectors().T]
    return Points(*np.round(from_vectors(np.array([median])), 3))


def _is_usable(stand_name: str) -> bool:
    has_letter = any(map(str.isalpha, stand_name))
    is_short = len(stand_name) <= _LONGEST_STAND_NAME
    return has_letter and is_short and not name_forms.has_made_form(stand_name)


def _things(kind: str, names: list[str], points: Points) -> pd.DataFrame:
    """A table of named things of one kind."""
    table = pd.DataFrame({"name": pd.Series(names, dtype=object), **points._asdict()})
    return table.assign(kind=kind, handicap_m=_HANDICAP_M[kind], radius_m=0.0)


def _nearest(things: pd.DataFrame, points: Points) -> pd.DataFrame:
    """The row of the nearest thing to each point. It is blank if there are no things."""
    # Of things at one position the first by name is taken, whatever the order of their file.
    things = things.sort_values(["lat", "lon", "name"])
    things = things.drop_duplicates(["lat", "lon"], ignore_index=True)
    _, rows = KDTree(Points.of(things).vectors()).query(points.vectors())
    return things.reindex(rows)


def _district_middles(districts: Polygons) -> pd.DataFrame:
    """For each polygon, its district's centroid, and the radius of a disc as large as that is.

    Polygons with one name are one district.
    """
    centroids = shapely.centroid(districts.shapes)
    has_area = shapely.area(districts.shapes) > 0
    lon, lat = np.zeros((2, len(centroids)))
    lon[has_area], lat[has_area] = shapely.get_coordinates(centroids[has_area]).T
    area_m2 = shapely.area(districts.shapes) * METRES_PER_DEGREE**2 * np.cos(np.radians(lat))
    weighted = pd.DataFrame(Points(lat, lon).vectors() * area_m2[:, None]).assign(area_m2=area_m2)
    sums = weighted.groupby(np.array(districts.names, object)).transform("sum")
    radius_m = np.sqrt(sums.pop("area_m2") / np.pi)
    middles = _things(DISTRICT, districts.names, from_vectors(sums.to_numpy()))
    return middles.assign(radius_m=radius_m)


def _east_and_north_m(origins: Points, points: Points) -> Floats:
    """A row for each point: how far east and north it is of the origin in the same row."""
    local = np.einsum("ikj,ij->ik", local_axes(origins), points.vectors())
    return np.asarray(local[:, :2] * EARTH_RADIUS_M)
