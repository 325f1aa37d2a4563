import random

import numpy as np
import pandas as pd
import pytest
import shapely

from geodbscan import InputError, read_trips
from geodbscan._core import units
from geodbscan.options.settings import FILES, Settings
from geodbscan.study.source import trip_source
from tests.builders import HOME, frame, layer

TIME = pd.Series(pd.date_range("2016-03-01", periods=500, freq="47min"))
XY = np.random.default_rng(0).uniform(-500, 500, (500, 2))
TRIPS = frame(XY, time=TIME, fleet=["Blue", "green"] * 250, seats=np.arange(500.0) % 4)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"hours": "22-4"}, (TIME.dt.hour >= 22) | (TIME.dt.hour < 4)),
        ({"hours": "07:00-9, 17"}, TIME.dt.hour.isin([7, 8, 17])),
        ({"hours": "0-24"}, TIME.notna()),
        ({"days": "mon-fri"}, TIME.dt.day_of_week < 5),
        ({"days": "Saturday-mon,wed"}, TIME.dt.day_of_week.isin([5, 6, 0, 2])),
        ({"start": "2016-03-03", "end": "2016-03-05"}, TIME.dt.day.between(3, 5)),
        ({"end": "2016-03-02 12:01"}, TIME <= "2016-03-02 12:01"),
        ({"where": "fleet=blue"}, TRIPS["fleet"] == "Blue"),
        ({"where": ["seats=1.0", "seats=2", "fleet=green"]}, TRIPS["seats"] == 1),
        ({"where": {"seats": [0, 3]}}, TRIPS["seats"].isin([0, 3])),
        ({"area": f"{HOME[1]},40,-73,41"}, XY[:, 0] > 0),
        ({"area": layer([shapely.box(-900, 0, 900, 900)]).to_crs(2263)}, XY[:, 1] > 0),
    ],
)
def test_filters_keep_what_they_say(options, expected):
    rejected = read_trips(TRIPS, **options)["rejected"]
    assert rejected.fillna("").tolist() == np.where(expected, "", "filtered").tolist()


@pytest.mark.parametrize(
    "options",
    [
        {"hours": "25-3"},
        {"hours": "7:30-9"},
        {"days": "t"},
        {"start": "03/04/2016"},
        {"where": "fleet"},
        {"area": "1,2,3"},
        {"area": "-73,40,-74,41"},
        {"timezone": "Mars"},
        {"date_format": "soon"},
        {"crs": "feet"},
        {"start": "2016-03-05", "end": "2016-03-01"},
    ],
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(InputError, match=rf"(?<!-)\b{next(iter(options))}\b"):
        read_trips(TRIPS, **options)


def test_units():
    given = ["300", "300 m", "0.5KM", "1000ft", "0.25mi", 12]
    assert [units.metres(text, "") for text in given] == [300, 300, 500, 304.8, 402.336, 12]
    assert [units.share(text, "") for text in ("80%", "0.8", 1)] == [0.8, 0.8, 1]
    assert [units.seconds(text, "") for text in ("5min", "90s", 60)] == [300, 90, 60]
    for parse, text in ((units.seconds, "5"), (units.share, "80"), (units.metres, "1,000m")):
        with pytest.raises(InputError, match="--option"):
            parse(text, "--option")


def test_fuzzed_options_are_parsed_or_refused():
    chance, accepted = random.Random(0), 0
    pieces = [
        *"0129-,.:%= e\0²",
        "24",
        "mon",
        "km",
        "min",
        "nan",
        "inf",
        "2016-01-01",
        "%d",
        "%m%Y",
    ]
    parsers = [lambda text, f=f: f(text, "") for f in (units.metres, units.seconds, units.share)]
    parsers += [lambda text: units.whole(text, "", 1)]
    parsers += [
        lambda text, name=name: trip_source(Settings.check({FILES: TRIPS, name: text}))
        for name in ("hours", "days", "start", "end", "where", "area", "date_format")
    ]
    for _ in range(400):
        text = "".join(chance.choices(pieces, k=chance.randrange(1, 6)))
        for parse in parsers:
            try:
                accepted += bool(parse(text))
            except InputError:
                continue
    assert 50 < accepted < 1000


@pytest.mark.parametrize(
    ("options", "spans"),
    [
        ({"days": "fri", "hours": "22-4"}, [("08 22", "09 04")]),
        ({"days": "fri", "hours": "22-4,7-9"}, [("08 07", "08 09"), ("08 22", "09 04")]),
        ({"days": "fri", "hours": "0-4"}, [("08 00", "08 04")]),
        ({"days": "fri", "hours": "24-4"}, [("09 00", "09 04")]),
        ({"days": "fri", "hours": "5-5"}, [("08 05", "09 05")]),
        ({"start": "2016-04-08", "end": "2016-04-08", "hours": "22-4"}, [("08 22", "09 04")]),
        (
            {"start": "2016-04-08T02:00", "end": "2016-04-08T23:00", "hours": "22-4"},
            [("08 02", "08 04"), ("08 22", "08 23")],
        ),
    ],
)
def test_a_night_belongs_to_the_day_on_which_it_starts(options, spans):
    time = pd.Series(pd.date_range("2016-04-04 00:30", periods=168, freq="h"))
    kept = read_trips(frame(XY[:168], time=time), **options)["rejected"].isna()
    inside = [time.between(f"2016-04-{first}:00", f"2016-04-{last}:00") for first, last in spans]
    assert kept.tolist() == np.any(inside, axis=0).tolist()
