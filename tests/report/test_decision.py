"""What the report's first screen says."""

import html
import re

import pandas as pd
import pytest
import shapely
import xyzservices

import geodbscan
from geodbscan.errors import InputError
from geodbscan.report.charts import svg_chart
from geodbscan.report.maps.basemap import choose_basemap
from tests.builders import FIXED, HOME, blobs, frame, layer

TRIPS = frame(blobs((0, 0, 500), (1000, 0, 300), (2000, 0, 150), (3000, 0, 50)))
STANDS = frame([(0, 0), (9000, 0)], name=["Busy", "Idle"])
WALK = "the pickups within a 300 m walk"


def first_screen(plan, folder):
    plan.save(folder, tiles="none")
    header = re.search(r"<header>(.*)</header>", (folder / "report.html").read_text(), re.S)[1]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", header)).split())


@pytest.mark.parametrize(
    ("options", "proposal"),
    [
        ({"stations": 1}, "1 station puts 50% of pickups within a 300 m walk."),
        ({"existing": STANDS, "stations": 1}, f"1 new stand raises {WALK} from 50% to 80%."),
        ({"existing": STANDS, "stations": 2}, f"2 new stands raise {WALK} from 50% to 95%."),
        ({"existing": STANDS, "relocate": 1}, f"Moving 1 stand raises {WALK} from 50% to 80%."),
        ({"existing": STANDS, "close": 1}, f"Closing 1 stand leaves {WALK} at 50%."),
        ({"existing": STANDS, "stations": 0}, "2 existing stands put 50% of pickups"),
    ],
)
def test_the_proposal_leads(tmp_path, options, proposal):
    text = first_screen(geodbscan.plan(TRIPS, **options, **FIXED), tmp_path)
    assert text.startswith(f"Taxi station plan {proposal}")
    assert not re.search(r"centroid|candidate|bound|access|\b1 \w+ ?(stand|station)s", text)


def test_the_weekly_peak_is_a_mean_and_a_gap_is_by_its_landmark(tmp_path):
    """Fridays have the most trips in all, since there are three, and Mondays the most in one."""
    hours = pd.date_range("2016-01-01", "2016-01-15 23:00", freq="h")
    extra = 20 * ((hours.day_of_week == 4) & (hours.hour == 9))
    extra += 25 * ((hours.day_of_week == 0) & (hours.hour == 23))
    times = hours.repeat(6 + extra)
    trips = frame(blobs((0, 0, len(times) - 500), (2000, 0, 500), spread_m=40))
    trips = trips.sample(frac=1, random_state=0).assign(time=times)
    options = {"stations": 1, "landmarks": frame([(2000, 0)], name="Spring St"), **FIXED}
    text = first_screen(geodbscan.plan(trips, **options), tmp_path)
    assert "The week is busiest on Mondays from 23:00 to 00:00." in text
    assert "The largest gap is by Spring St, and" in text
    assert "The week is" not in first_screen(geodbscan.plan(trips, days="mon", **options), tmp_path)


def test_filters_and_new_bays_are_named(tmp_path):
    trips = TRIPS.sample(frac=1, random_state=0)
    trips["time"] = pd.date_range("2016-01-01", periods=len(trips), freq="20min")
    sizing = {"dwell_s": "5min", "sample_share": 0.01, "stand_share": 1}
    plan = geodbscan.plan(
        trips, days="fri,sat", hours="22-4", existing=STANDS, stations=1, **sizing
    )
    text = first_screen(plan, tmp_path)
    assert "Only pickups on Fridays and Saturdays, from 22:00 to 04:00 count." in text
    assert "from 1 to 10 January 2016" in text
    new, existing = plan.stations.groupby("existing")["bays"].sum()
    assert f"1 new station, with {new} bays" in text
    assert f"2 existing stands stay. They need {existing} bays" in text


def test_a_plan_by_zone_says_which_zones_get_stations(tmp_path):
    boxes = [shapely.box(0, 0, 400, 400), shapely.box(2000, 0, 2400, 400)]
    zones = layer(boxes, name=["Harbour", "Hill"])
    trips = pd.DataFrame({"zone": ["Harbour"] * 90 + ["Hill"] * 40})
    plan = geodbscan.plan(trips, zones=zones, stations=1)
    text = first_screen(plan, tmp_path)
    assert all(part in text for part in ("number 1, in Harbour,", "gap is in Hill", "not known"))
    assert "300 m walk. Positions are estimates. The trips say only which zone" in text
    assert "with about 90 of these pickups" in text
    moved = plan.edit(move={1: zones.geometry[1].centroid.coords[0][::-1]})
    assert moved.stations["name"].tolist() == ["Hill"]


def test_where_they_go_names_places_with_whatever_is_known(tmp_path):
    xy = [(0, 0, 90), (700, 0, 80), (1400, 0, 70), (0, 900, 60), (0, 1800, 50), (0, 2700, 40)]
    boxes = shapely.box(-400, [-400, 500, 1400, 2300], 1900, [400, 1300, 2200, 3100])
    lines = shapely.linestrings([[(-300, 0), (1900, 0)], [(0, -300), (0, 3000)]])
    for origin, options, words in (
        (
            HOME,
            {"districts": layer(boxes, name=["Quay", "Mill", "Hill", "Moor"])},
            "Of the 6, 3 are in Quay, 1 in Mill and 1 in Hill. The rest are in 1 other district.",
        ),
        (HOME, {"streets": layer(lines, name=["Quay", "Hill"])}, "are on (Quay|Hill) and . on"),
        ((64.14, -21.9), {}, "are around central Reykjavík.* number 1, .* central Reykjavík"),
        ((38.5, -40), {}, r"number 1, .* centre, .* Number 3 is .* east of the pickups' centre"),
    ):
        plan = geodbscan.plan(frame(blobs(*xy), origin), **options, **FIXED)
        text = first_screen(plan, tmp_path)
        assert re.search(words, text), text
        assert "estimates" not in text
        advice = (tmp_path / "report.html").read_text().count("For street names")
        assert advice == ("streets" not in options)


def test_a_plan_that_only_closes_stands_does_not_say_where_they_go(tmp_path):
    text = first_screen(geodbscan.plan(TRIPS, existing=STANDS, close=1, **FIXED), tmp_path)
    assert "Where they are It is number 1, at Busy, with 500 of these pickups." in text


def test_warnings_reach_the_reader_without_flags_or_columns(tmp_path):
    trips = frame([(0, 0)] * 30 + [(5, 0)] * 3, time=pd.date_range("2016-01-01", periods=33))
    trips.loc[:2, "lat"] = 200
    plan = geodbscan.plan(trips, timezone="UTC", exact_positions=True, count_routines=True, **FIXED)
    assert re.search(r"top_spot_share.*--timezone", " ".join(plan.summary["warnings"]))
    text = first_screen(plan, tmp_path)
    assert all(part in text for part in ("as written", "repeated coordinate", "out of range"))
    assert not re.search(r"--|[a-z]_[a-z]", text)


@pytest.mark.parametrize("end", [1, 3, 8, 9.5, 145, 1200, 2.6e6])
def test_an_axis_counts_in_even_whole_steps(end):
    ticks = [int(text.replace(",", "")) for _, text in svg_chart.round_axis("", end).ticks]
    assert 2 <= len(ticks) <= 7
    assert ticks == list(range(0, int(end) + 1, ticks[1]))


def test_providers_that_cannot_work_are_refused():
    providers = xyzservices.providers.flatten().values()
    broken = [provider.name for provider in providers if provider.get("status") == "broken"]
    for name in ("Stadia.AlidadeSmooth", "Esri.ArcticImagery", "NASAGIBS.BlueMarble3031", *broken):
        with pytest.raises(InputError, match=re.escape(name)):
            choose_basemap(name)
    assert "arcgisonline" in choose_basemap("Esri.WorldGrayCanvas")["url"]
