"""The table that a report's page saves gives the plan that the page showed."""

import shutil

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError
from geodbscan.plans.identity import is_local_folder, plan_id
from geodbscan.stations.naming import are_made
from tests.builders import FIXED, SAMPLE, contents, frame, run, town

STREETS, DISTRICTS, STANDS = (
    SAMPLE.with_name(f"synthetic-{name}")
    for name in ("streets.geojson", "districts.geojson", "stands.csv")
)
CORNER, SQUARE, LANE = (38.4952, -40.0141), (38.505, -39.99), (38.4935, -40.0003)
#: Stations 1 to 4 are new, and 5 to 7 are stands.
CHANGES = {"drop": [3, 6], "move": {2: CORNER, 5: LANE}, "add": [SQUARE]}


def page_table(folder, drop=(), move=None, add=(), opened_from=None):
    """What the page of the plan in a folder saves after these changes."""
    plan = geodbscan.open_plan(folder)
    summary, stations = plan._found.summary, plan._found.tables.stations
    table = stations.reindex(columns=["station", "lat", "lon", "name", "ref", "existing"])
    table = table.join(stations.filter(["fixed", "phase", "max_bays"]))
    table["name"] = table["name"].mask(are_made(stations), "")
    for name in ("lat", "lon"):
        table[name] = np.where(table["station"] % 2, table[name].round(4), table[name].round(5))
    table["existing"] = np.where(table["existing"], "true", "false")
    table = table.set_index("station").drop(list(drop))
    last = summary["lineage"]["last_station"]
    for number, position in {**(move or {}), **dict(enumerate(add, last + 1))}.items():
        table.loc[number, ["lat", "lon"]] = position
    table["existing"] = table["existing"].fillna("false")
    opened_from = folder.as_posix() if opened_from is None else opened_from
    return table.reset_index().assign(plan_id=plan_id(summary, stations), plan_folder=opened_from)


def save(table, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, index=False, encoding="utf-8-sig", **options)
    return path


def figures(plan):
    """The summary, without how the plan was asked for."""
    settings = plan.summary["settings"] | dict.fromkeys(("base", "drop", "move", "add"))
    return plan.summary | {"settings": settings}


def assert_same(plan, expected):
    pd.testing.assert_frame_equal(plan.stations, expected.stations, check_exact=True)
    pd.testing.assert_frame_equal(plan.closed, expected.closed, check_exact=True)
    assert figures(plan) == figures(expected)


def warning_kinds(plan):
    return [warning["kind"] for warning in plan.summary["warning_details"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("Año")
    stands = pd.read_csv(STANDS).assign(ref=["007", "008", "0100"])
    plan = geodbscan.plan(
        shutil.copy(SAMPLE, home),
        end="2026-03-04",
        streets=STREETS,
        districts=DISTRICTS,
        existing=stands,
        walk_m=250,
        stations=[3, 4],
        **FIXED,
    )
    plan.stations.loc[0, "name"] = "=By the school"
    plan.stations["note"] = list("abcdefg")
    plan.save(home / "reports/a")
    return home / "reports/a"


@pytest.fixture(scope="module")
def expected(folder):
    return geodbscan.plan(base=folder, **CHANGES)


@pytest.fixture
def saved(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(page_table(folder, **CHANGES), tmp_path / "Downloads/changed-stations.csv")


def test_the_table_alone_gives_the_plan_and_its_settings_repeat_it(folder, saved, expected):
    done = run("plan", "--base", saved, "--out", "new")
    assert done.exit_code == 0, done.stderr
    expected.save("by-options")
    assert_same(geodbscan.open_plan("new"), geodbscan.open_plan("by-options"))
    for name, data in contents("new").items():
        if name.name != "settings.toml":
            assert not any(word in data for word in (b"plan_folder,", folder.as_posix().encode()))
    assert_same(geodbscan.plan(config="new"), expected)
    in_memory = geodbscan.plan(base=pd.read_csv(saved, dtype=str))
    in_memory.save("from-memory")
    for plan in (in_memory, geodbscan.plan(config="from-memory")):
        pd.testing.assert_frame_equal(plan.stations, expected.stations, check_exact=True)
    assert_same(geodbscan.plan(base="new"), geodbscan.plan(base="by-options"))
    save(page_table(folder, drop=[1]), saved)
    with pytest.raises(InputError, match="replaced or changed"):
        geodbscan.plan(config="new")
    assert len(geodbscan.plan(config="new", base=saved).stations) == 6


@pytest.mark.parametrize("changes", [{}, {"drop": [4], "add": [SQUARE, CORNER]}])
def test_the_order_of_building_and_the_phases_are_those_of_the_options(folder, tmp_path, changes):
    table = save(page_table(folder, **changes), tmp_path / "t.csv")
    plan, by_options = geodbscan.plan(base=table), geodbscan.plan(base=folder, **changes)
    pd.testing.assert_frame_equal(plan.stations, by_options.stations, check_exact=True)
    assert figures(plan) == figures(by_options)


def test_the_plans_own_trips_are_read_as_it_read_them(folder, saved, expected, tmp_path):
    for trips in (folder.parents[1] / SAMPLE.name, shutil.copy(SAMPLE, tmp_path / "copy.csv.gz")):
        plan = geodbscan.plan(trips, base=saved)
        pd.testing.assert_frame_equal(plan.stations, expected.stations)
        assert plan.summary["expected_share"] == expected.summary["expected_share"]
    plan.save("new")
    assert_same(geodbscan.plan(config="new"), plan)
    study = geodbscan.Study(SAMPLE, end="2026-03-04")
    scored = study.score(saved)
    assert scored.summary["served"] == expected.summary["served"]
    assert "not_the_pages_trips" not in warning_kinds(scored) + warning_kinds(plan)


def test_other_trips_are_not_filtered_and_a_warning_says_so(saved, tmp_path):
    other = tmp_path / SAMPLE.name
    pd.read_csv(SAMPLE)[::2].to_csv(other, index=False)
    unfiltered = geodbscan.Study(SAMPLE).score(saved)
    unfiltered.save("new")
    for plan in (geodbscan.plan(other, base=saved), unfiltered, geodbscan.plan(config="new")):
        assert "end" not in plan.summary["reading"]
        assert plan.summary["distance"] == "street"
        assert "not_the_pages_trips" in warning_kinds(plan)


def test_the_table_can_be_edited_in_a_spreadsheet(folder, saved):
    table = page_table(folder, drop=[3]).set_index("station", drop=False).astype({"station": "str"})
    table["existing"] = table["existing"].map({"true": "WAHR", "false": "FALSCH"})
    table["ref"] = table["ref"].str.lstrip("0")
    table["lat"], table["lon"] = table["lat"].round(4), table["lon"].round(4)
    table.loc[2, ["lat", "lon"]] = CORNER
    table.loc[4, ["name", "note", "owner"]] = "Café", "mine", "Ana"
    table.loc[99, ["lat", "lon"]] = SQUARE
    table = table.drop(columns="phase")[::-1]
    table.to_csv(saved, index=False, sep=";", decimal=",", encoding="cp1252")
    stations = geodbscan.plan(base=saved).stations.set_index("station")
    wanted = geodbscan.plan(base=folder, drop=[3], move={2: CORNER}, add=[SQUARE]).stations
    wanted = wanted.set_index("station")
    wanted.loc[4, ["name", "note"]] = "Café", "mine"
    pd.testing.assert_frame_equal(stations.drop(columns="owner"), wanted, check_exact=True)
    assert stations["owner"].dropna().to_dict() == {4: "Ana"}


def test_options_change_the_tables_plan_further(folder, saved):
    plan = geodbscan.plan(base=saved, drop=[8], add=[SQUARE], walk_m=200)
    assert plan.stations["station"].tolist() == [1, 2, 4, 5, 7, 9]
    assert plan.summary["walk_m"] == 200
    before = contents(folder)
    done = run("plan", "--base", saved, "--out", folder)
    assert (done.exit_code, "Change --out" in done.stderr, contents(folder)) == (2, True, before)


@pytest.fixture
def small(tmp_path, monkeypatch):
    """A plan in job/reports/a, with another beside it, seen from an empty folder."""
    plan = geodbscan.plan(frame(town(4)), stations=3, walk_m=120, **FIXED)
    plan.save(tmp_path / "job/reports/a")
    plan.edit(drop=[2]).save(tmp_path / "job/reports/0")
    (tmp_path / "job/summary.json").write_text("[not a plan")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    return tmp_path / "job/reports/a"


@pytest.mark.parametrize("opened_from", ["", "C:/Users/a/x", "/no/such", "job/reports/0", "/\0"])
def test_the_plan_is_sought_by_its_id(small, tmp_path, monkeypatch, opened_from):
    opened_from = opened_from.replace("job", (tmp_path / "job").as_posix())
    table = page_table(small, drop=[1], opened_from=opened_from)
    far = save(table, tmp_path / "Downloads/t.csv")
    with pytest.raises(InputError, match="Put the file in that plan's folder"):
        geodbscan.plan(frame(town(4)), base=far)
    for place in (small, tmp_path / "job"):
        assert geodbscan.plan(base=save(table, place / "t.csv")).summary["walk_m"] == 120
    monkeypatch.chdir(tmp_path / "job")
    geodbscan.plan(base=far).save(tmp_path / "new")
    monkeypatch.chdir(tmp_path / "empty")
    assert geodbscan.plan(config=tmp_path / "new").stations["station"].tolist() == [2, 3]


def test_a_plan_that_was_edited_since_is_still_found_and_one_that_was_replaced_is_not(small):
    table = save(page_table(small), small / "t.csv")
    first = geodbscan.open_plan(small).stations
    edited = pd.read_csv(small / "stations.csv").assign(note="mine", lat=lambda t: t["lat"] + 1e-3)
    edited[1:].to_csv(small / "stations.csv", index=False)
    stations = geodbscan.plan(base=table).stations
    assert stations["lat"].tolist() == first["lat"].tolist()
    assert stations["note"][1:].tolist() == ["mine"] * 2
    shutil.copy(table, small / "stations.csv")
    assert not {"plan_id", "plan_folder"} & set(geodbscan.plan(base=small).stations)
    (small / "stations.csv").unlink()
    geodbscan.plan(frame(town(4)), stations=3, **FIXED).save(small)
    with pytest.raises(InputError, match="has been replaced"):
        geodbscan.plan(base=table)


def test_a_table_must_name_one_plan_or_be_a_plain_table(small):
    table, trips = page_table(small), frame(town(4))
    mixed = pd.concat([table[:1], page_table(small.with_name("0"))[1:]])
    with pytest.raises(InputError, match="rows from several plans"):
        geodbscan.plan(base=mixed)
    for nameless in (table[:0], table.drop(columns="plan_id")):
        with pytest.raises(InputError, match="no row with a plan_id"):
            geodbscan.plan(trips, base=save(nameless, small / "t.csv"))
    older = table.drop(columns=["plan_id", "plan_folder"])
    assert geodbscan.plan(trips, base=older, **FIXED).summary["walk_m"] == 300
    own = geodbscan.plan(trips, base=older.assign(plan_id="2026-A"), **FIXED)
    assert own.stations["plan_id"].tolist() == ["2026-A"] * 3


def test_only_a_full_path_on_this_machine_is_looked_at():
    remote = ["//host/a", r"\\host\a", r"/\host\a", r"\\?\UNC\host\a", r"\??\UNC\host", "a/b", ""]
    remote += ["file://host/a", "/net/host/a", "/home/../Network/Servers/host", "~/a", "C:a"]
    for on_windows, local in ((True, "C:/Users/a/x"), (False, "/home/a/net/x")):
        texts = [*remote, "C:/Users/a/x", "/home/a/net/x"]
        assert [text for text in texts if is_local_folder(text, on_windows=on_windows)] == [local]
