"""The stages of `diff`: score two plans on the second one's trips, and match their stations."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from geodbscan._core.workers import Workers
from geodbscan.demand.model import LocalDemand
from geodbscan.errors import InputError
from geodbscan.evaluation.by_district import Districts
from geodbscan.evaluation.changes import measure_changes
from geodbscan.inputs.geography.layers import Polygons
from geodbscan.plans.differences import (
    Differences,
    find_differences,
    refuse_other_city,
)
from geodbscan.plans.matching import positions
from geodbscan.plans.summary import PlanNames
from geodbscan.study.planning import HeldPlan, walks_of
from geodbscan.study.request import districts_of


def make_diff(a: HeldPlan, b: HeldPlan, names: PlanNames, workers: Workers | None) -> Differences:
    """Find what changes from one plan to another.

    Parameters
    ----------
    a, b
        The plan before and the plan after. Both are scored on B's trips, by B's walk.
    names
        What to call them.
    workers
        If given, they take the place of the threads that B was made with.

    Returns
    -------
    Differences
    """
    refuse_other_city(a.data, b.data)
    demand = b.demand.demand
    if workers and isinstance(demand, LocalDemand):
        demand = replace(demand, workers=workers)
    polygons, districts = _districts(b) or _districts(a) or (None, None)
    before, after = positions(a.data.tables.stations), positions(b.data.tables.stations)
    walking = walks_of(b).walking
    changes = measure_changes(demand, b.demand.sample.spots, walking, before, after, polygons)
    return find_differences(a.data, b.data, names, changes, districts)


def _districts(plan: HeldPlan) -> tuple[Polygons, Districts] | None:
    """The polygons to count a plan's districts by, and the districts as the plan has them."""
    saved = plan.data.tables.districts
    if saved is None:
        return None
    has_shape = np.array([shape is not None for shape in saved.shapes])
    names = saved.table["district"][has_shape].tolist()
    # Only the file says which of two overlapping districts takes a trip, so it comes first.
    with suppress(InputError):
        of_file = districts_of(plan.settings, plan.city.files)
        if of_file and set(of_file.names) >= set(names):
            return of_file.polygons, saved
    return (Polygons(np.array(saved.shapes, object)[has_shape], names), saved) if names else None
