"""Scenarios as plan folders, to and from the command line."""

import io
import shutil
import zipfile

import pandas as pd
import pytest
import shapely

import geodbscan
from tests.builders import CASES, contents, layer, run


def saved_stations(folder):
    table = pd.read_csv(folder / "stations.csv").round(4).set_index("station")
    return dict(
        zip(table.index, table[["lat", "lon", "trips_served"]].itertuples(False), strict=True)
    )


def test_a_commands_plan_opens_though_its_files_are_out_of_reach(client, trips, stands, tmp_path):
    boxes = [shapely.box(x, 0, x + 750, 1500) for x in (0, 750)]
    layer(boxes, ward=["West", "East"]).to_file(tmp_path / "wards.gpkg")
    options = ["--existing", stands, "--districts", tmp_path / "wards.gpkg", "--hours", "6-22"]
    folder = client.workspace / "typed"
    assert run("plan", trips, *options, "--stations", 3, "--out", folder).exit_code == 0
    client.change("OpenScenario", name="typed")
    expected, districts = saved_stations(folder), (folder / "districts.csv").read_text()
    client.change("DeleteScenario", name="typed")
    assert client.view("plan").stations() == expected
    again = client.keep("again")
    assert (again / "districts.csv").read_text() == districts
    assert geodbscan.open_plan(again).summary["rejected"]["filtered"] == 500
    client.set(stations="1")
    assert len(client.view("plan").stations()) == 3  # The two stands stay.


def test_streets_that_are_out_of_reach_are_asked_for(client, trips, tmp_path):
    lines = [[(0, at), (1500, at)] for at in range(0, 1501, 150)]
    lines += [[end[::-1] for end in line] for line in lines]
    layer(list(map(shapely.LineString, lines))).to_file(tmp_path / "grid.gpkg")
    folder = client.workspace / "typed"
    geodbscan.plan(trips, streets=tmp_path / "grid.gpkg", stations=2).save(folder)
    client.change("OpenScenario", name="typed")
    assert client.view("plan").problem.startswith("grid.gpkg is not in the workspace")
    client.bring(tmp_path / "grid.gpkg")
    assert client.view("plan").stations() == saved_stations(folder)


def test_an_edit_to_a_scenarios_table_is_taken_up(client, trips):
    client.bring(trips)
    client.set(stations="3")
    table = client.keep("a") / "stations.csv"
    pd.read_csv(table)[1:].assign(note="agreed").to_csv(table, index=False)
    client.change("OpenScenario", name="a")
    kept = pd.read_csv(client.keep("b") / "stations.csv")
    assert kept[["station", "note"]].to_numpy().tolist() == [[2, "agreed"], [3, "agreed"]]


@pytest.mark.parametrize("saved", ["format-1", "format-2/plan"])
def test_plans_of_earlier_releases_are_scenarios(client, saved):
    shutil.copytree(CASES / saved.partition("/")[0], client.workspace / "copy")
    if "/" in saved:
        for folder in list((client.workspace / "copy").iterdir()):
            folder.rename(client.workspace / folder.name)
    name = "plan" if "/" in saved else "copy"
    assert client.view("send", scenario=name).stations() == saved_stations(client.workspace / name)
    client.change("OpenScenario", name=name)
    assert client.view("plan").stations() == saved_stations(client.workspace / name)


def test_two_scenarios_are_compared_as_diff_compares_them(client, trips):
    client.bring(trips)
    for count in "25":
        client.set(stations=count)
        client.keep(count)
    found = geodbscan.diff(client.workspace / "5", client.workspace / "2").summary
    text = client.view("compare", a="5", b="2").text
    assert f"{found['trips_gained']:,} trips gain a station {found['trips_lost']:,} lose" in text
    assert b"Two taxi station plans" in client.get("/download/diff", a="5", b="2").content


def test_what_is_sent_has_no_trips_and_no_paths(client, trips):
    client.bring(trips)
    folder = client.keep("a")
    archive = zipfile.ZipFile(io.BytesIO(client.get("/download/all", scenario="a").content))
    for name in ("report.html", "plan.xlsx", "plan.gpkg"):
        assert archive.read(name) == (folder / name).read_bytes()
    assert not {"trips.parquet", "settings.toml"} & set(archive.namelist())
    assert not any(str(folder.parent).encode() in archive.read(n) for n in archive.namelist())
    assert client.get("/download/file", scenario="a", file="trips.parquet").status_code == 400


def test_keeping_never_replaces_and_deleting_spares_the_users_files(client, trips):
    client.bring(trips)
    folder = client.keep("a")
    (folder / "minutes.txt").write_text("agreed")
    before = contents(folder)
    client.set(stations="1")
    assert "is taken" in client.attempt("KeepScenario", name="a")
    assert contents(folder) == before
    client.change("DeleteScenario", name="a")
    assert [path.name for path in folder.iterdir()] == ["minutes.txt"]


def test_a_damaged_scenario_is_listed_with_its_fault(client):
    (client.workspace / "broken").mkdir()
    (client.workspace / "broken" / "summary.json").write_text("{")
    assert "The plan in broken is damaged" in client.view("compare").text


def test_a_dropped_file_never_replaces_an_earlier_one_of_its_name(client, trips):
    client.bring(trips)
    first = trips.read_bytes()
    client.bring(trips)
    pd.read_csv(trips)[:700].to_csv(trips, index=False)
    client.bring(trips)
    assert sorted(contents(client.workspace / "inputs").values()) == sorted(
        [first, trips.read_bytes()]
    )
    assert "of 700 rows" in client.view("data").text
    client.change("Undo")
    assert "of 1,500 rows" in client.view("data").text
