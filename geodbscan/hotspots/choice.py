"""Settle the parameters, and find the hotspots of all the trips with them.

The parameters are given by the user, read from the knee of the k-distance curve (`knee`), or
searched for on a sample (`search`). The best setting of a search is then run on all the trips, and
its min_samples is lowered if they do clearly worse than the sample did.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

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
from geodbscan.hotspots.setting_trials import Judge, SampleDbscan, Trial, TrialScorer

#: Each hotspot is outlined and gets a station, which for this many takes over a minute.
MAX_HOTSPOTS = 100_000
#: So many of the leading settings have their walks measured by street, which is slow.
_JUDGED_AGAIN = 5
#: How often min_samples may be adjusted after the search. Each time clusters all the trips again.
_MOST_ADJUSTMENTS = 2
#: An adjustment multiplies min_samples by a power of the share of the sample's hotspots that all
#: the trips show. These are the first power, and the limits that the share is held within.
_FIRST_POWER = 0.7
_LEAST_SHOWN, _MOST_SHOWN = 0.5, 0.9


@dataclass(frozen=True)
class ClusterSettings:
    """What the user asks of the hotspots.

    Attributes
    ----------
    method
        "dbscan" or "hdbscan".
    eps_m
        Metres, or "auto" to search for it, or "knee" to read it from the k-distance curve.
    min_samples
        In trips. With None it is searched for, or with "knee" it is `DEFAULT_K`.
    max_stations
        The most new stations that a search may plan for.
    """

    method: str
    eps_m: float | str
    min_samples: int | None
    max_stations: int

    @property
    def is_searched(self) -> bool:
        """Whether a parameter is left for the search to choose."""
        is_open = self.min_samples is None or (self.method == "dbscan" and self.eps_m == "auto")
        return is_open and self.eps_m != "knee"

    def in_units(self, unit: int) -> "ClusterSettings":
        """The same settings, for demand that is counted in units of so many trips."""
        if self.min_samples is None:
            return self
        return replace(self, min_samples=math.ceil(self.min_samples / unit))


class ClusterParameters(NamedTuple):
    """One setting of the clustering. For HDBSCAN, `eps_m` is None."""

    eps_m: float | None
    min_samples: int


class FoundHotspots(NamedTuple):
    """The hotspots of all the trips, and how they were found.

    Attributes
    ----------
    setting, reason
        The parameters, and why those, in words for the summary.
    hotspots, demand
        As `cluster` returns them.
    outlines
        None unless they are known already, as for a saved plan.
    is_capped
        Whether more stations would have done better than the search was allowed.
    """

    setting: ClusterParameters
    reason: str
    hotspots: Hotspots
    demand: Demand
    outlines: Outlines | None = None
    is_capped: bool = False


def cluster(demand: Demand, setting: ClusterParameters) -> tuple[Hotspots, Demand]:
    """Find the hotspots at one setting. HDBSCAN needs the demand to be in this process.

    Returns
    -------
    hotspots : Hotspots
        Busiest first.
    demand : Demand
        With each spot's `core`, and its `hotspot` as a row of those, or -1.
    """
    if setting.eps_m is not None:
        label = partial(dbscan_spots, setting.eps_m, setting.min_samples)
        return number_hotspots(demand.clustered(label, setting.eps_m))
    here = local(demand)
    clusters = Hierarchy(here.spots, here.workers).cut(setting.min_samples)
    return number_hotspots(here.labelled(clusters))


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

    Parameters
    ----------
    demand, sample
        All the trips, and a sample of them for DBSCAN's search.
    judge
        Scores each setting that is tried.
    walk_m
        The walking distance, which sets the range of eps to search.
    brief
        Search less, for hotspots that are only shown and do not become the stations.

    Returns
    -------
    FoundHotspots
        Without outlines. There may be no hotspot at all.

    Raises
    ------
    InputError
        If eps is "knee" and the curve has none, or there are too many trips for HDBSCAN.
    """
    if asked.eps_m == "knee":
        return _at_knee(demand, asked.min_samples or DEFAULT_K, workers)
    eps_m = None if isinstance(asked.eps_m, str) else asked.eps_m
    if asked.min_samples and (eps_m or asked.method == "hdbscan"):
        setting = ClusterParameters(eps_m, asked.min_samples)
        return FoundHotspots(setting, "The parameters were given.", *cluster(demand, setting))
    most_hotspots = search.most_hotspots(asked.max_stations, judge.fixed)
    if asked.method == "hdbscan":
        return _search_hdbscan(local(demand), asked, judge, most_hotspots)

    # On few positions the whole search is quick.
    brief = brief and sample.spots.points.size > search.BRIEF_POSITIONS
    positions = search.BRIEF_POSITIONS if brief else search.SAMPLE_POSITIONS
    sample = search.search_sample(demand, sample, asked.min_samples, positions)
    dbscan = SampleDbscan(sample, judge, most_hotspots)
    trials = search.search_dbscan(dbscan, eps_m, asked.min_samples, walk_m, workers, brief=brief)
    best = _best(trials, judge, lambda t: dbscan.run(t.eps_m or 0, t.min_samples, exactly=True))
    setting = ClusterParameters(best.eps_m, best.min_samples)
    reason = _reason(trials, asked, sample.share)
    chosen = FoundHotspots(setting, reason, *cluster(demand, setting), is_capped=_is_capped(trials))
    if sample.share < 1 and best.stations and not asked.min_samples:
        return _fit_to_all_trips(demand, chosen, best, judge)
    return chosen


def within_limit(found: FoundHotspots) -> FoundHotspots:
    """Return the hotspots as they are, or raise InputError if there are over `MAX_HOTSPOTS`."""
    count = found.hotspots.centres.size
    if count > MAX_HOTSPOTS:
        raise InputError(
            f"These parameters give {count:,} hotspots, over a plan's limit of {MAX_HOTSPOTS:,}. "
            "Raise --min-samples or --eps."
        )
    return found


def _at_knee(demand: Demand, k: int, workers: Workers) -> FoundHotspots:
    """Cluster with min_samples `k`, and eps at the knee of the k-distance curve."""
    knee_m = k_distances(local(demand).spots, k, workers).knee_m
    if knee_m is None:
        raise InputError("The k-distance curve has no knee. Use --eps auto, or give a distance.")
    setting = ClusterParameters(knee_m, k)
    reason = f"eps is the knee of the curve of each trip's distance to its {k} nearest."
    return FoundHotspots(setting, reason, *cluster(demand, setting))


def _best(trials: list[Trial], judge: Judge, judge_exactly: Callable[[Trial], Trial]) -> Trial:
    """The best trial.

    If none gives a station, it is the one with the fewest hotspots, and of those the one that asks
    for the lowest density.
    """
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
    """Whether the limit on stations held back the setting with the best access."""
    return max(trials, key=lambda trial: (trial.access, trial.capped)).capped


def _fit_to_all_trips(
    demand: Demand, chosen: FoundHotspots, trial: Trial, judge: Judge
) -> FoundHotspots:
    """Lower min_samples while all the trips give clearly less access than the sample's `trial`.

    A sample is lumpier than all the trips, so at the same setting it shows more hotspots.
    """
    verdict = judge(chosen.hotspots.most_counted_first)
    reason = f"{chosen.reason} It was then adjusted to fit all the trips."
    power = _FIRST_POWER
    for _ in range(_MOST_ADJUSTMENTS):
        if verdict.access > trial.access - search.WORTHWHILE_ACCESS:
            break
        shown = min(max(chosen.hotspots.centres.size / trial.hotspots, _LEAST_SHOWN), _MOST_SHOWN)
        min_samples = math.ceil(chosen.setting.min_samples * shown**power)
        setting = ClusterParameters(trial.eps_m, min_samples)
        hotspots, labelled = cluster(demand, setting)
        new_verdict = judge(hotspots.most_counted_first)
        if new_verdict.access > verdict.access or not verdict.stations:
            chosen = FoundHotspots(setting, reason, hotspots, labelled, is_capped=chosen.is_capped)
            verdict = new_verdict
        else:
            power /= 2  # That went too far, so take a smaller step.
    return chosen


def _search_hdbscan(
    demand: LocalDemand, asked: ClusterSettings, judge: Judge, most_hotspots: int
) -> FoundHotspots:
    """Search for HDBSCAN's min_samples on all the trips, and cluster with the best."""
    scorer = TrialScorer(demand.spots, judge, most_hotspots)
    hierarchy = Hierarchy(demand.spots, demand.workers)
    trials = search.search_hdbscan(hierarchy, scorer)

    def judge_exactly(trial: Trial) -> Trial:
        labels = hierarchy.cut(trial.min_samples).labels
        return scorer.score(labels, None, trial.min_samples, exactly=True)

    setting = ClusterParameters(None, _best(trials, judge, judge_exactly).min_samples)
    hotspots, labelled = number_hotspots(demand.labelled(hierarchy.cut(setting.min_samples)))
    reason = _reason(trials, asked, 1.0)
    return FoundHotspots(setting, reason, hotspots, labelled, is_capped=_is_capped(trials))


def _reason(trials: list[Trial], asked: ClusterSettings, share: float) -> str:
    """Why the search chose as it did, in words for the summary."""
    verb = "was" if len(trials) == 1 else "were"
    tried = f"{counted(len(trials), 'setting')} {verb} tried"
    if share < 1:
        tried += f" on a sample of {share:.2%} of the trips"
    if not search.ranked(trials):
        return f"{tried}, and none gave a hotspot that earns a station."
    return (
        f"{tried}. This one needs the fewest stations to come within half a point of the best "
        f"access, with at most {counted(asked.max_stations, 'station')}."
    )
