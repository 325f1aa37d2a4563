"""A plan's id."""

import re

import geodbscan
from geodbscan.plans.identity import plan_id
from geodbscan.plans.opening import measured_stations, read_summary
from tests.builders import CASES, FIXED, at, frame, town

TRIPS = frame(town(4))


def id_of(plan):
    return plan_id(plan._found.summary, plan._found.tables.stations)


def test_an_id_outlives_saving_and_tells_plans_apart(tmp_path):
    first = geodbscan.plan(TRIPS, stations=3, existing=frame([(9, 9)]), **FIXED)
    plans = [
        first,
        first.edit(move={1: at((300, 300))[0]}),
        first.edit(move={1: at((302, 300))[0]}),
        first.edit(drop=[1, 2, 3, 4]),
        first.score(TRIPS[1:]),
        geodbscan.plan(base=first, walk_m=301),
        geodbscan.plan(base=first, move={1: at((300, 300))[0]}, spacing_m=5),
        geodbscan.open_plan(CASES / "format-1"),
        geodbscan.open_plan(CASES / "format-2/plan"),
    ]
    assert len(set(map(id_of, plans))) == len(plans)
    for number, plan in enumerate(plans):
        folder = tmp_path / str(number)
        plan.save(folder)
        summary = read_summary(folder)[0]
        assert plan_id(summary, measured_stations(folder, summary)) == id_of(plan)
        assert re.fullmatch("plan-[a-z]{12}", id_of(plan))
