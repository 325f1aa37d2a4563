"""Refuse stands, candidates, districts, exclusions and streets that are for another place."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags
from geodbscan._core.sphere import Points
from geodbscan._core.units import distance_text
from geodbscan.demand.model import Demand
from geodbscan.demand.spots import Spots
from geodbscan.errors import InputError
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.options.declared import OPTIONS
from geodbscan.siting.constraints.rules import OutsideExclusions
from geodbscan.siting.problem import Budget
from geodbscan.steps.request import Request
from geodbscan.trips.positions.slips import near

#: A whole city's file still fits the trips of any one of its districts.
_NEAR_M = 50_000


def check_nearness(request: Request, demand: Demand, sample: Spots) -> None:
    """Raise an InputError that names the option, if its file has nothing to do with the trips."""

    def require(name: str, fits: Callable[[Points], Flags], fault: str) -> None:
        test = partial(_any_fit, fits)
        if not (test(sample) or any(list(demand.each(test, "Checking the files")))):
            raise InputError(
                f"No trip is {fault} in {request.settings.record()[name]}, so the file for "
                f"{OPTIONS[name].flag} is for another place, has latitude and longitude swapped, "
                "or has the wrong coordinate system."
            )

    within = f"within {distance_text(_NEAR_M)} of"
    require("streets", request.rules.walking.covers, "near any street")
    if request.settings.has("landmarks") and (namer := request.measures.namer):
        known = Points.of(namer.landmarks)
        require("landmarks", _near_any(known), f"{within} a landmark")
    if request.measures.districts:
        require("districts", request.measures.districts.hold, "in any district")
    stations = request.start.stations
    if request.settings.has("existing") and stations.existing.any():
        require("existing", _near_any(stations.points.take(stations.existing)), f"{within} a stand")
    if isinstance(request.wanted, Budget) and (given := request.wanted.candidates):
        require("candidates", _near_any(given.points), f"{within} a candidate")
    for rule in request.rules.closed:
        if isinstance(rule, OutsideExclusions):
            require("exclude", partial(_in_or_near, rule.polygons), f"{within} an area")


def _any_fit(fits: Callable[[Points], Flags], spots: Spots) -> bool:
    return bool(fits(spots.points).any())


def _near_any(places: Points) -> Callable[[Points], Flags]:
    return partial(near, KDTree(places.vectors()), within_m=_NEAR_M)


def _in_or_near(polygons: Polygons, points: Points) -> Flags:
    import shapely

    # A corner every tenth of a degree, so that the middle of a long edge counts too.
    lon, lat = shapely.get_coordinates(shapely.segmentize(polygons.shapes, 0.1)).T
    return np.asarray(_near_any(Points(lat, lon))(points) | polygons.hold(points))
