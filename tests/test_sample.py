"""What is planted in the synthetic city, against what `hotspots` finds with no options."""

import re

import numpy as np
import pandas as pd
import pytest

import geodbscan
from geodbscan import sample_city
from geodbscan._core.sphere import Points
from tests.builders import ROOT, SAMPLE

PLACES = sample_city.PLACES
LON, LAT = sample_city.degrees([place.xy_m for place in PLACES.values()]).T
#: A door beside a place can pull the centre of its hotspot some way towards it.
NEAR_M = 40


@pytest.fixture(scope="module")
def found():
    return geodbscan.find_hotspots(SAMPLE)


def by_place(table):
    """The table, with the name of the planted place at each row as its index, or "elsewhere"."""
    planted = sample_city.CITY.to_xy(Points(LAT, LON))
    rows = sample_city.CITY.to_xy(Points.of(table))
    distances_m = np.linalg.norm(rows[:, None] - planted, axis=2)
    names = np.array(list(PLACES))[distances_m.argmin(axis=1)]
    return table.set_index(np.where(distances_m.min(axis=1) < NEAR_M, names, "elsewhere"))


def places_by_word(words):
    return {word: sorted(group.index) for word, group in words.groupby(words) if word}


def test_each_place_has_its_pattern_and_the_rest_are_busy_all_day(found):
    patterns = places_by_word(by_place(found.hotspots)["pattern"])
    assert set(patterns.pop("all day")) == {"new hotel", "elsewhere"}
    assert patterns == {
        "morning": ["North Station", "West Station"],
        "daytime": ["Terminal 1", "Terminal 2", "West Airfield"],
        "evening": ["Concert Hall", "South Station"],
        "morning and evening": ["Bus Station", "Central Station"],
        "nightlife": ["Arena", "Casino", "Old Theatre", "Opera House", "closed club"],
        "weekend": ["Ferry Terminal"],
    }


def test_the_city_grows_and_only_four_places_change_against_it(found):
    kept = geodbscan.read_trips(SAMPLE).query("rejected.isna()")
    weeks = kept.groupby(kept["time"].dt.isocalendar()["week"]).size()
    assert found.summary["weeks"] == len(weeks) == 12
    assert weeks.iloc[-4:].sum() / weeks.iloc[:4].sum() == pytest.approx(1.2, abs=0.05)

    trends = places_by_word(by_place(found.hotspots)["trend"])
    del trends["steady"]
    assert trends == {
        "rising": ["Terminal 2"],
        "falling": ["Bus Station"],
        "new": ["new hotel"],
        "gone": ["closed club"],
    }


def test_the_events_are_the_festival_and_the_rail_failure(found):
    events = by_place(found.events)
    assert events.index.tolist() == ["festival", "North Station"]
    assert events["start"].dt.strftime("%F").tolist() == ["2026-04-17", "2026-03-24"]
    planted = [PLACES[name].trips for name in ("festival", "rail failure")]
    assert (events["trips"] - events["usual_trips"]).tolist() == pytest.approx(planted, rel=0.05)


def test_the_one_venue_is_the_arena(found):
    assert list(by_place(found.venues)["days"].items()) == [("Arena", 7)]


def test_the_one_part_time_hotspot_is_the_late_bars(found):
    assert list(by_place(found.part_time)["part"].items()) == [("late bars", "weekend nights")]


def test_the_readme_gives_the_position_of_every_place():
    text = (ROOT / "data" / "README.md").read_text(encoding="utf-8")
    positions = np.array(re.findall(r"\| (38\.\d+), (-\d+\.\d+) \|", text), float)
    listed = by_place(pd.DataFrame(positions, columns=["lat", "lon"]))
    assert set(listed.index) == set(PLACES) - {"rail failure"}  # That is at North Station.
