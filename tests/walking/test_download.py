"""--streets osm, against a stand-in for Overpass on this computer."""

import gzip
import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError
from geodbscan._core.sphere import Points
from geodbscan.walking.osm import overpass
from geodbscan.walking.osm.download_area import area_around
from tests.builders import CASES, FIXED, at, blobs, contents, frame, layer, run

FIELD = CASES / "field"
TRIPS, GRID = FIELD / "clean.csv", (FIELD / "grid.osm").read_bytes()
ANSWER = (FIELD / "answer.json").read_bytes()
KEPT = "downloaded-streets.osm.pbf"


def answer(body=GRID, status=200, **headers):
    def send(handler):
        handler.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(body)

    return send


def hang(handler):
    handler.server.closing.wait()


def stall(handler):
    answer(GRID[:500], Content_Length=len(GRID))(handler)
    hang(handler)


def trickle(handler):
    answer(b"", Content_Length=None)(handler)
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b" ")


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.asked.append((self.path, self.headers, parse_qs(body)["data"][0]))
        (self.server.answers.pop(0) if self.server.answers else answer())(self)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """It gives its `answers` in turn, and then the grid. No test can reach the public server."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    server.asked, server.answers, server.waits, server.closing = [], [], [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.handle_error = lambda *_: None  # The client hangs up on some answers.
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(overpass, "PUBLIC_URL", f"{server.url}/default")
    clock = SimpleNamespace(**vars(overpass.time) | {"sleep": server.waits.append})
    monkeypatch.setattr(overpass, "time", clock)
    monkeypatch.delenv("OVERPASS_URL", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def plan(trips=TRIPS, **options):
    return geodbscan.plan(trips, **{"streets": "osm"} | FIXED | options)


def boxes_in(query):
    return {tuple(map(float, box.split(","))) for box in re.findall(r"\(([-\d.,]+)\)", query)}


@pytest.mark.parametrize(
    "given",
    [answer(), answer(ANSWER), answer(gzip.compress(GRID), Content_Encoding="gzip")],
    ids=["XML", "JSON", "gzip"],
)
def test_one_request_gives_the_plan_that_the_file_would(server, given):
    server.answers = [given]
    downloaded = plan()
    pd.testing.assert_frame_equal(downloaded.stations, plan(streets=FIELD / "grid.osm").stations)
    ((_, headers, _),) = server.asked
    assert headers["User-Agent"].startswith("geodbscan/")
    assert "OpenStreetMap" in downloaded.summary["credits"][0]
    assert downloaded.summary["settings"]["streets"] == "osm"


def test_nothing_is_sent_unless_it_is_asked_for(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "osm").write_bytes(GRID)
    plan(streets=None, overpass_url=server.url)
    plan(streets="./osm").save(tmp_path)
    assert geodbscan.plan(config=tmp_path).summary["distance"] == "street"
    assert not server.asked


def test_the_option_wins_over_the_environment_and_neither_is_saved(server, tmp_path, monkeypatch):
    plan()
    monkeypatch.setenv("OVERPASS_URL", f"{server.url}/environment")
    plan()
    options = "--streets", "osm", "--overpass-url", f"{server.url}/my-key"
    assert run("plan", TRIPS, *options, "--jobs", 1, "--out", tmp_path).exit_code == 0
    assert [path for path, *_ in server.asked] == ["/default", "/environment", "/my-key"]
    assert not any(b"my-key" in data for data in contents(tmp_path).values())
    monkeypatch.setenv("OVERPASS_URL", "no address")
    with pytest.raises(InputError, match="OVERPASS_URL needs an address"):
        plan()


def test_the_query_shows_no_trip_and_no_lone_rider(server):
    plan(frame(np.vstack([blobs((0, 0, 60)), [(20_000, 9_000)]])), stations=1)
    plan(frame(blobs((300, 200, 40), seed=1)), stations=1)
    first, second = (query for *_, query in server.asked)
    assert first == second
    assert boxes_in(first) == {(40.7, -74.05, 40.8, -73.95)}


def test_zones_are_covered_whole(server):
    zones = layer([shapely.box(-200, -200, 9000, 1500)], zone=["1"])
    plan(pd.DataFrame({"zone": ["1"] * 30}), zones=zones, zone="zone", stations=1, walk_m=900)
    area = shapely.union_all([shapely.box(*box) for box in boxes_in(server.asked[0][2])])
    assert shapely.contains_xy(area, *at([(-200, -200), (9000, 1500), (4500, 600)]).T).all()


def test_boxes_stop_at_the_date_line():
    boxes = area_around(Points(np.array([-16.82]), np.array([179.995])), 1000)
    assert boxes == [(-16.85, -180, -16.8, -179.95), (-16.85, 179.95, -16.8, 180)]


def test_too_large_an_area_is_refused_before_any_request(server):
    towns = [(x, y, 20) for x in range(0, 50_000, 5000) for y in range(0, 50_000, 5000)]
    with pytest.raises(InputError, match=r"too large.*extract"):
        plan(frame(blobs(*towns)))
    assert not server.asked


def test_a_saved_plan_needs_no_network_wherever_it_is_moved(server, tmp_path):
    first = plan()
    first.edit(drop=[1]).score(TRIPS)
    geodbscan.plan(base=first).save(tmp_path / "from-python")
    first.save(tmp_path / "a")
    moved = (tmp_path / "a").rename(tmp_path / "moved")
    opened = geodbscan.open_plan(moved)
    assert KEPT in opened.summary["files"]
    geodbscan.plan(config=moved).save(moved)
    geodbscan.plan(base=moved, drop=[3]).save(tmp_path / "based")
    assert geodbscan.diff(moved, tmp_path / "based").table["change"].tolist()[2] == "removed"
    kept = (moved / KEPT).read_bytes()
    shutil.rmtree(moved)
    opened.edit(drop=[2]).save(tmp_path / "edited")
    for name in ("based", "edited", "from-python"):
        assert (tmp_path / name / KEPT).read_bytes() == kept
        assert geodbscan.open_plan(tmp_path / name).score(TRIPS).summary["distance"] == "street"
    assert len(server.asked) == 1
    geodbscan.plan(base=tmp_path / "edited", streets="osm")
    assert len(server.asked) == 2


def test_a_lost_download_is_not_fetched_again_unasked(server, tmp_path):
    plan().save(tmp_path)
    (tmp_path / KEPT).unlink()
    with pytest.raises(InputError, match=f"{KEPT}.*gone"):
        geodbscan.open_plan(tmp_path).edit(drop=[1])
    assert len(server.asked) == 1


def test_a_busy_server_is_tried_again_after_a_wait(server):
    server.answers = [answer(b"", 429, Retry_After=7), answer(b"", 504)]
    assert plan().summary["stations"] == 3
    assert server.waits == [7, 30]


TIMED_OUT = "runtime error: Query timed out"
FAULTS = {
    "busy": ([answer(b"", 429)] * 3, "too busy"),
    "busy for long": ([answer(b"", 429, Retry_After="Fri, 1 Jan 2100 00:00:00 GMT")], "too busy"),
    "forbidden": ([answer(b"", 403)], "status 403"),
    "moved": ([answer(b"", 307, Location="/elsewhere")], "status 307"),
    "hangs up": ([lambda handler: None], "no connection"),
    "hangs": ([hang], "time limit"),
    "stalls": ([stall], "time limit"),
    "trickles": ([trickle], "time limit"),
    "cut": ([answer(GRID[:9000], Content_Length=len(GRID))], "cut short"),
    "cut unseen": ([answer(GRID.removesuffix(b"\n")[:-6], Content_Length=None)], "cut short"),
    "cut JSON": ([answer(ANSWER[:-2])], "cut short"),
    "endless": ([answer(GRID + b" " * 100_000)], "over the limit"),
    "remark": (
        [answer(GRID.replace(b"</osm>", f"<remark> {TIMED_OUT} </remark></osm>".encode()))],
        TIMED_OUT,
    ),
    "JSON remark": (
        [answer(json.dumps(json.loads(ANSWER) | {"remark": TIMED_OUT}).encode())],
        TIMED_OUT,
    ),
    "web page": ([answer(b"<html>Sign in</html>")], "not OpenStreetMap data"),
    "empty": ([answer(b'<?xml version="1.0"?><osm version="0.6"></osm>')], "no streets around"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_download_says_why_and_saves_nothing(server, tmp_path, monkeypatch, fault):
    answers, cause = FAULTS[fault]
    server.answers = list(answers)
    monkeypatch.setattr(overpass, "MOST_BYTES", 100_000)
    if cause == "time limit":
        monkeypatch.setattr(overpass, "ANSWER_S" if fault == "trickles" else "SILENCE_S", 0.5)
    done = run("plan", TRIPS, "--streets", "osm", "--jobs", 1, "--out", tmp_path / "out")
    assert (done.exit_code, cause in " ".join(done.stderr.split())) == (2, True), done.stderr
    assert len(server.asked) == len(answers)
    assert not (tmp_path / "out").exists()
