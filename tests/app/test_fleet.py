"""The app's step for the fleet."""

import html
import re

import geodbscan
from tests.fleet.rides import commutes


def links(view):
    return {
        re.search("file=([^&]+)", link)[1]: link
        for link in map(html.unescape, re.findall(r'href="(/download/fleet[^"]+)"', view.html))
    }


def test_the_fleet_is_the_commands_and_leaves_the_scenario_kept(client, tmp_path):
    commutes().to_csv(tmp_path / "rides.csv", index=False)
    client.bring(tmp_path / "rides.csv")
    client.change("ChooseMethod", method="number", value="2")
    client.change("KeepScenario", name="Two")
    assert "the smallest fleet that reaches 90%" in client.view("fleet").text

    client.set(cars="25", speed_kmh="15")
    view = client.view("fleet")
    geodbscan.open_plan(client.workspace / "Two").fleet(cars=25, speed_kmh=15).save(
        tmp_path / "out"
    )
    for name in ("cars.csv", "fleet-stations.csv"):
        assert client.get(links(view)[name]).content == (tmp_path / "out" / name).read_bytes()
    assert b"25 cars at 2 stations" in client.get(links(view)["fleet.html"]).content
    assert view.layer("Squares")["features"]
    assert "This plan is kept as Two" in client.view("plan").text

    assert (
        client.get(links(view)["cars.csv"].replace("cars.csv", "replay.parquet")).status_code == 400
    )
    client.set(cars="none at all")
    assert "another window" in client.get(links(view)["cars.csv"]).json()["refused"]
    assert client.view("fleet").problem.startswith("“Cars” needs a whole number")
    assert client.view("plan").problem is None


def test_pickups_alone_give_a_sheet(client, trips):
    client.bring(trips)
    client.change("ChooseMethod", method="number", value="3")
    view = client.view("fleet", still="true")
    assert "Nothing was replayed" in view.text
    assert "--" not in view.text
    assert client.get(links(view)["cars.csv"]).content.count(b"\n") == 1 + 3 * 168
