import base64
import json
import re
import zlib

import numpy as np
import pandas as pd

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


def test_one_persons_trips_get_no_time_charts(tmp_path):
    trips = frame([(0, 0)] * 90, time=pd.date_range("2016-03-01 08:00", periods=90))
    page, _ = page_and_data(geodbscan.plan(trips, **FIXED), tmp_path)
    assert "Demand by" not in page


def test_many_trips_are_summed_on_a_coarser_grid(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "MOST_DOTS", 500)
    _, data = page_and_data(geodbscan.plan(frame(town(0, 20_000)), **FIXED), tmp_path)
    assert 100 < len(data["dots"]["row"]) <= 500
    assert 0.85 < (2 ** (np.array(data["dots"]["halfOctaves"]) / 2)).sum() / 20_000 < 1.15


def test_neighbouring_stations_differ_in_colour():
    stations = at(town(1, 300))
    colours = style.station_colours(Points(*stations.T))
    nearest_two = np.argsort(metres(stations, stations), axis=1)[:, 1:3]
    assert (colours[nearest_two] != colours[:, None]).all()
