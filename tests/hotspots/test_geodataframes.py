"""The estimators on points with a coordinate system."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from geodbscan import GeoDBSCAN, InputError, SpaceTimeDBSCAN
from tests.builders import HOME, at, town

POINTS = at(town(0))
SHAPES = geopandas.GeoSeries.from_xy(POINTS[:, 1], POINTS[:, 0], crs=4326)
SECONDS = np.random.default_rng(0).integers(0, 3600, len(POINTS))
TIMES = pd.to_datetime(SECONDS, unit="s", utc=True)
POINT = shapely.Point(HOME[::-1])


def table(**columns):
    return geopandas.GeoDataFrame(geometry=SHAPES).assign(**columns).to_crs(2263)


@pytest.mark.parametrize("crs", [4326, "OGC:CRS84", 2263, 3857, 32618, None])
def test_points_in_any_crs_give_the_clusters_of_their_degrees(crs):
    shapes = SHAPES.to_crs(crs) if crs else SHAPES.set_crs(None, allow_override=True)
    expected = GeoDBSCAN(50, 10).fit(POINTS)
    with_others = geopandas.GeoDataFrame(
        {"dropoff": SHAPES.translate(1), "at": shapes}, geometry="at"
    )
    for X in (shapes, shapes.array, shapes.force_3d(9), with_others):
        model = GeoDBSCAN(50, 10).fit(X)
        np.testing.assert_array_equal(model.labels_, expected.labels_)
        np.testing.assert_allclose(
            model.cluster_centers_, expected.cluster_centers_, rtol=0, atol=1e-8
        )
        np.testing.assert_array_equal(expected.predict(X), expected.labels_)


def test_a_crs_settles_what_is_near_zero():
    local = f"+proj=aeqd +lat_0={HOME[0]} +lon_0={HOME[1]}"
    origin = geopandas.GeoSeries.from_xy([0], [0], crs=local)
    np.testing.assert_allclose(GeoDBSCAN(50, 1).fit(origin).cluster_centers_, [HOME])
    at_sea = geopandas.GeoSeries.from_xy([0.3], [0.3])
    assert GeoDBSCAN(50, 1).fit_predict(at_sea.set_crs(4326)).tolist() == [0]
    with pytest.raises(InputError, match="radians"):
        GeoDBSCAN(50, 1).fit(at_sea)


@pytest.mark.parametrize(
    ("shapes", "crs", "message"),
    [
        ([shapely.Point(987_000, 212_000)], None, "no coordinate system.*set_crs"),
        ([shapely.Point(987_000, 212_000)], 4326, "fit their coordinate system"),
        ([POINT], 'LOCAL_CS["site",UNIT["metre",1]]', "site, cannot be placed"),
        ([POINT, POINT.buffer(1)], 4326, "Row 1 of X is a Polygon"),
        ([POINT, shapely.MultiPoint([POINT])], 4326, "Row 1 of X is a MultiPoint"),
        ([POINT, shapely.Point()], 4326, "Row 1 .* empty"),
        ([POINT, None], 4326, "Row 1 .* missing"),
        ([], 4326, "no rows"),
    ],
)
@pytest.mark.parametrize("estimator", [GeoDBSCAN, SpaceTimeDBSCAN])
def test_bad_shapes_are_named(estimator, shapes, crs, message):
    X = geopandas.GeoDataFrame({"time": range(len(shapes))}, geometry=shapes, crs=crs)
    with pytest.raises(InputError, match=message):
        estimator().fit(X)


@pytest.mark.parametrize(
    "X",
    [
        table(fare=1.5, when=TIMES, trip_time=7),
        table(fare=1.5, pickup_time=SECONDS),
        table(t=SECONDS),
        table(fare=1.5).set_index(TIMES),
        SHAPES.set_axis(TIMES),
    ],
)
def test_the_column_of_times_is_found(X):
    expected = SpaceTimeDBSCAN(60, 600, 5).fit_predict(np.column_stack([POINTS, SECONDS]))
    assert expected.max() > 3
    np.testing.assert_array_equal(SpaceTimeDBSCAN(60, 600, 5).fit_predict(X), expected)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (SHAPES, "no times"),
        (table(pickup=TIMES, dropoff=TIMES, fare=1), "any of pickup, dropoff\\."),
        (table(a=1, b=2), "any of a, b"),
    ],
)
def test_times_that_are_missing_or_unclear_are_named(X, message):
    with pytest.raises(InputError, match=message):
        SpaceTimeDBSCAN().fit(X)
