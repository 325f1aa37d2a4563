"""Where the product chooses the parameters, a station must earn its place."""

import numpy as np
import pytest
import shapely

import geodbscan
from tests.builders import FIXED, blobs, frame, layer, metres, town


def scatter(seed, trips, width_m, height_m):
    return np.random.default_rng(seed).uniform(0, (width_m, height_m), (trips, 2))


@pytest.mark.parametrize(
    "shape", [(100, 2000, 2000), (3000, 9000, 9000), (3000, 1500, 1500), (2000, 8000, 600)], ids=str
)
def test_an_even_scatter_of_any_shape_gets_no_station(shape):
    assert geodbscan.plan(frame(scatter(1, *shape))).summary["stations"] == 0


def test_the_page_of_an_empty_plan_says_why_and_what_to_do(tmp_path):
    geodbscan.plan(frame(scatter(1, 500, 4000, 4000))).save(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "more trips than chance would put there" in page
    assert "--stations" in page


@pytest.mark.parametrize("spread_m", [5, 20, 45])
@pytest.mark.parametrize("background", [0, 800])
def test_each_rank_gets_one_station(spread_m, background):
    ranks = [(500, 500), (1600, 700), (900, 2500), (3000, 3100)]
    busy = blobs(*[(x, y, 150) for x, y in ranks], spread_m=spread_m)
    plan = geodbscan.plan(frame(np.vstack([busy, scatter(2, background, 4000, 4000)])))
    assert len(plan.stations) == 4
    assert metres(frame(ranks), plan.stations).min(axis=1).max() < 25
    assert plan.summary["capped"] is False


def test_stations_are_half_a_walk_apart_and_a_cap_is_said():
    plan = geodbscan.plan(frame(town(3, 4000)), max_stations=4)
    assert np.sort(metres(plan.stations, plan.stations), axis=1)[:, 1].min() >= 150
    assert plan.summary["capped"]
    assert "The cap of 4 stations ended the list" in " ".join(plan.summary["warnings"])


def test_given_parameters_give_every_hotspot_a_station():
    summary = geodbscan.plan(frame(scatter(1, 3000, 2000, 2000)), **FIXED).summary
    assert summary["stations"] == summary["hotspots"] > 10


@pytest.mark.parametrize(
    "rule",
    [
        {"existing": frame([(0, 0), (900, 0)])},
        {"exclude": layer([shapely.box(-400, -400, 1300, 400)])},
        {"streets": layer([shapely.LineString([(2500, 0), (4500, 0)])])},
    ],
    ids=lambda rule: next(iter(rule)),
)
def test_the_choice_looks_past_hotspots_that_the_rules_take_away(rule):
    trips = frame(blobs((0, 0, 900), (900, 0, 900), (3000, 0, 60), (4000, 0, 60)))
    stations = geodbscan.plan(trips, max_stations=2, **rule).stations
    new = stations[~stations["existing"]]
    assert metres(frame([(3000, 0), (4000, 0)]), new).min(axis=1).max() < 15


def test_candidates_that_would_serve_nobody_are_not_opened():
    sites = frame([(0, 0), (2000, 0), (3000, 0)])
    summary = geodbscan.plan(frame(blobs((0, 0, 50))), candidates=sites, stations=3).summary
    assert (summary["stations"], summary["stations_not_opened"]) == (1, 2)
    assert "2 would serve nobody" in " ".join(summary["warnings"])
