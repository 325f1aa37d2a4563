import json
import re

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan._core.sphere import Points
from geodbscan.evaluation import overview
from geodbscan.report import privacy, style
from geodbscan.report.maps import framing
from tests.builders import FIXED, at, blobs, frame, map_contents, metres, town


def page_and_data(plan, folder):
    plan.save(folder)
    page = (folder / "report.html").read_text()
    contents = map_contents(page)
    features = sorted(contents["Stations"]["features"], key=lambda one: one["properties"]["slot"])
    stations = [{**one["properties"], "lon": one["geometry"]["coordinates"][0]} for one in features]
    return page, {**contents, "stations": stations}


def peak_hour(station):
    return dict(station["more"]).get("Peak hour")


def all_hours(data):
    return {name: data["hourSlider"][name] for name in ("served", "unserved")}


def test_the_page_holds_no_other_column_exact_position_or_routine(tmp_path):
    crowd, regular, few = blobs((0, 0, 600)), [(2000, 0)] * 60, blobs((4000, 0, 15))
    time = pd.date_range("2016-03-01 06:17:43", periods=675, freq="61min").to_numpy(copy=True)
    time[600:660] = pd.date_range("2016-03-01 06:17:43", periods=60)
    trips = frame(np.vstack([crowd, regular, few]), time=time, driver="Driver-8841")
    plan = geodbscan.plan(trips, keep="driver", **FIXED)
    page, data = page_and_data(plan, tmp_path)
    text = re.sub(r"base64,[^\"]*", "", page) + json.dumps(data["stations"])
    assert "Driver-8841" not in text
    assert "06:17" not in text
    assert not re.search(r"40\.7\d{4}|73\.9\d{4}", text)
    assert data["dotCanvas"]["latStep"] * 111_195 >= 9.9
    assert [bool(station["hours"]) for station in data["stations"]] == [True, False, False]
    assert [bool(peak_hour(station)) for station in data["stations"]] == [True, False, False]
    assert data["hourSlider"]["stations"][1:] == [[0] * 24] * 2
    assert plan.stations["peak_hour"].notna().all()
    # The table that the page saves has only the crowd's station to a metre.
    assert data["trial"]["table"]["lon"] == [
        round(lon, decimals) for lon, decimals in zip(plan.stations["lon"], [5, 4, 4], strict=True)
    ]
    assert all_hours(data) == {"served": data["stations"][0]["hours"], "unserved": [0] * 24}


@pytest.mark.parametrize("noise_m", [0, 3])
def test_one_persons_trips_show_no_time_date_or_busiest_spot(tmp_path, noise_m):
    time = pd.date_range("2016-03-01 08:00", periods=90)
    plan = geodbscan.plan(frame(blobs((0, 0, 90), spread_m=noise_m), time=time), **FIXED)
    page, data = page_and_data(plan, tmp_path)
    text = re.sub(r"base64,[^\"]*", "", page)
    assert not re.search(r"Demand by|2016-0|08:00|id=.busiest", text + json.dumps(data["stations"]))
    assert plan.summary["period"]["first"] == "2016-03-01"


@pytest.mark.parametrize("options", [{"count_routines": True}, {"sample_share": 0.01}])
def test_a_door_beside_a_crowd_is_taken_out_of_its_hours(tmp_path, options):
    crowd = pd.date_range("2016-03-01 12:00", periods=60).repeat(6)
    door = pd.date_range("2016-03-01 05:00", periods=60)
    xy = np.vstack([blobs((0, 0, 360)), blobs((200, 0, 60), spread_m=3)])
    plan = geodbscan.plan(frame(xy, time=crowd.append(door)), stations=1, **options)
    page, data = page_and_data(plan, tmp_path)
    assert np.flatnonzero(data["stations"][0]["hours"]).tolist() == [12]
    assert page.count("<tr data-lat") == 1


def evening_rank_and_home(home_m=200, home_hour=3, crowd_hours=(18, 19, 20, 21), each=2):
    """For 28 days, a rank with `each` trips in each of some hours, and a home with one a day."""
    days = pd.date_range("2016-04-04", periods=28).to_numpy()[:, None]
    crowd = (days + np.array(crowd_hours, "timedelta64[h]")).ravel().repeat(each)
    home = days.ravel() + np.timedelta64(60 * home_hour + 10, "m")
    xy = np.vstack([blobs((0, 0, len(crowd)), spread_m=20), blobs((home_m, 0, 28), spread_m=3)])
    far = frame(
        blobs((3000, 0, 672), spread_m=20), time=pd.date_range(days[0, 0], periods=672, freq="h")
    )
    return pd.concat([frame(xy, time=np.append(crowd, home)), far], ignore_index=True)


def station_by_the_rank(data):
    return min(data["stations"], key=lambda station: station["lon"])


@pytest.mark.parametrize("home_m", [200, 45])
@pytest.mark.parametrize("weight", [1, 50])
def test_a_homes_hour_is_on_no_part_of_the_page(tmp_path, home_m, weight):
    trips = evening_rank_and_home(home_m).assign(n=weight)
    periods = {"small hours": "3-4", "evening": "18-22"}
    plan = geodbscan.plan(trips, weight="n", stations=2, period=periods)
    page, data = page_and_data(plan, tmp_path)
    station = station_by_the_rank(data)
    assert station["hours"] == [56 * weight * (18 <= hour < 22) for hour in range(24)]
    assert dict(station["facts"])["Part-time"] == "18:00-22:00"
    assert "18:00-22:00" in plan.stations["open_hours"].tolist()
    # The total for that hour must not give it away by subtraction.
    assert all_hours(data)["served"][3] == all_hours(data)["served"][4] == 28 * weight
    shown = re.search(r'id="periods".*?</table>', page, re.S)[0]
    assert ("evening" in shown, "small hours" in shown) == (True, False)
    assert "period small hours" not in page + plan._repr_html_()
    assert plan.summary["periods"]["small hours"]["trips"] == 56 * weight


def test_a_period_with_one_trip_is_withheld(tmp_path):
    trips = evening_rank_and_home()[:225]
    page, _ = page_and_data(geodbscan.plan(trips, period="night=0-5", **FIXED), tmp_path)
    assert 'id="periods"' not in page
    assert "The figures of 1 period are withheld" in page


def test_a_gap_does_not_point_to_the_hour_of_a_habit(tmp_path):
    trips = evening_rank_and_home(crowd_hours=range(24), each=1)
    _, data = page_and_data(geodbscan.plan(trips, stations=2), tmp_path)
    assert station_by_the_rank(data)["hours"] is None


def test_a_home_that_is_lost_in_a_crowd_leaves_every_count_true(tmp_path):
    plan = geodbscan.plan(evening_rank_and_home(home_hour=19, each=6), stations=2)
    _, data = page_and_data(plan, tmp_path)
    assert plan.summary["routines"] == 1
    station = station_by_the_rank(data)
    assert station["hours"][18:22] == [168, 196, 168, 168]
    assert peak_hour(station) == "19:00"


def test_a_rush_hour_of_many_households_is_charted_whole():
    homes = np.random.default_rng(0).uniform(0, 5000, (60, 2)).repeat(20, axis=0)
    time = np.tile(pd.bdate_range("2016-04-04", periods=20) + pd.Timedelta(hours=8), 60)
    plan = geodbscan.plan(frame(homes, time=time), stations=3, exact_positions=True)
    assert plan.summary["routines"] > 55
    assert privacy.by_weekday_and_hour(plan._found)[:, 8].tolist() == [240] * 5 + [0] * 2
    assert privacy.by_date(plan._found).tolist() == [60] * 20


def test_with_no_times_a_busy_kerb_is_listed_and_one_address_is_not(tmp_path):
    trips = frame(np.vstack([blobs((0, 0, 200), spread_m=9), [(2000, 0)] * 100]))
    page, _ = page_and_data(geodbscan.plan(trips, **FIXED), tmp_path)
    (listed,) = re.findall(r'<tr data-lat="(.*?)" data-lon="(.*?)"', page)
    assert metres([np.array(listed, float)], at((0, 0))).item() < 20


def test_many_trips_are_summed_on_a_coarser_grid(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "MOST_DOTS", 500)
    _, data = page_and_data(geodbscan.plan(frame(town(0, 20_000)), **FIXED), tmp_path)
    assert 100 < len(data["dotCanvas"]["row"]) <= 500
    assert sum(data["dotCanvas"]["trips"]) == 20_000


def test_the_first_view_holds_a_compact_city_and_not_its_thin_outskirts():
    random = np.random.default_rng(0)
    xy = np.vstack([random.uniform(0, 3000, (9500, 2)), random.uniform(0, 30_000, (500, 2))])
    points = Points(*at(xy).T)
    view = framing.first_view(points, np.ones(len(xy), int), 100)
    assert view.size_m == pytest.approx((3200, 3200), rel=0.03)


def test_neighbouring_stations_differ_in_colour():
    stations = at(town(1, 300))
    colours = style.distinct_colours(Points(*stations.T))
    nearest_two = np.argsort(metres(stations, stations), axis=1)[:, 1:3]
    assert (colours[nearest_two] != colours[:, None]).all()
