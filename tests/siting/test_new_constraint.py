"""A constraint is one class: siting, its cost and the report's sentence all follow from it."""

import numpy as np

import geodbscan
from geodbscan.report.text import plan_text
from geodbscan.siting.constraints import registry
from geodbscan.siting.constraints.constraint import Constraint
from geodbscan.siting.constraints.quota import Quota
from tests.builders import FIXED, at, blobs, frame


class OneInTheEast(Constraint):
    keyword = "landmarks"  # Any declared option will do.
    description = "a station in the east"

    @classmethod
    def from_options(cls, asked):
        return cls()

    def quota(self, sites):
        return Quota(np.where(sites.lon > at((1500, 0))[0, 1], 0, -1), np.array([1]))


def test_one_class_binds_the_search_and_reports_its_cost(monkeypatch):
    monkeypatch.setattr(registry, "KINDS", [*registry.KINDS, OneInTheEast])
    trips = frame(blobs((0, 0, 500), (1000, 0, 300), (2000, 0, 200)))
    plan = geodbscan.plan(trips, stations=2, **FIXED)
    assert plan.stations["trips_served"].tolist() == [500, 200]
    assert plan.summary["upper_bound"] < 0.75
    (line,) = plan_text.constraint_lines(plan.summary)
    assert line.startswith("Without a station in the east, the plan would serve 80.0%")
