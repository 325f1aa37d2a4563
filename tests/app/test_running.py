"""The app as a process: starting, being killed, a full disk, and what it may ask of servers."""

import json
import resource
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from tests.app.client import Client
from tests.browser.app_visit import RunningApp
from tests.builders import CASES, SAMPLE, contents


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.asked.append(self.path)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write((CASES / "field" / "grid.osm").read_bytes())

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def stand_in():
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def app(tmp_path_factory, stand_in):
    environment = {"OVERPASS_URL": f"{stand_in.url}/streets", "http_proxy": "", "no_proxy": ""}
    with RunningApp(tmp_path_factory.mktemp("app") / "new", environment=environment) as running:
        yield running


def test_it_listens_on_this_computer_alone_in_a_private_folder(app):
    sockets = psutil.Process(app.process.pid).net_connections()
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    assert (len(app.token) > 40, app.workspace.stat().st_mode & 0o077) == (True, 0)


def test_a_second_app_is_refused_the_workspace_and_the_port(app, tmp_path):
    port = app.origin.rpartition(":")[2]
    for folder, cause in ((app.workspace, "already running"), (tmp_path, f"port {port}")):
        options = ["--no-browser", "--workspace", folder, "--port", port]
        command = [sys.executable, "-m", "geodbscan", "app", *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (done.returncode, cause in done.stderr) == (2, True)


def test_streets_are_fetched_when_asked_and_only_once(app, stand_in):
    client = Client.of(app)
    stand_in.asked.clear()
    client.bring(CASES / "field" / "clean.csv")
    assert "by straight line" in client.view("plan").text
    assert not stand_in.asked
    client.change("FetchStreets")
    client.set(walk_m="200")
    assert "Final, by street" in client.view("plan").text
    assert (client.keep("on streets") / "sites.html").exists()
    assert stand_in.asked == ["/streets"]


def test_an_uploaded_gis_file_cannot_read_other_files_or_ask_a_server(app, stand_in, trips, stands):
    client, folder = Client.of(app), trips.parent
    stand_in.asked.clear()
    (folder / "pointer.gpkg").write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="stands"><SrcDataSource>{stands}</SrcDataSource>'
        '<GeometryType>wkbPoint</GeometryType><LayerSRS>EPSG:4326</LayerSRS><GeometryField x="lon" '
        'y="lat" encoding="PointFromColumns"/></OGRVRTLayer></OGRVRTDataSource>'
    )
    client.bring(folder / "pointer.gpkg")
    view = client.view("data")
    assert view.problem.startswith("Cannot read pointer.gpkg")
    assert "Quay" not in view.html
    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [-74, 40.7]}}
    crs = {"type": "link", "properties": {"href": f"{stand_in.url}/crs", "type": "proj4"}}
    linked = {"type": "FeatureCollection", "crs": crs, "features": [point]}
    (folder / "linked.geojson").write_text(json.dumps(linked))
    client.bring(folder / "linked.geojson")
    client.view("data")
    assert not stand_in.asked


def test_a_full_disk_loses_nothing(app, trips):
    client = Client.of(app)
    client.bring(trips)
    client.set(stations="3")
    stations, before = client.view("plan").stations(), contents(app.workspace)
    usual = resource.prlimit(app.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(app.process.pid, resource.RLIMIT_FSIZE, (100, usual[1]))
    try:
        assert "The disk is full" in client.attempt("SetOptions", values={"stations": "4"})
        assert "Make room" in client.attempt("KeepScenario", name="no room")
        assert "disk is full" in client.upload("0" * 32, "a.csv", trips.read_bytes()).text
    finally:
        resource.prlimit(app.process.pid, resource.RLIMIT_FSIZE, usual)
    assert contents(app.workspace) == before
    assert client.view("plan").stations() == stations
    client.keep("room again")


def test_a_newer_request_or_stop_cancels_long_work(app):
    client = Client.of(app)
    client.bring(SAMPLE)
    stop = f"{app.origin}/api/stop"
    for cancel in (lambda: client.set(stations="2"), lambda: client.session.post(stop)):
        client.set(stations="300", effort="high")
        answer = client.session.get(f"{app.origin}/api/view?step=plan", stream=True)
        messages = map(json.loads, answer.iter_lines(None))
        next(message for message in messages if "map" in message)
        assert next(message for message in messages if "share" in message)["step"]
        cancel()
        assert list(messages)[-1] == {"end": "cancelled"}


def test_work_and_its_undo_outlive_a_kill(tmp_path, trips):
    with RunningApp(tmp_path / "workspace", trips) as first:
        client = Client.of(first)
        client.set(stations="4")
        client.edit("RemoveStation", station=2)
        stations = client.view("plan").stations()
    # The file was read where it is, so a start that does not name it may not read it.
    with RunningApp(tmp_path / "workspace") as second:
        client = Client.of(second)
        assert client.view("plan").problem.startswith("pickups.csv is not in the workspace")
        client.bring(trips)
        assert client.view("plan").stations() == stations
    with RunningApp(tmp_path / "workspace", trips) as third:
        client = Client.of(third)
        assert client.view("plan").stations() == stations
        for _ in range(2):
            client.change("Undo")
        assert list(client.view("plan").stations()) == [1, 2, 3, 4]
        third.process.send_signal(signal.SIGINT)
        third.process.communicate(timeout=60)
        assert third.process.returncode == 130
