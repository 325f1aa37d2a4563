"""Forms of time that are easy to misread without noticing."""

from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from geodbscan import InputError, read_trips
from geodbscan.trips.times.date_order import dates_seen
from geodbscan.trips.times.time_cells import TimeReader

MARCH = pd.Series(pd.date_range("2016-03-01 00:30", "2016-03-31 23:30", freq="7h"))


def table(times, name="time"):
    return pd.DataFrame({"lat": 40.7, "lon": -74.0, name: times})


def read(times, name="time", **options):
    return read_trips(table(times, name), **options)


def warnings(trips):
    return " ".join(trips.attrs["geodbscan"]["warnings"])


def assert_clean(trips, times):
    assert trips["time"].tolist() == list(times)
    assert warnings(trips) == ""


@pytest.mark.parametrize(
    "pattern",
    [
        "%A, %B %d, %Y %I:%M %p", "%A %d %B %Y %H:%M", "%A, %B %d, %Y at %I:%M:%S %p EST",
        "%a %b %d %H:%M:%S CEST %Y", "%a, %d %b %Y %H:%M:%S GMT", "%H:%M %b %d %Y",
        "%a %b %d %Y %H:%M:%S GMT-0500 (Eastern Standard Time)", "%a %d/%m/%Y %H:%M",
        "%Y-%m-%d %I:%M %p ET", "%Y-%m-%d %H:%M:%S (AEDT)", "%Y-%m-%d %H:%M America/New_York",
        "%Y-%m-%dT%H:%M+01:00[Europe/Paris]", "%Y-%m-%d %H:%M:%S -0500 EST", "%d.%m.%Y %H:%M Uhr",
        "%Y年%m月%d日 %H:%M", "%Y年%-m月%-d日%-H时%M分%S秒", "%Y年%m月%d日(木) %H時%M分",
        "%Y년 %-m월 %-d일 %H시 %M분", "%Y%m%dT%H%M%SZ", "%Y%m%d %H%M", "%d.%m.%Y %H.%M",
        "%d-%b-%y %I.%M.%S.000000 %p", "%d/%b/%Y:%H:%M:%S +0100", "%d%b%Y:%H:%M:%S",
        "%Y-%-m-%-d %-H:%-M:%-S", "%d/%m/%y %H:%M", "%m/%d/%y %H:%M", "%d-%m-%y %H:%M",
        "%d/%m/%Y - %H:%M", "%Y-%m-%d_%H:%M", "%Y-%m-%d-%H:%M", "%I:%M %p, %A, %B %d, %Y",
    ],
)  # fmt: skip
def test_ordinary_forms_on_every_weekday(pattern):
    assert_clean(read(MARCH.dt.strftime(pattern)), MARCH)


def test_four_and_five_letter_weekdays():
    trips = read(["Tues, March 15th, 2016 6:00pm", "6:00 Thurs. 17 March 2016"])
    assert_clean(trips, pd.to_datetime(["2016-03-15 18:00", "2016-03-17 06:00"]))


def marked(pattern, am, pm):
    return [time.strftime(pattern).format(pm if time.hour > 11 else am) for time in MARCH]


@pytest.mark.parametrize(
    "pattern",
    ["%Y/%m/%d {} %I:%M:%S", "%d/%m/%Y %I:%M {}", "%Y年%m月%d日{}%-I:%M", "%I:%M{} %d/%m/%Y"],
)
@pytest.mark.parametrize(
    "markers",
    ["上午|下午", "午前|午後", "오전|오후", "ص|م", "ÖÖ|ÖS", "π.μ.|μ.μ.", "a. m.|p.\xa0m.", "SA|CH"],
)
def test_am_and_pm_in_other_languages(pattern, markers):
    assert_clean(read(marked(pattern, *markers.split("|"))), MARCH)


@pytest.mark.parametrize(
    "text",
    [
        "2016. 3. 25. 오후 6:05:00",
        "٢\u0665\u200f/٣\u200f/٢\u0660\u0661٦ ٦:\u0660\u0665 م",
        "2016年3月25日 星期五 晚上6点5分",
    ],
)
def test_evening_in_other_scripts(text):
    assert_clean(read([text]), [pd.Timestamp("2016-03-25 18:05")])


@pytest.mark.parametrize("pattern", ["%Y-%m-%d %I:%M {}", "%Y-%m-%d {} %I:%M"])
def test_an_unknown_marker_costs_the_hours_and_is_named(pattern):
    times = marked(pattern, "yb", "yhwyr")
    trips = read(times)
    assert trips["time"].tolist() == MARCH.dt.normalize().tolist()
    assert "'yhwyr'" in warnings(trips)
    with pytest.raises(InputError, match="yhwyr"):
        read(times, hours="7-9")


def test_an_unknown_word_beside_a_24_hour_clock_is_no_marker():
    assert_clean(read(MARCH.dt.strftime("%Y-%m-%d %H:%M horas")), MARCH)


def test_ten_digits_are_hours_or_epochs_by_what_most_of_them_fit():
    hours = MARCH.dt.floor("h")
    assert_clean(read(hours.dt.strftime("%Y%m%d%H").astype(int)), hours)
    assert read([2016031006, 2016031024, 2016023106])["time"].tolist() == [
        pd.Timestamp("2016-03-10 06:00"), pd.Timestamp("2016-03-11"), pd.NaT,
    ]  # fmt: skip
    epochs = 2016031006 + 977 * np.arange(100)
    assert read(epochs // 86400 * 86400 + 3600 * (epochs % 2), hours="0-2")["rejected"].isna().all()
    assert_clean(read(epochs), pd.to_datetime(epochs, unit="s"))
    assert_clean(read(epochs, timezone="Asia/Tokyo"), pd.to_datetime(epochs + 32400, unit="s"))


@pytest.mark.parametrize("pattern", ["%y/%m/%d %H:%M", "%y.%m.%d %H:%M", "%y-%m-%d %H:%M"])
@pytest.mark.parametrize("year", [1999, 2011, 2016])
def test_a_year_that_may_come_first_is_asked_about(pattern, year):
    times = MARCH.map(lambda time: time.replace(year=year))
    trips = read(times.dt.strftime(pattern))
    assert trips["time"].isna().all()
    assert "year-first" in warnings(trips)
    assert_clean(read(times.dt.strftime(pattern), date_format="year-first"), times)


def test_daily_files_settle_the_place_of_the_year_together(tmp_path):
    for day in (24, 25):
        table([f"{day}/03/16 08:00"]).to_csv(tmp_path / f"{day}.csv")
    assert_clean(read_trips(tmp_path), pd.date_range("2016-03-24 08:00", periods=2))


@pytest.mark.parametrize("name", ["pickup_time_utc", "Time (GMT)", "pickupTimeUTC", "utc_time"])
@pytest.mark.parametrize("pattern", [None, "%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M"])
def test_a_zone_applies_to_a_column_named_utc(name, pattern):
    times = MARCH.dt.strftime(pattern) if pattern else MARCH
    local = MARCH.dt.tz_localize("UTC").dt.tz_convert("America/New_York").dt.tz_localize(None)
    trips = read(times, name, time=name, timezone="America/New_York", hours="7-9")
    assert_clean(trips, local)
    assert trips["rejected"].isna().tolist() == local.dt.hour.isin([7, 8]).tolist()
    assert read(times, name, time=name).attrs["geodbscan"]["time_basis"] == "UTC"


def test_an_offset_in_the_name_is_not_utc():
    trips = read(MARCH, "time (UTC+8)", timezone="Asia/Tokyo")
    assert_clean(trips, MARCH + pd.Timedelta(hours=1))
    assert trips.attrs["geodbscan"]["time_basis"] == "Asia/Tokyo"


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("time", "%F %T"), ("time", "%F %T CST"), ("time", "%TZ"), ("date_utc", "%F"), ("x1", "%F")],
)
def test_a_zone_that_cannot_apply_says_so(name, pattern):
    trips = read(MARCH.dt.strftime(pattern), name, timezone="Asia/Tokyo")
    assert "--timezone cannot apply" in warnings(trips)
    assert trips.attrs["geodbscan"]["time_basis"] == "as written"


def through_a_spreadsheet(times, text="%d/%m/%Y %H:%M", cell=None):
    """Dates as a spreadsheet of the other order leaves them. `cell` is how it saves its own."""
    turned = [t.replace(month=t.day, day=t.month) if t.day < 13 else None for t in times]
    return [
        time.strftime(text) if own is None else own.strftime(cell) if cell else own
        for time, own in zip(times, turned, strict=True)
    ]


@pytest.mark.parametrize("text", ["%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p"])
@pytest.mark.parametrize("cell", [None, "%Y-%m-%d %H:%M:%S", "%d-%b-%y %H:%M"])
def test_dates_that_a_spreadsheet_turned_round_are_mended(tmp_path, text, cell):
    cells = table(through_a_spreadsheet(MARCH, text, cell))
    path = tmp_path / ("a.csv" if cell else "a.xlsx")
    cells.to_csv(path) if cell else cells.to_excel(path)
    trips = read_trips(path)
    assert trips["time"].tolist() == MARCH.tolist()
    assert "swapped back" in warnings(trips)


@pytest.mark.parametrize(
    "cells",
    [
        through_a_spreadsheet(pd.date_range("2016-01-01 08:00", periods=366), cell="%F %R"),
        through_a_spreadsheet(MARCH, cell="%d/%m/%Y %H:%M"),
        through_a_spreadsheet(MARCH, "%F %R", "%F %R"),
    ],
)
def test_dates_that_may_be_turned_round_are_not_used(cells):
    trips = read(cells)
    assert trips["time"].isna().all()
    assert "swapped day and month" in warnings(trips)


def test_two_forms_that_fit_the_calendar_are_left_alone():
    assert_clean(read([t.strftime("%F %R" if t.day < 13 else "%d/%m/%Y %R") for t in MARCH]), MARCH)


def test_the_evidence_does_not_depend_on_how_rows_are_cut():
    cells = pa.array(through_a_spreadsheet(MARCH, "%d/%m/%y %R", "%F %T"))
    parts = [TimeReader().read([cells[i : i + 5]]).evidence for i in range(0, len(cells), 5)]
    assert dates_seen(sum(parts, Counter())) == dates_seen(TimeReader().read([cells]).evidence)


@pytest.mark.parametrize(
    "clocks",
    [MARCH.dt.strftime(pattern) for pattern in ("%T", "%I:%M %p", "%-I%p", "1899-12-30 %T")]
    + [MARCH.dt.time, MARCH - MARCH.dt.normalize()],
)
def test_clock_times_without_dates_have_hours(clocks):
    trips = read(clocks)
    assert trips["hour"].tolist() == MARCH.dt.hour.tolist()
    assert "only clock times" in warnings(trips)
    with pytest.raises(InputError, match="only clock times") as fault:
        read(clocks, days="mon-fri")
    assert "format" not in warnings(trips) + str(fault.value)


@pytest.mark.parametrize(
    ("date", "clock"),
    [("%m/%d/%Y 12:00:00 AM", "%R"), ("%d.%m.%Y", "%H.%M.%S"), ("%F", "%H時%M分")],
)
def test_dates_and_clocks_in_two_columns(date, clock):
    cells = table(MARCH.dt.strftime(clock)).assign(date=MARCH.dt.strftime(date))
    assert_clean(read_trips(cells), MARCH)
