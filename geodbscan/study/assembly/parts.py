"""What the stages hand over, for a plan's tables and summary to be made from."""

from typing import NamedTuple

import pandas as pd

from geodbscan.evaluation.closures import TodayMeasured
from geodbscan.evaluation.evaluate import Evaluation, Measures
from geodbscan.evaluation.review.verdicts import Review
from geodbscan.hotspots.choice import FoundHotspots
from geodbscan.siting.problem import Selection
from geodbscan.stations.table import Stations
from geodbscan.study.assembly.lineage import Descent
from geodbscan.study.city_demand import CityDemand
from geodbscan.validation.replanning import Validation


class Chosen(NamedTuple):
    """A plan's stations, and how they came about.

    Attributes
    ----------
    stations, selection
        The whole station table, and what the method learnt in choosing it.
    goal
        "access" or "served" if they were sited by search, and otherwise None.
    validation, descent
        What the tests of the method found, and what the plan owes to its base.
    """

    stations: Stations
    selection: Selection
    goal: str | None
    validation: Validation
    descent: Descent


class Measured(NamedTuple):
    """What a plan's stations were measured on and by, and the results.

    Attributes
    ----------
    demand, hotspots
        The trips and their hotspots, counted in trips.
    measures, evaluation
        What `evaluate` was given, and what it found.
    today
        The same for today's stands, if there are any.
    review
        The verdicts' columns and their totals, if any stand stays.
    """

    demand: CityDemand
    hotspots: FoundHotspots | None
    measures: Measures
    evaluation: Evaluation
    today: TodayMeasured | None
    review: tuple[pd.DataFrame, Review] | None = None
