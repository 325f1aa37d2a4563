import pandas as pd
import pytest

from geodbscan import InputError, read_trips

WHEN = pd.Series(pd.to_datetime(["2016-03-04 00:05", "2016-03-25 12:30", "2016-11-02 18:00"]))
EPOCH = (WHEN - pd.Timestamp(0)).dt.total_seconds()


def read(times, **options):
    return read_trips(pd.DataFrame({"lat": 40.7, "lon": -74.0, "time": times}), **options)


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.000", "%Y/%m/%d %H:%M", "%m/%d/%Y %I:%M:%S %p",
        "%d/%m/%Y %H:%M", "%d.%m.%y %H:%M", "%d-%m-%Y %Hh%M", "%d %b %Y %H:%M", "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M%p", "%a %b %d %H:%M:%S %Y", "%Y%m%d%H%M%S", "%Y%m%d %H:%M",
        " %H:%M %d/%m/%Y", "%m/%d/%Y, %I:%M\u202f%p",
        "%Y-%m-%dT%H:%M:%S-05:00", "%Y-%m-%d %H:%M:%SZ", "%Y-%m-%d %H:%M:%S EST",
    ],
)  # fmt: skip
def test_clock_time_is_used_as_written(pattern):
    assert read(WHEN.dt.strftime(pattern))["time"].tolist() == WHEN.tolist()


@pytest.mark.parametrize(
    "times",
    [EPOCH, EPOCH.astype(int), (EPOCH * 1000).astype(int).astype(str), EPOCH * 1e6, EPOCH * 1e9,
     WHEN.dt.tz_localize("UTC"), WHEN.dt.strftime("%Y-%m-%dT%H:%M:%SZ")],
)  # fmt: skip
def test_epoch_and_utc_times_stay_utc_unless_a_zone_is_given(times):
    trips = read(times)
    assert trips["time"].tolist() == WHEN.tolist()
    assert trips.attrs["geodbscan"]["time_basis"] == "UTC"
    local = read(times, timezone="America/Chicago")
    assert (WHEN - local["time"]).dt.total_seconds().tolist() == [6 * 3600, 5 * 3600, 5 * 3600]
    assert local.attrs["geodbscan"]["time_basis"] == "America/Chicago"


@pytest.mark.parametrize(
    ("clock", "in_utc"),
    [
        ("24:00", "26 00:00"), ("13:00 PM", "25 13:00"), ("0:30 p.m.", "25 12:30"),
        ("6pm", "25 18:00"), ("10:00:01,5", "25 10:00:01.5"), ("10:00 GMT+3", "25 07:00"),
        ("10:00 +0530", "25 04:30"), ("10:00+530", "25 04:30"), ("10:00-03:30", "25 13:30"),
    ],
)  # fmt: skip
def test_unusual_clocks_and_offsets(clock, in_utc):
    trips = read([f"25/03/2016 {clock}"], timezone="UTC")
    assert trips["time"][0] == pd.Timestamp(f"2016-03-{in_utc}")


def test_a_zone_does_not_move_times_that_have_none():
    assert read(WHEN, timezone="Asia/Tokyo")["time"].tolist() == WHEN.tolist()


def test_spreadsheet_day_numbers_and_separate_columns():
    assert read(EPOCH / 86400 + 25569)["time"].tolist() == WHEN.tolist()
    table = pd.DataFrame(
        {"lat": 1.5, "lon": 2.5, "date": WHEN.dt.normalize(), "time": WHEN.dt.time}
    )
    assert read_trips(table)["time"].tolist() == WHEN.tolist()


@pytest.mark.parametrize(
    "times",
    [["03/04/2016 08:00"] * 2, ["13/04/2016 08:00", "04/13/2016 08:00"], ["16-03-10 08:00"] * 2],
)
def test_day_and_month_are_never_guessed(times):
    trips = read(times, hours="7-9")
    assert trips["time"].isna().all()
    assert trips["rejected"].isna().all()
    assert trips["hour"].tolist() == [8, 8]
    assert "--date-format" in trips.attrs["geodbscan"]["warnings"][0]
    with pytest.raises(InputError, match="date_format"):
        read(times, days="mon-fri")


@pytest.mark.parametrize("given", ["day-first", "%d/%m/%Y", "%d/%m/%Y %H:%M", "DD/MM/YYYY hh:mm"])
def test_date_format_settles_the_order(given):
    assert read(["03/04/2016 08:00"], date_format=given)["time"][0] == pd.Timestamp(
        "2016-04-03 08:00"
    )


def test_files_with_one_layout_settle_the_order_for_each_other(tmp_path):
    for day in (12, 13):
        (tmp_path / f"{day}.csv").write_text(f"lat,lon,time\n40.7,-74.0,{day}/04/2016 08:00\n")
    assert read_trips(tmp_path)["time"].dt.month.tolist() == [4, 4]


def test_a_bad_time_costs_a_trip_its_place_only_under_a_time_filter():
    times = ["2016-03-04 08:00", "soon", "2016-02-30 08:00", None, "1899-12-30 00:00"]
    trips = read(times)
    assert trips["rejected"].isna().all()
    assert trips["time"].notna().tolist() == [True, False, False, False, False]
    assert read(times, start="2016-01-01")["rejected"].tolist()[1:] == ["filtered"] * 4


def test_dates_alone_have_no_hour_but_midnight_among_times_does(tmp_path):
    for dates in (WHEN.dt.normalize(), WHEN.dt.strftime("%Y-%m-%d")):
        with pytest.raises(InputError, match="needs clock times"):
            read(dates, hours="0-3")
    pd.DataFrame({"lat": 1.5, "lon": 2.5, "time": WHEN.dt.floor("h")}).to_excel(tmp_path / "a.xlsx")
    assert read_trips(tmp_path / "a.xlsx", hours="0-3")["rejected"].isna().tolist() == [1, 0, 0]
