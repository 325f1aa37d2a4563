import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

import geodbscan
from geodbscan import GeoDBSCAN, InputError, read_trips
from tests.builders import FIXED, blobs, frame, layer, metres, town

PARIS, MINE = (48.857, 2.352), (-22.6, 124.1)


def around(origin):
    return frame(blobs((0, 0, 200), spread_m=900), origin)


def traded(table):
    return table.rename(columns={"lat": "lon", "lon": "lat"})


@pytest.mark.parametrize(
    ("origin", "town"),
    [(PARIS, "Paris, France"), ((52.52, 13.4), "Berlin"), ((-34.6, -58.4), "Buenos Aires")],
)
def test_a_swapped_city_is_refused_and_can_be_mended(origin, town):
    with pytest.raises(InputError, match=f"swapped.*near {town}"):
        read_trips(traded(around(origin)))
    mended = geodbscan.plan(traded(around(origin)), lat="lon", lon="lat", **FIXED)
    assert mended.summary["near"].startswith(town)


def test_the_town_is_in_the_result_and_on_the_page(tmp_path):
    plan = geodbscan.plan(around((40.75, -73.99)), **FIXED)
    plan.save(tmp_path)
    assert "near New York City, United States" in plan._repr_html_()
    assert "GeoNames" in (tmp_path / "report.html").read_text()


def test_a_remote_place_is_planned_and_has_no_town():
    assert geodbscan.plan(around(MINE), **FIXED).summary["near"] is None
    assert len(read_trips(traded(around(PARIS)), lat="lat", lon="lon")) == 200
    assert len(read_trips(around(MINE).set_axis(["y", "x"], axis=1), lat="y", lon="x")) == 200


def test_one_swapped_file_of_a_folder_is_named(tmp_path):
    around(PARIS).to_csv(tmp_path / "a.csv")
    traded(around(PARIS)).to_csv(tmp_path / "b.csv")
    with pytest.raises(InputError, match=r"swapped in b\.csv"):
        read_trips(tmp_path)


@pytest.mark.parametrize(
    ("table", "message"),
    [(around((41.88, -87.63)).abs(), "minus sign.*Chicago"), (around((0, 0)), "about 0,0")],
)
def test_other_files_in_the_wrong_place(table, message):
    with pytest.raises(InputError, match=message):
        read_trips(table)


@pytest.mark.parametrize("middle_km", [(120, 82), (12, 48), (25, 10), (250, 130)])
def test_a_local_grid_in_kilometres_is_no_degrees(middle_km):
    with pytest.raises(InputError, match="crs"):
        read_trips(pd.DataFrame(blobs((*middle_km, 200), spread_m=2), columns=["x", "y"]))


def test_degrees_called_x_and_y_are_read():
    assert read_trips(around(PARIS).set_axis(["y", "x"], axis=1))["rejected"].isna().all()


def on_grid(trips, crs, names):
    grid = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    return pd.DataFrame(dict(zip(names, grid.transform(trips["lon"], trips["lat"]), strict=True)))


@pytest.mark.parametrize("names", ["XY", "YX", ("easting", "northing")])
@pytest.mark.parametrize(
    ("crs", "origin"), [(2180, (54.35, 18.65)), (5186, (37.57, 126.98)), (6677, (35.68, 139.77))]
)
def test_a_grid_whose_x_is_north_is_settled_or_asked_about(crs, origin, names):
    table = on_grid(around(origin), crs, names)
    if crs != 5186 and "X" in names:  # Both readings are near a town.
        with pytest.raises(InputError, match="X is the northing"):
            read_trips(table, crs=crs)
        trips = read_trips(table, crs=crs, lat=names[1], lon=names[0])
    else:
        trips = read_trips(table, crs=crs)
    assert metres(trips, around(origin)).diagonal().max() < 0.01


@pytest.mark.parametrize("digits", [6, 7])
def test_degrees_as_whole_numbers(digits):
    whole = (around(PARIS) * 10**digits).round().astype(int)
    assert metres(read_trips(whole), around(PARIS)).diagonal().max() < 0.2
    remote = (around(MINE) * 10**digits).round().astype(int)
    with pytest.raises(InputError, match="millionths"):
        read_trips(remote)
    assert metres(read_trips(remote, crs=f"e{digits}"), around(MINE)).diagonal().max() < 0.2


@pytest.mark.parametrize(
    ("crs", "shifted"),
    [
        ("gcj02", [(22.540281, 114.062113), (39.910104, 116.403744), (43.821204, 87.612844)]),
        ("BD-09", [(22.545938, 114.068663), (39.916443, 116.410117), (43.827418, 87.619257)]),
    ],
)
def test_chinese_systems(crs, shifted):
    """The shifted positions are those that the eviltransform package gives."""
    trips = read_trips(pd.DataFrame(shifted, columns=["lat", "lon"]), crs=crs)
    true = [(22.543, 114.057), (39.9087, 116.3975), (43.82, 87.61)]
    assert metres(trips, true).diagonal().max() < 0.5


def test_gcj02_is_offered_in_china_until_a_system_is_named():
    shenzhen = around((22.54, 114.06))
    assert "gcj02" in " ".join(geodbscan.plan(shenzhen, **FIXED).summary["warnings"])
    assert "gcj02" not in str(geodbscan.plan(shenzhen, crs=4326, **FIXED).summary["warnings"])


@pytest.mark.parametrize("names", [("pickup_longitude", "pickup_latitude"), ("x", "y")])
def test_the_estimator_refuses_longitude_first(names):
    with pytest.raises(InputError, match="longitude first"):
        GeoDBSCAN().fit(pd.DataFrame(np.ones((3, 2)), columns=names))


@pytest.mark.parametrize("option", ["existing", "candidates", "districts", "exclude"])
def test_a_file_for_another_place_is_refused_by_its_option(option):
    def file(east_m):
        is_points = option in ("existing", "candidates")
        return (
            frame([(east_m, 0)]) if is_points else layer([shapely.box(east_m, 0, east_m + 90, 90)])
        )

    trips = around((40.75, -73.99)).iloc[:50].merge(frame([(9, 9)]), how="outer")
    with pytest.raises(InputError, match=f"{option} is for another place"):
        geodbscan.plan(trips, stations=1, **{option: file(200_000)})
    assert len(geodbscan.plan(trips, stations=1, **{option: file(0)}).stations)


def _town_rows(origin):
    return frame(town(0, 600, side_m=4000), origin)


@pytest.mark.parametrize("origin", [(40.75, -73.99), (51.5, -0.12), (-34.6, -58.4)])
def test_degrees_that_lost_their_point_and_their_last_zeros_are_refused(origin):
    rows = _town_rows(origin).round(6)
    with pytest.raises(InputError, match="decimal point"):
        read_trips(rows.map(lambda degrees: int(str(degrees).replace(".", ""))))
    whole = read_trips((rows * 1e6).round().astype(int))
    assert whole["lon"].tolist() == pytest.approx(rows["lon"].tolist())


def test_degrees_that_are_grouped_in_thousands_are_refused():
    rows = _town_rows((40.75, -73.99))
    dotted = rows["lon"].map(lambda degrees: f"{round(degrees * 1e6):,}".replace(",", "."))
    with pytest.raises(InputError, match=r"200 of the positions .* decimal point"):
        read_trips(rows.assign(lon=dotted.where(rows.index < 200, rows["lon"])))


def test_a_decimal_point_in_the_wrong_place_makes_no_second_city():
    rows = _town_rows((40.75, -73.99))
    rows.loc[:99, "lon"] /= 10
    assert read_trips(rows)["rejected"].fillna("").tolist() == ["stray"] * 100 + [""] * 500
