"""Settle the parameters, and find the hotspots of all the trips with them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeAlias

from geodbscan._core.units import counted
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, LocalDemand, local
from geodbscan.demand.sampling import Sample
from geodbscan.errors import InputError
from geodbscan.hotspots import search
from geodbscan.hotspots.dbscan.exact import dbscan_spots
from geodbscan.hotspots.hdbscan import Hierarchy
from geodbscan.hotspots.knee import DEFAULT_K, k_distances
from geodbscan.hotspots.outlines import Hotspots, Outlines, number_hotspots
from geodbscan.hotspots.setting_trials import Bench, Judge, Trial, Trials

#: Each hotspot is outlined and gets a station, which for this many takes over a minute.
MAX_HOTSPOTS = 100_000
#: The leading settings whose walks are measured by street, which is slow.
_JUDGED_AGAIN = 5
#: Each adjustment clusters all the trips again.
_MOST_ADJUSTMENTS = 2


@dataclass(frozen=True)
class ClusterSettings:
    """What the user asks of the hotspots."""

    method: str
    eps_m: float | str  # or "auto", or "knee"
    min_samples: int | None
    max_stations: int

    @property
    def is_searched(self) -> bool:
        """Whether the product has a parameter to choose."""
        is_open = self.min_samples is None or (self.method == "dbscan" and self.eps_m == "auto")
        return is_open and self.eps_m != "knee"

    def in_units(self, unit: int) -> "ClusterSettings":
        """The same, for demand in which each trip stands for so many."""
        return replace(self, min_samples=self.min_samples and -(-self.min_samples // unit))


class ClusterParameters(NamedTuple):
    eps_m: float | None  # None for HDBSCAN
    min_samples: int


class FoundHotspots(NamedTuple):
    """Hotspots, the setting that gave them and why, and the demand with each spot's hotspot."""

    setting: ClusterParameters
    reason: str
    hotspots: Hotspots
    demand: Demand
    outlines: Outlines | None = None
    #: Whether more stations would have done better than the search was allowed.
    is_capped: bool = False


Attempt: TypeAlias = Callable[[ClusterParameters], FoundHotspots]


def cluster(demand: Demand, setting: ClusterParameters) -> tuple[Hotspots, Demand]:
    """The hotspots at one setting, and the demand with each spot's hotspot."""
    if setting.eps_m is not None:
        label = partial(dbscan_spots, setting.eps_m, setting.min_samples)
        return number_hotspots(demand.clustered(label, setting.eps_m))
    here = local(demand)
    return number_hotspots(
        here.labelled(Hierarchy(here.spots, here.workers).cut(setting.min_samples))
    )


def find_hotspots(
    demand: Demand,
    sample: Sample,
    asked: ClusterSettings,
    judge: Judge,
    walk_m: float,
    workers: Workers,
    *,
    brief: bool = False,
) -> FoundHotspots:
    """Cluster with the parameters that were given, and search for those that were not.

    A `brief` search is for hotspots that are only shown, and do not become the stations.
    """
    eps_m = None if isinstance(asked.eps_m, str) else asked.eps_m
    if asked.eps_m == "knee":
        k = asked.min_samples or DEFAULT_K
        knee_m = k_distances(local(demand).spots, k, workers).knee_m
        if knee_m is None:
            raise InputError(
                "The k-distance curve has no knee. Use --eps auto, or give a distance."
            )
        reason = f"eps is the knee of the curve of each trip's distance to its {k} nearest."
        return FoundHotspots(
            ClusterParameters(knee_m, k), reason, *cluster(demand, ClusterParameters(knee_m, k))
        )
    if asked.min_samples and (eps_m or asked.method == "hdbscan"):
        setting = ClusterParameters(eps_m, asked.min_samples)
        return FoundHotspots(setting, "The parameters were given.", *cluster(demand, setting))
    most = search.most_hotspots(asked.max_stations, judge.fixed)
    if asked.method == "hdbscan":
        return _search_hdbscan(local(demand), asked, Trials(local(demand).spots, judge, most))
    # On few positions the whole search is quick.
    brief &= sample.spots.points.size > search.BRIEF_POSITIONS
    positions = search.BRIEF_POSITIONS if brief else search.SAMPLE_POSITIONS
    bench = Bench(search.search_sample(demand, sample, asked.min_samples, positions), judge, most)
    trials = search.search_dbscan(bench, eps_m, asked.min_samples, walk_m, workers, brief=brief)
    best = _best(trials, judge, lambda t: bench.run(t.eps_m or 0, t.min_samples, exactly=True))
    reason = _reason(trials, asked, bench.share)

    def attempt(setting: ClusterParameters) -> FoundHotspots:
        return FoundHotspots(
            setting, reason, *cluster(demand, setting), is_capped=_is_capped(trials)
        )

    found = attempt(ClusterParameters(best.eps_m, best.min_samples))
    if bench.share < 1 and best.stations and not asked.min_samples:
        found = _fit_to_all_trips(attempt, found, best, judge)
    return found


def within_limit(found: FoundHotspots) -> FoundHotspots:
    """Refuse more hotspots than a plan can hold."""
    if (count := found.hotspots.centres.size) > MAX_HOTSPOTS:
        raise InputError(
            f"These parameters give {count:,} hotspots, over a plan's limit of {MAX_HOTSPOTS:,}. "
            "Raise --min-samples or --eps."
        )
    return found


def _best(trials: list[Trial], judge: Judge, judge_exactly: Callable[[Trial], Trial]) -> Trial:
    """The best trial. If none gives a station, the loosest of those with the fewest hotspots."""
    leaders = search.ranked(trials)
    if judge.is_rough:
        # A rough verdict can favour one eps throughout, so the best of each is judged again.
        by_access = sorted(leaders, key=lambda trial: -trial.access)
        of_each_eps = {trial.eps_m: trial for trial in reversed(by_access)}.values()
        again = dict.fromkeys([*leaders[:_JUDGED_AGAIN], *by_access[:_JUDGED_AGAIN], *of_each_eps])
        leaders = search.ranked(map(judge_exactly, again))
    if leaders:
        return leaders[0]
    return min(trials, key=lambda t: (t.hotspots, t.min_samples / (t.eps_m or 1) ** 2))


def _is_capped(trials: list[Trial]) -> bool:
    """Whether the cap held back the setting with the best access."""
    return max(trials, key=lambda trial: (trial.access, trial.capped)).capped


def _fit_to_all_trips(
    attempt: Attempt, found: FoundHotspots, trial: Trial, judge: Judge
) -> FoundHotspots:
    """A sample shows more hotspots than all the trips do, so they may need a lower min_samples."""
    verdict, boldness = judge(found.hotspots.most_counted_first), 0.7
    for _ in range(_MOST_ADJUSTMENTS):
        if verdict.access > trial.access - search.WORTHWHILE_ACCESS:
            break
        shown = min(max(found.hotspots.centres.size / trial.hotspots, 0.5), 0.9)
        size = math.ceil(found.setting.min_samples * shown**boldness)
        other = attempt(found.setting._replace(min_samples=size))
        if (
            new := judge(other.hotspots.most_counted_first)
        ).access > verdict.access or not verdict.stations:
            reason = f"{other.reason} It was then adjusted to fit all the trips."
            found, verdict = other._replace(reason=reason), new
        else:
            boldness /= 2
    return found


def _search_hdbscan(demand: LocalDemand, asked: ClusterSettings, labelled: Trials) -> FoundHotspots:
    hierarchy = Hierarchy(demand.spots, demand.workers)
    trials = search.search_hdbscan(hierarchy, labelled)

    def judge_exactly(trial: Trial) -> Trial:
        labels = hierarchy.cut(trial.min_samples).labels
        return labelled.of(labels, None, trial.min_samples, exactly=True)

    size = _best(trials, labelled.judge, judge_exactly).min_samples
    found = number_hotspots(demand.labelled(hierarchy.cut(size)))
    reason = _reason(trials, asked, 1.0)
    return FoundHotspots(
        ClusterParameters(None, size), reason, *found, is_capped=_is_capped(trials)
    )


def _reason(trials: list[Trial], asked: ClusterSettings, share: float) -> str:
    """Why the search chose as it did, in words for the summary."""
    tried = f"{counted(len(trials), 'setting')} {'was' if len(trials) == 1 else 'were'} tried" + (
        f" on a sample of {share:.2%} of the trips" if share < 1 else ""
    )
    if not search.ranked(trials):
        return f"{tried}, and none gave a hotspot that earns a station."
    return (
        f"{tried}. This one needs the fewest stations to come within half a point of the best "
        f"access, with at most {counted(asked.max_stations, 'station')}."
    )
