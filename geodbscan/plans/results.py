"""What a run found: data only."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from geodbscan._core.parts import Parts
from geodbscan._core.sphere import Points
from geodbscan.demand.counts import Counts, Origin
from geodbscan.demand.model import Outcome
from geodbscan.evaluation.districts import Districts
from geodbscan.evaluation.overview import Overview
from geodbscan.evaluation.profiles import Profiles
from geodbscan.hotspots.knee import KDistances
from geodbscan.hotspots.outlines import Hotspots, Outlines
from geodbscan.siting.methods import Compared

#: The version of the layout of summary.json and the files that it lists.
FORMAT = 1


@dataclass(frozen=True)
class Findings:
    summary: dict[str, Any]
    stations: pd.DataFrame
    hotspots: Hotspots
    outlines: Outlines
    coverage: pd.DataFrame
    candidates: pd.DataFrame | None
    districts: Districts | None
    profiles: Profiles
    overview: Overview
    #: The busiest pickup spots: `lat`, `lon`, `trips`, `station` and `walk_m`.
    busiest: pd.DataFrame
    #: For a plan on streets, the two ends of each stretch of street in each station's reach.
    street_reach: list[tuple[Points, Points]] | None
    outcomes: Parts[Outcome]
    counts: Counts
    origin: Origin


@dataclass(frozen=True)
class TuningFindings:
    summary: dict[str, Any]
    sweep: pd.DataFrame
    k_distances: KDistances
    origin: Origin


@dataclass(frozen=True)
class ComparisonFindings:
    summary: dict[str, Any]
    compared: Compared
    origin: Origin
