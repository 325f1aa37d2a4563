import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

import geodbscan
from geodbscan import InputError, read_trips
from tests.builders import FIXED, blobs, contents, frame, layer, metres, run, town
from tests.report.test_privacy import page_and_data

SQUARES = [shapely.box(1000 * i, 0, 1000 * i + 1000, 1000) for i in range(3)]
ZONES = layer(
    SQUARES, OBJECTID=[3, 1, 2], code=["001", "002", "003"], name=["Côte", "Dock", "Hill"]
)
CODES = np.repeat([1, 2, 3, 9], [600, 300, 100, 5])
TRIPS = pd.DataFrame(
    {
        "PULocationID": CODES,
        "DOLocationID": 2,
        "pickup_time": pd.date_range("2024-01-01", periods=1005, freq="h")[
            np.random.default_rng(0).permutation(1005)
        ],
    }
)


def scored(trips=TRIPS, **options):
    """With one stand, whose circle lies inside the first zone."""
    return geodbscan.plan(trips, zones=ZONES, existing=frame([(500, 500)]), stations=0, **options)


def test_an_even_spread_is_served_by_area():
    plan = scored()
    assert plan.summary["served_share"] == pytest.approx(0.6 * np.pi * 0.3**2, abs=0.005)
    assert plan.summary["rejected"]["no_zone"] == 5
    assert plan.station_hours["trips"].sum() == plan.summary["served"]
    assert plan.trips["served_share"].sum() == pytest.approx(plan.summary["served"])
    assert plan.trips["zone"].tolist() == CODES.tolist()
    assert plan.trips[["lat", "lon", "station", "served"]].isna().all(axis=None)


@pytest.mark.parametrize(
    "values",
    [["001", "002", "003"], [1.0, 2.0, 3.0], ["1", " 2", "03"], ["COTE", "dock", "Hill"]],
    ids=str,
)
def test_zones_as_people_write_them_and_as_counts(tmp_path, values):
    counts = pd.DataFrame({"zone": values, "trips": [600, 300, 100]})
    (tmp_path / "a.csv").write_text("Counts\n\n" + counts.to_csv(index=False, sep=";"))
    zones = scored(tmp_path / "a.csv", weight="trips").zones
    assert zones.set_index("name")["trips"].to_dict() == {"Côte": 600, "Dock": 300, "Hill": 100}
    assert zones["served"].sum() == scored().summary["served"]


def test_two_ways_to_match_are_asked_about():
    zones = ZONES.assign(old=[2, 3, 1])
    with pytest.raises(InputError, match=r"more than one way.*old"):
        read_trips(TRIPS, zones=zones)
    assert read_trips(TRIPS, zones=zones, zone_id="old")["rejected"].notna().sum() == 5
    with pytest.raises(InputError, match="No column"):
        read_trips(TRIPS.assign(PULocationID=77), zones=ZONES)


def test_what_zones_cannot_do_is_refused_with_the_remedy(tmp_path):
    TRIPS.to_csv(tmp_path / "a.csv", index=False)
    assert "--zones" in run("plan", tmp_path / "a.csv", "--out", tmp_path / "out").stderr
    with pytest.raises(InputError, match="how many stations"):
        geodbscan.plan(TRIPS, zones=ZONES)
    with pytest.raises(InputError, match="lies in any zone"):
        scored(like=frame(blobs((9000, 0, 50))))
    frame(blobs((0, 0, 50))).to_csv(tmp_path / "b.csv")
    with pytest.raises(InputError, match="Only one of"):
        scored(tmp_path)


@pytest.mark.parametrize(("exact", "share"), [(980, 0.986), (20, 0.641), (1, 0.317)])
def test_a_zone_with_few_exact_trips_leans_on_the_even_spread(exact, share):
    like = frame(blobs((500, 500, exact), spread_m=60))
    assert scored(like=like).summary["served"] / 600 == pytest.approx(share, abs=0.02)


def test_like_gives_hotspots_and_streets_hold_the_trips():
    like = frame(blobs((200, 800, 900), (1700, 300, 900), spread_m=25))
    plan = geodbscan.plan(TRIPS, zones=ZONES, like=like)
    assert metres(plan.stations, frame([(200, 800), (1700, 300)])).diagonal().max() < 20
    assert len(plan.stations) == 2
    streets = layer([shapely.LineString([(0, y), (1000, y)]) for y in (100, 500)])
    assert scored(streets=streets).summary["served"] / 600 == pytest.approx(0.3, abs=0.02)


def test_a_plan_repeats_in_any_order_opens_and_draws_no_dots(tmp_path):
    plan = geodbscan.plan(TRIPS, zones=ZONES, stations=3)
    other = geodbscan.plan(TRIPS.sample(frac=1, random_state=1), zones=ZONES, stations=3, n_jobs=1)
    assert other.summary == plan.summary
    page, data = page_and_data(plan, tmp_path / "a")
    assert "positions within each zone are estimated" in page
    assert not {"Served trips", "Unserved trips", "Outliers"} & set(data)
    assert len(data["Zones"]["features"]) == 3
    opened = geodbscan.open_plan(tmp_path / "a")
    opened.save(tmp_path / "b")
    for name in ("stations.csv", "zones.geojson", "station_hours.csv", "spread.parquet"):
        assert contents(tmp_path / "a")[Path(name)] == contents(tmp_path / "b")[Path(name)]
    served = plan.summary["served"] - plan.stations["trips_lost_if_closed"][0]
    for edited in (opened.edit(drop=1), geodbscan.plan(base=plan, drop=1)):
        assert edited.summary["served"] == served


TRUE = frame(
    np.vstack([town(seed, 1500, 9000) for seed in range(6)]) + blobs((0, 0, 9000), spread_m=300)
)
CENTRES = frame(np.random.default_rng(0).uniform(0, 9000, (120, 2)))


@pytest.mark.parametrize("options", [{}, {"stations": 20}, FIXED], ids=str)
@pytest.mark.parametrize("kind", ["rounded", "centres"])
def test_coarse_positions_claim_what_the_true_ones_get(kind, options):
    coarse = (
        TRUE.round(2) if kind == "rounded" else CENTRES.iloc[metres(TRUE, CENTRES).argmin(axis=1)]
    )
    plan = geodbscan.plan(coarse, **options)
    true_share = (metres(TRUE, plan.stations).min(axis=1) <= 300).mean()
    assert plan.summary["estimated"]["positions"] == kind
    assert plan.summary["expected_share"] == pytest.approx(true_share, abs=0.08)
    assert plan.trips["lat"].tolist() == coarse["lat"].tolist()


def test_positions_that_are_fine_or_real_stay_as_they_are():
    repeated = pd.concat([CENTRES] * 9)
    for trips, options in (
        (TRUE.round(3), {}),
        (CENTRES.assign(n=9), {"weight": "n"}),
        (repeated, {"exact_positions": True}),
        (repeated.loc[[0, 1, 2]], {}),
    ):
        assert geodbscan.plan(trips, **FIXED, **options).summary["estimated"] is None


def test_positions_that_are_far_too_coarse_are_refused():
    with pytest.raises(InputError, match="zones"):
        geodbscan.plan(frame(town(0, 900, 40_000)).round(1))


def test_centres_with_zones_are_spread_over_their_polygons():
    centres = frame([(500, 500)] * 600 + [(1500, 500)] * 300 + [(2500, 500)] * 100)
    assert scored(centres).summary["served"] == scored().summary["served"]


@pytest.mark.parametrize("command", ["tune", "compare"])
def test_studies_score_coarse_positions_as_areas(tmp_path, command):
    TRUE.round(2).to_csv(tmp_path / "a.csv")
    assert "too coarse" in run(command, tmp_path / "a.csv", "--out", tmp_path / "o").stderr
    table = pd.read_csv(next((tmp_path / "o").glob("*.csv")))
    assert table["served_share"].max() < 0.7
    assert json.loads((tmp_path / "o" / f"{command}.json").read_text())["estimated"]
