import numpy as np
import pandas as pd
import pytest

import geodbscan
from tests.builders import FIXED, blobs, frame

SIZING = {"dwell_s": "5min", "sample_share": 1, "stand_share": 1}


def minutes(first, days):
    return pd.Series(pd.date_range(f"2016-04-{first}", periods=int(days * 1440), freq="min"))


def trips_at(time):
    return frame(blobs((0, 0, len(time))), time=np.asarray(time))


def plan_of(time, **options):
    return geodbscan.plan(trips_at(time), holdout=False, **FIXED, **SIZING, **options)


@pytest.mark.parametrize(
    ("time", "options", "daily"),
    [
        (minutes("04", 2), {}, 1440),
        (minutes("04 12:00", 2), {}, 1440),
        (minutes("04 08:30", 1.25), {}, 1440),
        (minutes("04 12:00", 2).dt.floor("h"), {}, 1440),
        (minutes("04 08:30", 1 / 24), {}, 60),
        (pd.concat([minutes("04", 1.5), minutes("09 06:00", 1)]), {}, 1440),
        (pd.concat([minutes("04", 1.5), minutes("06 06:00", 1)]), {}, 1440),
        (minutes("04", 2).mask(lambda time: time.index % 3 == 0), {}, 1440),
        (minutes("04", 7), {"days": "fri,sat", "hours": "22-4"}, 360),
        (minutes("04", 3), {"start": "2016-04-04T18:00", "end": "2016-04-06T02:59"}, 1440),
    ],
)
def test_a_taxi_a_minute_is_sixty_an_hour(time, options, daily):
    station = plan_of(time, **options).stations.iloc[0]
    assert station[["peak_taxis_per_hour", "trips_per_day", "bays"]].tolist() == [60, daily, 12]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("count", "days"), [(15, 3), (60, 200)])
def test_a_thin_file_covers_its_empty_hours_and_days(seed, count, days):
    time = minutes("04", days).sample(count, random_state=seed)
    span = (time.max().date() - time.min().date()).days + 1
    plan = plan_of(time)
    assert plan.stations["trips_per_day"][0] == pytest.approx(count / span, abs=1e-3)
    assert not any("clock" in warning for warning in plan.summary["warnings"])


def test_thin_nights_are_counted_alike_from_cleaned_trips(tmp_path):
    trips_at(minutes("04", 70)[::170]).to_csv(trips := tmp_path / "in.csv", index=False)
    night = {"days": "fri,sat", "hours": "22-4"}
    plan = geodbscan.plan(trips, **night, **FIXED)
    plan.save(tmp_path)
    cleaned = geodbscan.read_trips(trips, **night), tmp_path / "trips.parquet"
    for one in (plan, *(geodbscan.plan(source, **FIXED) for source in cleaned)):
        assert one.stations["trips_per_day"][0] == pytest.approx(
            plan.summary["trips"] / 20, abs=1e-3
        )


def test_days_with_trips_only_elsewhere_are_covered():
    time = minutes("04", 4)
    trips = trips_at(time).assign(fleet=np.where(time.dt.day == 5, "blue", "red"))
    assert geodbscan.plan(trips, where="fleet=blue", **FIXED).stations["trips_per_day"][0] == 360


@pytest.mark.parametrize("step", [15, 240])
def test_wrong_clocks_count_as_no_date(step):
    time = minutes("04", 7)[::step].copy()
    time.iloc[[8, 20]] = pd.to_datetime(["2000-01-01 03:00", "2088-01-23 10:00"])
    plan = plan_of(time)
    assert plan.summary["period"] == {"first": "2016-04-04", "last": "2016-04-10"}
    assert (plan.summary["days"], plan.stations["days_active"][0]) == (7, 7)
    assert plan.stations["trips_per_day"][0] == 1440 / step
    assert any("wrong clocks in 2 trips" in warning for warning in plan.summary["warnings"])


def test_data_that_thins_out_has_no_wrong_clocks():
    late = pd.Timestamp("2016-05-04") + pd.to_timedelta(np.cumsum([1, 2, 3, 1, 4, 1, 5, 2, 6]), "D")
    plan = plan_of(pd.concat([minutes("04", 30)[::120], pd.Series(late)]))
    assert plan.summary["days"] == 39


def test_two_periods_a_year_apart_both_stay():
    time = pd.concat([minutes("04", 7)[::15], minutes("04", 1)[::15] + pd.Timedelta(days=365)])
    plan = plan_of(time)
    assert (plan.summary["period"]["last"], plan.summary["days"]) == ("2017-04-04", 8)
    assert plan.stations["trips_per_day"][0] == 96
