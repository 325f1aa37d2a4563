"""Choose the view that a map opens on."""

from bisect import bisect

import numpy as np

from geodbscan._core.arrays import Floats, Ints, sum_by_key, weighted_quantile
from geodbscan._core.sphere import (
    METRES_PER_DEGREE,
    Points,
    cell_centres,
    cell_ids,
    distance_m,
    unwrap_lon,
)
from geodbscan.evaluation.overview import Dots
from geodbscan.plans.results import HotspotData, PlanData
from geodbscan.report import style

#: The busiest city is taken to be the busiest grid cell of about a city's width.
_CITY_CELL_M = 20_000
#: Far enough to take in a city's suburbs and airports, and to leave out a distant city.
_CITY_RADIUS_M = 75_000
#: The shares of the trips that one side of a view may cut off.
_CUTS = np.array([0.01, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 6.5, 8, 10]) / 100
#: A view is made a tenth longer only for about 2% more of the trips.
_SHARE_FOR_SIZE = 0.07
#: A view grows by up to this much for places to mark. More would shrink the centre.
_MOST_GROWTH = 1.12
#: A view of fewer walks across than this may grow to that size.
_SMALL_VIEW_WALKS = 6


def plan_view(plan: PlanData) -> style.View:
    """The view of a plan's trips and its stations."""
    return view_of(plan.overview.dots, Points.of(plan.tables.stations), plan.summary["walk_m"])


def hotspot_view(found: HotspotData) -> style.View:
    """The view of some trips and their hotspots."""
    return view_of(found.dots, Points.of(found.places.table), found.summary["walk_m"])


def view_of(dots: Dots, places: Points, walk_m: float) -> style.View:
    """The `first_view` of some trips, widened a little to hold the places just outside it."""
    view = first_view(dots.points, dots.trips, walk_m / 2)
    most_m = max(_MOST_GROWTH * max(view.size_m), _SMALL_VIEW_WALKS * walk_m)
    nearest = np.argsort(np.abs(view.to_metres(places)).max(axis=1), kind="stable")

    def holding(count: int) -> style.View:
        return view.including(places.take(nearest[:count]), walk_m / 2)

    counts = range(1, len(nearest) + 1)
    return holding(bisect(counts, most_m, key=lambda count: max(holding(count).size_m)))


def first_view(points: Points, trips: Ints, margin_m: float) -> style.View:
    """The box that a map opens on: the busiest city, without its thinly used outskirts.

    Each side is tried at several quantiles of the city's trips. The box chosen has the highest

        share of the trips inside - `_SHARE_FOR_SIZE` * ln(area * longer side²)

    The longer side counts for most, since it sets the scale.

    Parameters
    ----------
    points, trips
        Positions, and the trips at each.
    margin_m
        Left on every side.

    Returns
    -------
    View
    """
    cells, sums = sum_by_key(cell_ids(points, _CITY_CELL_M), trips)
    centre = cell_centres(cells[[sums.argmax()]], _CITY_CELL_M)
    near = distance_m(points, centre) < _CITY_RADIUS_M
    lat, lon, trips = points.lat[near], unwrap_lon(points.lon[near], centre.lon), trips[near]
    up = max(margin_m, style.LEAST_MARGIN_M) / METRES_PER_DEGREE
    across = up / style.lon_scale(centre.lat[0])
    lats, row = _bands(lat, trips)
    lons, column = _bands(lon, trips)
    # `before[i, j]` is the trips in the bands before row i and column j.
    size = len(lats) + 2
    before = np.bincount((row + 1) * size + column + 1, trips, size * size).reshape(size, size)
    before = before.cumsum(axis=0).cumsum(axis=1)
    low, high = np.split(np.arange(len(lats)), 2)
    south, north, west, east = np.ix_(low, high, low, high)
    inside = (
        before[north + 1, east + 1]
        - before[south + 1, east + 1]
        - before[north + 1, west + 1]
        + before[south + 1, west + 1]
    )
    height = (lats[north] - lats[south]) / up + 2
    width = (lons[east] - lons[west]) / across + 2
    extent = height * width * np.maximum(height, width) ** 2
    merit = inside / trips.sum() - _SHARE_FOR_SIZE * np.log(extent)
    s, n, w, e = np.unravel_index(merit.argmax(), merit.shape)
    box = lats[low[s]] - up, lons[low[w]] - across, lats[high[n]] + up, lons[high[e]] + across
    return style.View(*np.round(box, 4).tolist())


def _bands(degrees: Floats, trips: Ints) -> tuple[Floats, Ints]:
    """The places to try a view's two sides at along one axis, and the band that each point is in.

    Band i lies between places i - 1 and i. A point right at a place counts as on its inner side.
    """
    low, high = np.split(weighted_quantile(degrees, trips, np.append(_CUTS, 1 - _CUTS[::-1])), 2)
    band = np.searchsorted(low, degrees, "right") + np.searchsorted(high, degrees, "left")
    return np.append(low, high), band
