import base64
import json
import re
import zlib

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan._core.sphere import Points
from geodbscan.evaluation import overview
from geodbscan.report import style
from tests.builders import FIXED, at, blobs, frame, metres, town


def page_and_data(plan, folder):
    plan.save(folder)
    page = (folder / "report.html").read_text()
    payload = re.search(r'drawPlan\(map_plan, "(.*?)"', page)[1]
    return page, json.loads(zlib.decompress(base64.b64decode(payload)))


def test_the_page_holds_no_other_column_exact_position_or_routine(tmp_path):
    crowd, regular, few = blobs((0, 0, 600)), [(2000, 0)] * 60, blobs((4000, 0, 15))
    time = pd.date_range("2016-03-01 06:17:43", periods=675, freq="61min")
    trips = frame(np.vstack([crowd, regular, few]), time=time, driver="Driver-8841")
    plan = geodbscan.plan(trips, keep="driver", **FIXED)
    page, data = page_and_data(plan, tmp_path)
    text = re.sub(r"base64,[^\"]*", "", page) + json.dumps(data["stations"])
    assert "Driver-8841" not in text
    assert "06:17" not in text
    assert not re.search(r"40\.7\d{4}|73\.9\d{4}", text)
    assert data["dots"]["latStep"] * 111_195 >= 9.9
    assert [bool(station["hours"]) for station in data["stations"]] == [True, False, False]
    assert [dict(station["facts"])["Peak hour"] for station in data["stations"]][1:] == ["", ""]
    assert plan.stations["peak_hour"].notna().all()
    # The table that the page saves has only the crowd's station to a metre.
    assert data["trial"]["table"]["lon"] == [
        round(lon, decimals) for lon, decimals in zip(plan.stations["lon"], [5, 4, 4], strict=True)
    ]
    assert data["hours"] == {"served": data["stations"][0]["hours"], "unserved": [0] * 24}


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


def test_many_trips_are_summed_on_a_coarser_grid(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "MOST_DOTS", 500)
    _, data = page_and_data(geodbscan.plan(frame(town(0, 20_000)), **FIXED), tmp_path)
    assert 100 < len(data["dots"]["row"]) <= 500
    assert sum(data["dots"]["trips"]) == 20_000


def test_neighbouring_stations_differ_in_colour():
    stations = at(town(1, 300))
    colours = style.station_colours(Points(*stations.T))
    nearest_two = np.argsort(metres(stations, stations), axis=1)[:, 1:3]
    assert (colours[nearest_two] != colours[:, None]).all()
