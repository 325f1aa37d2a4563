"""Settle the parameters, and find the hotspots of all the trips with them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

from geodbscan._core.units import counted, distance_text
from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand, LocalDemand, local
from geodbscan.demand.sampling import Sample
from geodbscan.errors import InputError
from geodbscan.hotspots import search
from geodbscan.hotspots.dbscan import dbscan_spots
from geodbscan.hotspots.hdbscan import Hierarchy
from geodbscan.hotspots.knee import DEFAULT_K, k_distances
from geodbscan.hotspots.outlines import Hotspots, Outlines, number_hotspots
from geodbscan.hotspots.trials import Bench, Judge, Trial, Trials

#: Each hotspot is outlined and gets a station, which for this many takes over a minute.
MAX_HOTSPOTS = 100_000


@dataclass(frozen=True)
class Clustering:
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


class Setting(NamedTuple):
    eps_m: float | None  # None for HDBSCAN
    min_samples: int


class Found(NamedTuple):
    """Hotspots, the setting that gave them and why, and the demand with each spot's hotspot."""

    setting: Setting
    reason: str
    hotspots: Hotspots
    demand: Demand
    outlines: Outlines | None = None


Attempt: TypeAlias = Callable[[Setting], Found]


def cluster(demand: Demand, setting: Setting) -> tuple[Hotspots, Demand]:
    """The hotspots at one setting, and the demand with each spot's hotspot."""
    if setting.eps_m is not None:
        label = partial(dbscan_spots, setting.eps_m, setting.min_samples)
        return number_hotspots(demand.clustered(label, setting.eps_m))
    here = local(demand)
    return number_hotspots(
        here.labelled(Hierarchy(here.spots, here.workers).cut(setting.min_samples))
    )


def find_hotspots(
    demand: Demand, sample: Sample, asked: Clustering, judge: Judge, walk_m: float, workers: Workers
) -> Found:
    """Cluster with the parameters that were given, and search for those that were not."""
    eps_m = None if isinstance(asked.eps_m, str) else asked.eps_m
    if asked.eps_m == "knee":
        k = asked.min_samples or DEFAULT_K
        knee_m = k_distances(local(demand).spots, k, workers).knee_m
        if knee_m is None:
            raise InputError(
                "The k-distance curve has no knee. Use --eps auto, or give a distance."
            )
        reason = f"eps is the knee of the curve of each trip's distance to its {k} nearest."
        return Found(Setting(knee_m, k), reason, *cluster(demand, Setting(knee_m, k)))
    if asked.min_samples and (eps_m or asked.method == "hdbscan"):
        setting = Setting(eps_m, asked.min_samples)
        return Found(setting, "The parameters were given.", *cluster(demand, setting))
    if asked.method == "hdbscan":
        return _search_hdbscan(local(demand), asked.max_stations, judge, walk_m)
    bench = Bench(search.search_sample(demand, sample, asked.min_samples), judge)
    trials = search.search_dbscan(
        bench, eps_m, asked.min_samples, asked.max_stations, walk_m, workers
    )
    reason = _reason(trials, asked.max_stations, walk_m, bench.share)

    def attempt(setting: Setting) -> Found:
        return Found(setting, reason, *cluster(demand, setting))

    best = [Setting(*trial[:2]) for trial in search.ranked(trials, asked.max_stations)]
    least = asked.min_samples or search.least_min_samples(bench.counted)
    widest = Setting(eps_m or search.eps_ladder(walk_m)[-1], least)
    first = best[0] if best else widest
    if asked.min_samples:
        found = _fit_eps(attempt, best, widest, asked.max_stations)
    else:
        found = _fit_min_samples(attempt, first, least, asked.max_stations)
        if bench.share < 1 and found.setting == first:
            found = _use_spare_stations(attempt, found, asked.max_stations, judge)
    if found.setting != first:
        found = found._replace(reason=f"{reason} It was then adjusted to fit all the trips.")
    return found


def within_limit(found: Found) -> Found:
    """Refuse more hotspots than a plan can hold."""
    if (count := found.hotspots.centres.size) > MAX_HOTSPOTS:
        raise InputError(
            f"These parameters give {count:,} hotspots, over a plan's limit of {MAX_HOTSPOTS:,}. "
            "Raise --min-samples or --eps."
        )
    return found


def _fit_eps(attempt: Attempt, best: list[Setting], widest: Setting, most_stations: int) -> Found:
    """The first that keeps to the cap on all the trips. A wide enough eps always does."""
    wider = (widest._replace(eps_m=(widest.eps_m or 1) * 2.0**step) for step in range(64))
    attempts = map(attempt, chain(best[:8], wider))
    return next(found for found in attempts if found.hotspots.centres.size <= most_stations)


def _fit_min_samples(attempt: Attempt, setting: Setting, least: int, most_stations: int) -> Found:
    """Step min_samples, by more each time, until all the trips give from one hotspot to the cap."""
    too_low, too_high, ratio = least - 1, None, 1.02
    while True:
        found, size = attempt(setting), setting.min_samples
        hotspots = found.hotspots.centres.size
        if hotspots > most_stations:
            too_low = size
        elif hotspots or size <= too_low + 1:
            return found
        else:
            too_high = size
        if too_high is None:
            size, ratio = math.ceil(size * ratio), ratio**1.7
        else:
            size = (too_low + too_high + 1) // 2
        setting = setting._replace(min_samples=size)


def _use_spare_stations(attempt: Attempt, found: Found, most_stations: int, judge: Judge) -> Found:
    """A sample shows more hotspots than all the trips do, so a lower min_samples may fit too."""

    def access(found: Found) -> float:
        return judge(found.hotspots.centres)[1]

    boldness = 0.7
    for _ in range(2):
        used = found.hotspots.centres.size / most_stations
        if not 0.5 < used < 0.95:
            break
        setting = Setting(
            found.setting.eps_m, math.ceil(found.setting.min_samples * used**boldness)
        )
        other = attempt(setting)
        fits = other.hotspots.centres.size <= most_stations
        if fits and access(other) >= access(found) + search.WORTHWHILE_ACCESS:
            found = other
        else:
            boldness /= 2
    return found


def _search_hdbscan(demand: LocalDemand, most_stations: int, judge: Judge, walk_m: float) -> Found:
    hierarchy = Hierarchy(demand.spots, demand.workers)
    trials = search.search_hdbscan(hierarchy, Trials(demand.spots, judge), most_stations)
    min_trips = (search.ranked(trials, most_stations) or trials)[0].min_samples
    hotspots, labelled = number_hotspots(demand.labelled(hierarchy.cut(min_trips)))
    reason = _reason(trials, most_stations, walk_m, 1.0)
    return Found(Setting(None, min_trips), reason, hotspots, labelled)


def _reason(trials: list[Trial], most_stations: int, walk_m: float, share: float) -> str:
    """Why the search chose as it did, in words for the summary."""
    tried = f"{counted(len(trials), 'setting')} were tried" + (
        f" on a sample of {share:.2%} of the trips" if share < 1 else ""
    )
    if not search.ranked(trials, most_stations):
        return f"{tried}, and none gave from 1 to {most_stations:,} hotspots."
    return (
        f"{tried}. This one needs the fewest stations to come within half a point of the best "
        f"access, for a straight walk of {distance_text(walk_m)} and at most "
        f"{counted(most_stations, 'hotspot')}."
    )
