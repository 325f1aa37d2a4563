"""Times that were damaged on the way, and columns of times that names alone do not settle."""

import numpy as np
import pandas as pd
import pytest

from geodbscan import InputError, read_trips
from tests.builders import run

WEEK = pd.Series(pd.date_range("2016-02-25 00:30", periods=150, freq="67min"))
LATER = WEEK + pd.Timedelta("9min")
EPOCHS = (WEEK - pd.Timestamp(0)) // pd.Timedelta("1s")


def table(**columns):
    return pd.DataFrame(columns).assign(lat=13.75, lon=100.5)


def warnings(trips):
    return " ".join(trips.attrs["geodbscan"]["warnings"])


def assert_times(trips, times):
    assert trips["time"].tolist() == list(times)
    assert warnings(trips) == ""


@pytest.mark.parametrize("pattern", ["%Y-%m-%d %I:%M:%S", "%d/%m/%Y %-I:%M"])
def test_a_clock_without_am_and_pm_gives_only_dates(pattern):
    source = table(time=WEEK.dt.strftime(pattern))
    assert read_trips(source)["time"].tolist() == WEEK.dt.normalize().tolist()
    assert "AM and PM" in warnings(read_trips(source))
    with pytest.raises(InputError, match="AM and PM"):
        read_trips(source, hours="7-19")


def test_mornings_are_no_12_hour_clock():
    for times in (WEEK[WEEK.dt.hour.between(4, 12)], WEEK[1:12]):
        assert_times(read_trips(table(time=times)), times)
    times = WEEK[WEEK.dt.hour.between(1, 12)]
    assert_times(read_trips(table(time=EPOCHS[times.index])), times)
    assert_times(read_trips(table(time=times.astype(str)), date_format="%Y-%m-%d %H:%M:%S"), times)


@pytest.mark.parametrize("unit", [1, 1000])
@pytest.mark.parametrize(
    "write", ["{:.2E}".format, "{:.5E}".format, lambda n: int(float(f"{n:.4E}"))]
)
def test_rounded_epochs_are_not_used(write, unit):
    source = table(stamp_time=[write(epoch * unit) for epoch in EPOCHS])
    trips = read_trips(source)
    assert trips["time"].isna().all()
    assert "hour" not in trips
    assert warnings(trips).count("rounded") == 1
    with pytest.raises(InputError, match=r"stamp_time.*rounded"):
        read_trips(source, days="sat")


def test_epochs_on_the_hour_or_in_full_are_sound():
    for epochs in (EPOCHS // 3600 * 3600, [1456362000] * 50):
        assert_times(read_trips(table(time=epochs)), pd.to_datetime(epochs, unit="s"))
    assert_times(read_trips(table(time=[f"{epoch:.9E}" for epoch in EPOCHS])), WEEK)


@pytest.mark.parametrize("pattern", ["%d/%m/2559 %H:%M", "2559-%m-%d %H:%M", "2559%m%d %H:%M"])
@pytest.mark.parametrize("times", [WEEK, WEEK[:50]], ids=["with a leap day", "without"])
def test_buddhist_years_are_read(pattern, times):
    assert_times(read_trips(table(time=times.dt.strftime(pattern))), times)


@pytest.mark.parametrize("pattern", ["%d/%m/59 %H:%M", "%d-%b-66 %H:%M", "%d/%m/69 %H:%M"])
def test_short_buddhist_years_give_only_hours(pattern):
    source = table(time=WEEK.dt.strftime(pattern))
    trips = read_trips(source)
    assert trips["time"].isna().all()
    assert trips["hour"].tolist() == WEEK.dt.hour.tolist()
    with pytest.raises(InputError, match="Buddhist"):
        read_trips(source, days="sat", date_format="day-first")


def test_a_rare_unknown_word_costs_its_own_row_the_time():
    text = WEEK.astype(str)
    text[16] = "2016-02-25 06:22 yhwyr"
    trips = read_trips(table(time=text), hours="6-7")
    assert trips["time"].tolist() == [*WEEK[:16], pd.NaT, *WEEK[17:]]
    assert trips["rejected"][16] == "filtered"
    assert "'yhwyr'" in warnings(trips)


@pytest.mark.parametrize(
    ("other", "own"),
    [
        ("off_date", "on_date"), ("GetOffTime", "GetOnTime"), ("meter_off_at", "meter_on_at"),
        ("dropoff", "pickup"), ("completed_on", "started_on"), ("fin", "inicio"),
        ("created_at", "started"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("write", [str, pd.Timestamp.timestamp])
def test_the_pickups_time_is_chosen_and_the_other_is_named(other, own, write):
    trips = read_trips(table(**{other: LATER.map(write), own: WEEK.map(write)}))
    assert_times(trips, WEEK)
    assert trips.attrs["geodbscan"]["inputs"][0]["unused_times"] == [other]


def test_a_bare_pickup_clock_joins_the_date():
    assert_times(read_trips(table(date=WEEK.dt.date, pickup=WEEK.dt.strftime("%H:%M"))), WEEK)


@pytest.mark.parametrize("tags", ["xy", "yx", "12", "ab"])
def test_the_time_with_the_positions_suffix_is_chosen(tags):
    own, other = tags
    source = table(**{f"date_time_{other}": LATER, f"date_time_{own}": WEEK})
    source = source.rename(columns={"lat": f"lat_{own}", "lon": f"lon_{own}"})
    assert_times(read_trips(source, lat=f"lat_{own}", lon=f"lon_{own}"), WEEK)


def test_times_that_are_not_used_are_warned_of(tmp_path):
    table(wann=WEEK).to_parquet(tmp_path / "a.parquet")
    assert "could be in wann" in warnings(read_trips(tmp_path / "a.parquet"))
    assert "earlier ones in hailed" in warnings(read_trips(table(time=LATER, hailed=WEEK)))


def test_a_column_of_a_rare_type_hides_no_other():
    odd = {"a": 1j, "b": pd.arrays.SparseArray([0] * len(WEEK)), "c": b"\xff"}
    source = pd.DataFrame({"pickup_lat": 13.75, "pickup_lon": 100.5, "pickup": WEEK, **odd})
    assert_times(read_trips(source), WEEK)


def test_other_numbers_and_words_are_no_times():
    phones = np.random.default_rng(0).integers(2e9, 4e9, len(WEEK))
    trips = read_trips(table(origin=phones, ref=1456360200 + WEEK.index, pickup="12 May St 4"))
    assert trips["time"].isna().all()
    assert warnings(trips) == ""


def test_drop_offs_have_their_own_time_and_are_reported_as_such(tmp_path):
    rides = table(pickup_time=WEEK, dropoff_time=LATER, end_lat=13.8, end_lon=100.6, start_lon=100)
    ends = {"lat": "end_lat", "lon": "end_lon"}
    assert read_trips(rides, **ends)["time"].tolist() == LATER.tolist()
    assert read_trips(rides.drop(columns="dropoff_time"), **ends)["time"].isna().all()
    with pytest.raises(InputError, match="different ends"):
        read_trips(rides, lat="end_lat", lon="start_lon")
    rides.to_csv(tmp_path / "a.csv", index=False)
    options = "--lat", "end_lat", "--lon", "end_lon", "--eps", "50m", "--min-samples", 10
    done = run("plan", tmp_path / "a.csv", *options, "--out", tmp_path / "out")
    assert "150 rows as drop-offs" in done.stdout
    page = (tmp_path / "out" / "report.html").read_text()
    assert "are drop-offs" in page
    assert "times not used: pickup_time" in page
