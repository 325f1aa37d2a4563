"""Departures, the stand share and the dwell, against counts made by hand."""

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan.errors import InputError
from tests.builders import CASES, REAL, at, frame, metres, real_data

START = pd.Timestamp("2024-03-04")
STANDS = frame([(0, 0), (1000, 0), (2000, 0), (1150, 0)], ref=["7", "A1", "", "012"])
PLAIN = {"stations": 1, "holdout": False, "exact_positions": True}
BAYS = {"dwell_s": "10min", "sample_share": 0.5}


def dispatched():
    """One day on which every hour is alike. Each group is a place, what it names, and a count."""
    groups = [
        (0, "7.0", 3), (10, "007", 2), (40, " 7", 1), (40, "", 2), (180, "NA", 4),
        (1000, "a1", 5), (1150, "12", 2), (1150, "99", 1), (2000, "", 8), (5000, "", 6),
    ]  # fmt: skip
    rows = [(x, stand, hour) for x, stand, count in groups for hour in [*range(24)] * count]
    x, stand, hour = map(np.array, zip(*rows, strict=True))
    random = np.random.default_rng(0)
    time = START + pd.to_timedelta(hour * 3600 + random.integers(3600, size=len(x)), "s")
    return frame(np.column_stack([x, random.uniform(-3, 3, len(x))]), time=time, rank=stand)


def by_ref(plan, column):
    stands = plan.stations[plan.stations["existing"]]
    return stands.set_index("ref")[column].to_dict()


@pytest.fixture(scope="module")
def trips_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("dispatch") / "trips.csv"
    dispatched().to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def plan(trips_file):
    return geodbscan.plan(trips_file, existing=STANDS, from_stand="rank", **BAYS, **PLAIN)


def test_ids_match_however_they_are_written(plan):
    assert by_ref(plan, "departures") == {"7": 6 * 24, "A1": 5 * 24, "": None, "012": 2 * 24}
    assert plan.stations.query("not existing")["departures"].isna().tolist() == [True]
    warned = [one for one in plan.summary["warning_details"] if one["kind"] == "unknown_stand_ids"]
    assert [one["values"] for one in warned] == [{"count": 1, "trips": 24, "examples": ["99"]}]


def test_the_stand_share_is_of_the_trips_near_stands_that_have_ids(plan):
    use = plan.summary["departures"]
    assert (use["served"], use["served_departures"]) == (20 * 24, 13 * 24)
    bands = {band["to_m"]: (band["trips"], band["departures"]) for band in use["by_walk"]}
    assert bands == {25: (13 * 24, 12 * 24), 50: (3 * 24, 24), 200: (4 * 24, 0)}
    assert plan.summary["assumptions"] == {
        "dwell_s": {"value": 600, "source": "given"},
        "sample_share": {"value": 0.5, "source": "given"},
        "stand_share": {"value": 13 / 20, "source": "measured"},
    }


def test_a_stand_is_sized_for_its_departures_whatever_the_share(plan, trips_file):
    expected = {"7": 12, "A1": 10, "012": 4, "": 16 * 13 / 20}
    assert by_ref(plan, "peak_taxis_per_hour") == pytest.approx(expected, rel=0.01)
    options = {"existing": STANDS, "from_stand": "rank", **BAYS, **PLAIN}
    guess = plan.summary["bays_needed_if"][3]
    given = geodbscan.plan(trips_file, stand_share=guess["stand_share"], **options)
    assert by_ref(given, "peak_taxis_per_hour") == pytest.approx(expected | {"": 5.2}, rel=0.01)
    assert given.summary["bays_needed"] == guess["bays_needed"]
    assert given.summary["assumptions"]["stand_share"]["source"] == "given"


def test_a_closed_stands_riders_are_sent_to_its_neighbour(plan):
    edited = plan.edit(drop=[by_ref(plan, "station")["012"]])
    assert by_ref(edited, "departures")["A1"] == 5 * 24
    assert by_ref(edited, "peak_taxis_per_hour")["A1"] == pytest.approx(14, rel=0.01)
    assert edited.summary["departures"] == plan.summary["departures"]


def test_departures_survive_saving_opening_editing_and_repeating(plan, tmp_path):
    plan.save(tmp_path / "a")
    opened = geodbscan.open_plan(tmp_path / "a")
    edited = opened.edit(add=[tuple(at([(9000, 0)])[0])])
    edited.save(tmp_path / "b")
    others = [opened, edited, geodbscan.plan(base=tmp_path / "a")]
    others += [geodbscan.plan(config=tmp_path / name / "settings.toml") for name in "ab"]
    for other in others:
        for column in ("departures", "bays_needed"):
            assert by_ref(other, column) == by_ref(plan, column)
        assert other.summary["assumptions"] == plan.summary["assumptions"]
    page = (tmp_path / "b" / "report.html").read_text()
    assert "65% of riders would use a stand (measured)" in page
    assert "waits 10 min (given)" in page
    assert "25 to 50 m" in page


def test_trips_with_no_record_take_the_share_that_the_base_measured(plan):
    scored = plan.score(dispatched().drop(columns="rank"))
    assert "departures" not in scored.stations
    assert scored.summary["assumptions"]["stand_share"] == {"value": 13 / 20, "source": "given"}
    assert "measured_on_earlier_trips" in [w["kind"] for w in scored.summary["warning_details"]]


def test_departures_count_weights_and_only_kept_trips_in_any_order():
    trips = dispatched().assign(n=3).sample(frac=1, random_state=1)
    table = geodbscan.read_trips(trips, from_stand="rank", weight="n", hours="6-10")
    plan = geodbscan.plan(table, existing=STANDS, **PLAIN)
    assert by_ref(plan, "departures") == {"7": 72, "A1": 60, "": None, "012": 24}
    assert plan.summary["assumptions"] is None


def test_stands_that_share_an_id_each_get_their_nearest_departures():
    stands = frame([(0, 0), (45, 0)], ref=["7", "07"])
    plan = geodbscan.plan(dispatched(), existing=stands, from_stand="rank", **PLAIN)
    assert by_ref(plan, "departures") == {"7": 5 * 24, "07": 24}


@pytest.mark.parametrize(
    ("stands", "message"),
    [
        (None, "today's stands"),
        (STANDS.drop(columns="ref"), "needs the stands' ids"),
        (STANDS.assign(ref=list("wxyz")), "such as 7, a1, 12, 99, and the stands have w, x"),
    ],
)
def test_a_column_that_matches_no_stand_is_refused(stands, message):
    with pytest.raises(InputError, match=message):
        geodbscan.plan(dispatched(), existing=stands, from_stand="rank", **PLAIN)


def test_a_few_trips_give_departures_but_no_share():
    options = {"existing": STANDS, "from_stand": "rank", **PLAIN}
    plan = geodbscan.plan(dispatched()[:5], **options)
    assert (by_ref(plan, "departures")["7"], plan.summary["departures"]["stand_share"]) == (5, None)
    with pytest.raises(InputError, match="Bays need all of"):
        geodbscan.plan(dispatched()[:5], **BAYS, **options)


def test_an_older_plans_assumptions_are_none():
    saved = sorted((CASES / "format-2").rglob("summary.json"))[0].parent
    assert geodbscan.open_plan(saved).summary["assumptions"] is None


@real_data
def test_portos_departures_are_its_own_counts(tmp_path):
    path = REAL / "porto-2013-07-01.csv.gz"
    mended = (REAL / "porto-stands.csv").read_text().replace("654-8", "654,-8")
    (tmp_path / "stands.csv").write_text(mended)
    options = {"existing": tmp_path / "stands.csv", "from_stand": "ORIGIN_STAND", **PLAIN}
    plan = geodbscan.plan(path, **options)
    named = pd.read_csv(path)["ORIGIN_STAND"][plan.trips["rejected"].isna().to_numpy()]
    expected = {str(stand): int((named == stand).sum()) for stand in range(1, 64)}
    assert by_ref(plan, "departures") == expected


def traced(*visits, seed=0):
    """Pings every 30 s. A visit is metres east, a wait in seconds, and the cab of each such wait.

    The cab drives up from the south, waits, and leaves to the north with a rider.
    """
    rows, random = [], np.random.default_rng(seed)
    turns = [(x, wait_s, cab) for x, wait_s, cabs in visits for cab in cabs]
    for turn, (x, wait_s, cab) in enumerate(turns):
        steps = [(-900, 0), (-600, 0), (-300, 0), *[(0, 0)] * (wait_s // 30), (0, 1), (300, 1)]
        for step, (y, taken) in enumerate([*steps, (600, 1), (900, 0)]):
            time = START + pd.Timedelta(seconds=turn * 2400 + step * 30)
            rows.append((f"cab-77{cab}", time, *random.normal((x, y), 12), taken))
    cab, time, x, y, taken = zip(*rows, strict=True)
    return frame(np.column_stack([x, y]), taxi_id=cab, time=time, occupancy=taken)


FLEET = [0, 1, 2, 3] * 3
VISITS = [
    (0, 300, FLEET), (1000, 900, FLEET), (2000, 600, [0, 1, 2]),  # At stands.
    (3000, 240, FLEET),  # A queue.
    (4000, 600, [0] * 12 + [1, 2]),  # Mostly one driver.
    (5000, 60, FLEET),  # A red light.
]  # fmt: skip
SHARES = {"sample_share": 0.01, "stand_share": 1}


@pytest.fixture(scope="module")
def from_traces(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces") / "pings.csv"
    traced(*VISITS).sample(frac=1, random_state=0).to_csv(path, index=False)
    return geodbscan.plan(path, existing=STANDS[:3], **SHARES, **PLAIN)


def test_the_dwell_is_the_mean_wait_at_stands(from_traces):
    assert from_traces.summary["dwell"] == {
        "dwell_s": 600,
        "waits": 27,
        "vehicles": 4,
        "at_stands": True,
    }
    assert from_traces.summary["assumptions"]["dwell_s"] == {"value": 600, "source": "measured"}
    expected = {"7": 300, "A1": 900, "": np.nan}
    assert by_ref(from_traces, "dwell_s") == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(("ref", "dwell_s"), [("7", 300), ("A1", 900), ("", 600)])
def test_a_stand_is_sized_for_its_own_wait_unless_one_is_given(from_traces, ref, dwell_s):
    options = {"existing": STANDS[:3], **SHARES, **PLAIN}
    given = geodbscan.plan(traced(*VISITS), dwell_s=dwell_s, **options)
    measured, as_given = by_ref(from_traces, "bays_needed"), by_ref(given, "bays_needed")
    assert [one for one in measured if measured[one] == as_given[one]] == [ref]


def test_a_queue_needs_several_vehicles_and_survives_an_edit(from_traces, tmp_path):
    (queue,) = from_traces.summary["queues"]
    assert (queue["waits"], queue["vehicles"], queue["dwell_s"]) == (12, 4, 240)
    assert metres([queue["lat"], queue["lon"]], at([(3000, 0)])) < 50
    from_traces.save(tmp_path / "a")
    edited = geodbscan.open_plan(tmp_path / "a").edit(add=[tuple(at([(5000, 900)])[0])])
    assert edited.summary["assumptions"] == from_traces.summary["assumptions"]
    assert [one["waits"] for one in edited.summary["queues"]] == [12]
    page = (tmp_path / "a" / "report.html").read_text()
    assert "waits 10 min (measured)" in page
    assert 'id="queues"' in page
    assert "cab-77" not in page


def test_taxis_that_never_stand_give_no_dwell():
    pings = traced((0, 0, FLEET), (1000, 60, FLEET))
    plan = geodbscan.plan(pings, **PLAIN)
    assert (plan.summary["dwell"], plan.summary["queues"]) == (None, [])
    with pytest.raises(InputError, match="Bays need all of"):
        geodbscan.plan(pings, **SHARES, **PLAIN)


@pytest.mark.parametrize("scatter_m", [0, 30])
def test_a_door_where_many_taxis_wait_for_one_household_is_no_queue(scatter_m):
    days = []
    for day, home_m in enumerate(np.random.default_rng(0).normal(3000, scatter_m, 28)):
        pings = traced((home_m, 240, [day % 7]), (0, 300, FLEET), seed=day)
        later = pd.Timedelta(days=day, hours=8)
        days.append(pings.assign(time=pings["time"] + later))
    plan = geodbscan.plan(pd.concat(days, ignore_index=True), **PLAIN)
    assert [queue["waits"] for queue in plan.summary["queues"]] == [28 * len(FLEET)]
