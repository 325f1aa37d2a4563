"""Who is answered, and what a request can reach."""

import os
import re
from uuid import uuid4

import pytest
import requests

import geodbscan
from geodbscan.app.work import uploads
from tests.builders import contents

PATHS = ["/", "/app.js", "/api/view", "/download/all", "/nowhere"]


def ask(client, path="/api/view", method="GET", **options):
    with requests.Session() as session:
        session.trust_env = False
        return session.request(method, client.origin + path, **options)


def test_nothing_is_answered_without_the_token(client):
    for given in ({}, {"params": {"token": "tokem"}}, {"headers": {"Authorization": "token "}}):
        assert {ask(client, path, **given).status_code for path in PATHS} == {403}
    assert ask(client, "/api/change", "POST", json={"do": "TrySample"}).status_code == 403
    assert not (client.workspace / "inputs").exists()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
    ids=str,
)
def test_another_host_or_origin_is_refused_even_with_the_token(client, headers):
    assert ask(client, params={"token": "token"}).status_code == 200
    refused = ask(client, params={"token": "token"}, headers=headers)
    assert (refused.status_code, "set-cookie" in refused.headers) == (403, False)


def test_the_browsers_token_works_once_and_leaves_a_cookie(client):
    first = ask(client, "/", params={"token": "once"})
    assert "httponly" in first.headers["set-cookie"].lower()
    assert ask(client, cookies=first.cookies).status_code == 200
    assert ask(client, "/", params={"token": "once"}).status_code == 403


@pytest.mark.parametrize(
    "name", ["../../../out.csv", "..\\..\\out.csv", "/tmp/out.csv", "..", "", "a\0.csv", "é" * 300]
)
def test_an_uploads_name_cannot_lead_out_of_the_inputs(client, tmp_path, name):
    batch = uuid4().hex
    assert client.upload(batch, name, b"lat,lon").ok
    client.change("Bring", batch=batch)
    (path,) = (path for path, held in contents(tmp_path).items() if held == b"lat,lon")
    assert path.parts[:-1] == ("workspace", "inputs")


def test_an_upload_over_the_limit_is_refused_and_leaves_nothing(client, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_UPLOAD_BYTES", 1000)
    for body in (b"x" * 1001, iter([b"x" * 600] * 2)):  # The second does not state its size.
        assert "over the limit" in client.upload(uuid4().hex, "a.csv", body).json()["refused"]
    assert not list(client.workspace.rglob("a.csv"))


def test_no_change_or_download_can_name_a_file_outside(client, trips, stands, tmp_path):
    client.bring(trips)
    geodbscan.plan(trips, stations=1).save(tmp_path / "outside")
    (client.workspace / "link").symlink_to(tmp_path / "outside")
    before = contents(tmp_path / "outside")
    for option in ("existing", "area", "config", "base", "out", "overpass_url", "scheduler"):
        assert client.attempt("SetOptions", values={option: str(stands)})
    for name in ("../outside", str(tmp_path / "outside"), "link", "..", "."):
        for do in ("OpenScenario", "DeleteScenario", "KeepScenario"):
            assert client.attempt(do, name=name)
        assert client.get("/download/file", scenario=name, file="report.html").status_code == 400
    assert "link" not in client.view("compare").text
    assert contents(tmp_path / "outside") == before


@pytest.mark.parametrize("way", ["absolute", "relative", "link"])
def test_a_scenarios_settings_cannot_lead_outside(client, trips, stands, way):
    client.bring(trips)
    folder = client.keep("a")
    (client.workspace / "inputs" / "link.csv").symlink_to(stands)
    ways = {"absolute": stands, "relative": os.path.relpath(stands, folder)}
    with (folder / "settings.toml").open("a") as settings:
        settings.write(f'landmarks = "{ways.get(way, "../inputs/link.csv")}"\n')
    client.change("OpenScenario", name="a")
    view = client.view("plan")
    assert re.match(r"(stands|link).csv is not in the workspace", view.problem)
    assert "Quay" not in str(view.messages)
