"""Published files, against answers that were worked out apart from this package."""

import pandas as pd
import pytest

import geodbscan
from geodbscan import InputError
from tests.builders import DAY, FIXED, REAL, YELLOW, metres, real_data

pytestmark = real_data
SHENZHEN, BUENOS_AIRES = REAL / "shenzhen.parquet", REAL / "buenos-aires-2017.csv"
STREETS = REAL / "manhattan-streets.gpkg"


@pytest.mark.parametrize(
    ("file", "eps_m", "min_samples", "hotspots", "core", "in_hotspot"),
    [
        (YELLOW, 500, 200, 3, 46_683, 47_107),
        (YELLOW, 65, 70, 82, 10_543, 18_118),
        (DAY, 30, 100, 412, 192_035, 266_760),
        (DAY, 100, 100, 93, 370_494, 382_273),
        (REAL / "uber-2014", 50, 300, 196, 710_794, 875_126),
        (SHENZHEN, 50, 200, 475, 1_232_940, 1_411_092),
        (BUENOS_AIRES, 150, 40, 75, 3_261, 6_512),
    ],
)
def test_counts(file, eps_m, min_samples, hotspots, core, in_hotspot):
    found = geodbscan.plan(file, eps_m=eps_m, min_samples=min_samples, holdout=False).hotspots
    assert (len(found), found["core_trips"].sum(), found["trips"].sum()) == (
        hotspots,
        core,
        in_hotspot,
    )


def test_three_coarse_stations_serve_almost_nobody():
    plan = geodbscan.plan(YELLOW, eps_m=500, min_samples=200)
    places = [(40.7533, -73.9820), (40.7721, -73.8689), (40.6452, -73.7840)]
    assert metres(plan.stations, places).diagonal().max() < 10
    assert "only 2.5%" in repr(plan)


@pytest.mark.parametrize(
    ("file", "access"), [(YELLOW, 0.35), (DAY, 0.3), (SHENZHEN, 0.145), (BUENOS_AIRES, 0.225)]
)
def test_chosen_parameters(file, access):
    chosen = geodbscan.plan(file, holdout=False, count_routines=file == BUENOS_AIRES).summary
    assert chosen["access"] >= access
    assert chosen["stations"] <= 100


@pytest.mark.parametrize(
    ("file", "goal", "figure", "least"),
    [
        (YELLOW, "served", "served_share", 0.657),
        (BUENOS_AIRES, "access", "access", 0.156),
        (BUENOS_AIRES, "served", "served_share", 0.344),
    ],
)
def test_fifty_stations(file, goal, figure, least):
    """The benchmarks check both goals on all four files, which takes minutes."""
    options = {"holdout": False, "count_routines": True, **FIXED}
    sited = geodbscan.plan(file, stations=50, goal=goal, **options).summary
    assert max(least, 0.95 * sited["upper_bound"]) <= sited[figure] <= sited["upper_bound"]


def test_siting_on_streets_beats_the_straight_line_plan_by_street():
    options = {"eps_m": 60, "min_samples": 400}
    straight = geodbscan.plan(DAY, stations=50, **options)
    assert straight.summary["access"] >= 0.257
    scored = geodbscan.plan(DAY, stations=0, existing=straight.stations, streets=STREETS, **options)
    sited = geodbscan.plan(DAY, stations=50, streets=STREETS, **options).summary
    assert sited["access"] > scored.summary["access"]
    assert 0.1 < sited["off_street"] / sited["trips"] < 0.2


def test_real_stands():
    options = {"eps_m": 65, "min_samples": 70, "stations": 0}
    plan = geodbscan.plan(YELLOW, existing=REAL / "manhattan-stands.csv", **options)
    assert (plan.summary["stations"], plan.summary["served"]) == (115, 24_907)
    with pytest.raises(InputError, match="line 42"):
        geodbscan.plan(REAL / "porto-2013.csv", existing=REAL / "porto-stands.csv")


def test_every_layout_of_new_yorks_files_in_one_run():
    *files, zones_only = sorted((REAL / "tlc-layouts").iterdir())
    trips = geodbscan.read_trips(files)
    for file in files:
        header, *rows = (line.split(",") for line in file.read_text().splitlines() if line.strip())
        column = (
            5
            if "2009" in file.name
            else [n.strip().lower() for n in header].index("pickup_longitude")
        )
        own = trips[trips["file"] == file.name]
        assert own[["lon", "lat"]].to_numpy().tolist() == [
            [*map(float, r[column : column + 2])] for r in rows
        ]
        assert own["time"].tolist() == pd.to_datetime([row[1] for row in rows]).tolist()
    with pytest.raises(InputError, match=r"zones but no coordinates.*zones"):
        geodbscan.read_trips(zones_only)


@pytest.mark.parametrize(
    ("name", "rows", "unreadable", "first", "time"),
    [
        ("porto-2013.csv", 999, 1, (41.141412, -8.618643), "2013-07-01 00:00:58"),
        ("chicago-portal-2024.csv", 99, 6, (41.97907082, -87.903039661), "2024-01-19 17:00"),
        ("buenos-aires-2017.csv", 19_148, 0, (-34.594316, -58.387303), "2017-05-01 00:12:48"),
    ],
)
def test_other_cities(name, rows, unreadable, first, time):
    trips = geodbscan.read_trips(REAL / name)
    assert (len(trips), trips["rejected"].notna().sum()) == (rows, unreadable)
    assert (trips["lat"][0], trips["lon"][0], trips["time"][0]) == (*first, pd.Timestamp(time))


def test_coarse_and_repeated_positions_are_warned_of():
    chicago = geodbscan.plan(REAL / "chicago-2013-2016.csv.gz").summary
    assert "15,000 trips sit on" in " ".join(chicago["warnings"])
    assert chicago["time_basis"] == "UTC"
    thin, repeated = geodbscan.plan(BUENOS_AIRES).summary["warnings"]
    assert "under one trip a day" in thin
    assert "repeated coordinate" in repeated
    (capped,) = geodbscan.plan(YELLOW).summary["warnings"]
    assert capped.startswith("The cap of 100 stations ended the list")


@pytest.mark.parametrize("options", [{}, {"stations": 50}])
def test_buenos_aires_has_next_to_no_station_at_one_customers_door(options):
    plan = geodbscan.plan(BUENOS_AIRES, holdout=False, **options)
    apart_m = metres(plan.stations, plan.trips[plan.trips["rejected"].isna()])
    door, around = (apart_m <= 15).sum(axis=1), (apart_m <= 75).sum(axis=1)
    assert len(plan.stations) >= 15
    assert ((door >= 8) & (2 * door >= around) & (door <= 2 * plan.summary["days"])).sum() <= 3
    # A routine can lie beside a station by chance: a fifth of the trips are at such addresses.
    is_repeated = plan.trips.groupby(["lat", "lon"])["row"].transform("size").to_numpy() >= 8
    near = apart_m <= 50
    assert (2 * (near & is_repeated).sum(axis=1) > near.sum(axis=1)).mean() <= 1 / 8


@pytest.mark.parametrize(("like", "share", "access"), [(None, 0.53, 0.21), (DAY, 0.555, 0.265)])
def test_a_plan_from_zones_holds_on_the_true_points(like, share, access):
    zoned, zones = REAL / "nyc-yellow-2016-01-zones.csv.gz", REAL / "nyc-taxi-zones.zip"
    plan = geodbscan.plan(zoned, zones=zones, like=like, stations=50, holdout=False)
    true = plan.score(YELLOW).summary
    assert plan.summary["rejected"]["no_zone"] == 834
    assert true["served_share"] >= share
    assert true["access"] >= access
    assert plan.summary["expected_share"] == pytest.approx(true["served_share"], abs=0.04)


def test_fifty_stations_come_near_their_bound_where_routines_are_many():
    sited = geodbscan.plan(BUENOS_AIRES, stations=50, holdout=False).summary
    assert sited["access"] >= 0.97 * sited["upper_bound"]


@pytest.fixture(scope="module")
def uber():
    return geodbscan.read_trips(REAL / "uber-2014")


def test_the_range_from_april_holds_may(uber):
    april = geodbscan.plan(uber, end="2014-04-30", stations=50, holdout=False)
    low, high = april.summary["expected_share_range"]
    assert low <= april.score(uber, start="2014-05-01").summary["served_share"] <= high < low + 0.05


def test_a_five_day_fair_gets_no_station(uber):
    plan = geodbscan.plan(uber, start="2014-05-05", end="2014-05-18", holdout=False)
    assert metres(plan.stations, [(40.7923, -73.9262)]).min() > 1000


def test_a_thin_sample_needs_about_as_many_bays_as_all_the_trips(uber):
    sizing = {"dwell_s": "5min", "stand_share": 1, "holdout": False, "eps_m": 50}
    whole = geodbscan.plan(uber, stations=50, sample_share=1, min_samples=300, **sizing)
    sample = whole.score(uber.sample(frac=0.025, random_state=0), sample_share=0.025)
    peaks = [plan.stations["peak_taxis_per_hour"].sum() for plan in (sample, whole)]
    assert peaks[0] == pytest.approx(peaks[1], rel=0.1)


def test_a_night_belongs_to_the_day_on_which_it_starts():
    assert (
        geodbscan.read_trips(YELLOW, days="fri,sat", hours="22-4")["rejected"].isna().sum() == 4282
    )
