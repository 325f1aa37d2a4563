"""Search for the setting whose stations give the best access.

For DBSCAN, on a sample of the trips:

1. Coarse: at each eps of a ladder, lower min_samples rung by rung, until the hotspots are too many
   or have run together.
2. Fine: at the three best values of eps, narrow min_samples down around the best rung.
3. Twice, try an eps on each side of the best one so far, closer each time.

A parameter that the user gave is held fixed. HDBSCAN has no eps, so only min_samples is searched.
`ranked` says which of the trials wins.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.demand.sampling import Sample, draw_sample, evenly_thinned
from geodbscan.hotspots.hdbscan import Hierarchy
from geodbscan.hotspots.setting_trials import SampleDbscan, Trial, TrialScorer

#: More stations must add this much access to be preferred.
WORTHWHILE_ACCESS = 0.005
#: Enough to show a hundred hotspots, and few enough to try some hundreds of settings in seconds.
SAMPLE_POSITIONS = 80_000
#: Enough for hotspots that only describe the demand, while stations are sited another way.
BRIEF_POSITIONS = 30_000
#: With fewer, a trial is nearly all Python, and threads only wait for each other.
_THREADED_POSITIONS = 2000
#: Ten values of eps as multiples of the walking distance, each 1.6 times the last.
_EPS_IN_WALKS = 2 * 1.6 ** np.arange(-9.0, 1)
#: The ratio between the rungs of a ladder.
_RUNG_RATIO = 1.6
#: The ratios to the best eps at which its neighbours are tried, in turn.
_NEIGHBOUR_RATIOS = (_RUNG_RATIO**0.5, 1.1)
#: min_samples is narrowed down until the values tried are this close, as a ratio.
_FINEST_RATIO = 1.04
#: The number of values of eps at which it is narrowed down.
_REFINED_EPS = 3
#: Many hotspots get no station, so a setting may have this many for each station that is allowed.
_HOTSPOTS_A_STATION = 3
#: That limit allows for at least this many stations, however few are asked for.
_LEAST_STATIONS = 30
#: Hotspots have run together if access has fallen back and one holds this share of the trips.
_MERGED_SHARE = 0.3
#: A given min_samples should be at least this many trips of the sample, or chance picks the cores.
_LEAST_IN_SAMPLE = 8
#: To reach that, a sample may grow to this many times `SAMPLE_POSITIONS`.
_MOST_SAMPLE_GROWTH = 10


def _two_digits(eps_m: float) -> float:
    """Round to two significant digits, so that the chosen eps is easy to read and to type."""
    return float(f"{eps_m:.2g}")


def eps_ladder(walk_m: float) -> list[float]:
    """The values of eps to try, in metres: from a thirty-fourth of a walk to two walks.

    Past two walks, no hotspot could be served by one station.
    """
    return [_two_digits(share * walk_m) for share in _EPS_IN_WALKS]


def least_min_samples(counted: int, share: float = 1.0) -> int:
    """The lowest min_samples worth trying for `counted` trips, on a sample of this `share` of them.

    It is four trips of the sample, by the usual rule of two for each dimension. Under 100 trips,
    a pair already says something.
    """
    return round((4 if counted >= 100 else 2) / share)


def _min_samples_ladder(least: int, most: int) -> list[int]:
    """Ascending values from `least` to no more than `most`, each a rung above the last."""
    steps = np.arange(np.log(max(most / least, 1)) // np.log(_RUNG_RATIO) + 1)
    return sorted({round(least * _RUNG_RATIO**step) for step in steps})


def most_hotspots(most_stations: int, fixed: int) -> int:
    """The most hotspots worth scoring, given the new stations allowed and the `fixed` ones.

    A setting that gives more has found mostly noise.
    """
    return _HOTSPOTS_A_STATION * (max(most_stations, _LEAST_STATIONS) + fixed)


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """The distinct trials that give a station, best first.

    Of those within `WORTHWHILE_ACCESS` of the best access, the best has the fewest stations, and
    then the fewest hotspots. The rest follow by access.
    """
    useful = sorted(
        {trial for trial in trials if trial.stations},
        key=lambda trial: (-trial.access, trial.hotspots, trial.eps_m, -trial.min_samples),
    )
    close = [trial for trial in useful if trial.access > useful[0].access - WORTHWHILE_ACCESS]
    return sorted(close, key=lambda trial: (trial.stations, trial.hotspots)) + useful[len(close) :]


def _descend(run: Callable[[int], Trial], ladder: list[int], most: int) -> list[Trial]:
    """Go down a ladder of min_samples until the hotspots are over `most`, or have run together."""
    trials: list[Trial] = []
    for min_samples in reversed(ladder):
        latest = run(min_samples)
        trials.append(latest)
        gains = [trial.access - trials[0].access for trial in trials]
        have_merged = gains[-1] < max(gains) / 2 and latest.largest_share > _MERGED_SHARE
        if latest.hotspots > most or have_merged:
            break
    return trials


def _narrow_down(run: Callable[[int], Trial], trials: list[Trial], least: int) -> list[Trial]:
    """Some trials of one eps, with more at ever closer min_samples on each side of the best."""
    trials = list(trials)
    ratio = _RUNG_RATIO
    while ratio > _FINEST_RATIO and ranked(trials):
        ratio **= 0.5
        best = max(ranked(trials), key=lambda trial: trial.access).min_samples
        near = {max(round(best / ratio), least), round(best * ratio)}
        trials += map(run, sorted(near - {trial.min_samples for trial in trials}))
    return trials


def search_sample(
    demand: Demand, sample: Sample, min_samples: int | None, positions: int
) -> Sample:
    """The sample to search on.

    Parameters
    ----------
    demand, sample
        All the trips, and the sample that has been drawn from them already.
    min_samples
        The user's value, or None if it is to be searched.
    positions
        The size to thin the sample to, if `min_samples` is None.

    Returns
    -------
    Sample
        With a given `min_samples`: `sample` itself, or a larger one if that value would be too few
        of its trips.
    """
    if min_samples is None:
        spots, share = evenly_thinned(sample.spots, positions)
        return Sample(spots, sample.share * share)
    if sample.share * min_samples >= _LEAST_IN_SAMPLE or sample.share == 1:
        return sample
    growth = min(_LEAST_IN_SAMPLE / min_samples / sample.share, _MOST_SAMPLE_GROWTH)
    return draw_sample(demand, int(SAMPLE_POSITIONS * growth))


def search_dbscan(
    dbscan: SampleDbscan,
    eps_m: float | None,
    min_samples: int | None,
    walk_m: float,
    workers: Workers,
    *,
    brief: bool = False,
) -> list[Trial]:
    """Search for DBSCAN's best setting.

    Parameters
    ----------
    eps_m, min_samples
        Each is held fixed, or searched if it is None.
    walk_m
        The walking distance, which sets the ladder of eps.
    brief
        Keep to that ladder, and narrow min_samples down only at its best rung.

    Returns
    -------
    list of Trial
        Every trial that was made.
    """
    least = least_min_samples(dbscan.counted, dbscan.share)
    if dbscan.scorer.spots.points.size < _THREADED_POSITIONS:
        workers = replace(workers, threads=1)
    workers = workers.doing("Choosing parameters")
    by_eps: dict[float, list[Trial]] = {}

    def coarse(eps_m: float) -> list[Trial]:
        if min_samples is not None:
            return [dbscan.run(eps_m, min_samples)]
        ladder = _min_samples_ladder(least, dbscan.counted)
        return _descend(partial(dbscan.run, eps_m), ladder, dbscan.scorer.most_hotspots)

    def fine(eps_m: float) -> list[Trial]:
        trials = by_eps.get(eps_m) or coarse(eps_m)
        return trials if min_samples else _narrow_down(partial(dbscan.run, eps_m), trials, least)

    def best_eps(count: int) -> list[float]:
        useful = ranked(chain.from_iterable(by_eps.values()))
        by_access = sorted(useful, key=lambda trial: -trial.access)
        return list(dict.fromkeys(trial.eps_m or 0.0 for trial in by_access))[:count]

    def explore(search: Callable[[float], list[Trial]], ladder: list[float]) -> None:
        by_eps.update(zip(ladder, workers.map(search, ladder), strict=True))

    explore(coarse, [eps_m] if eps_m else eps_ladder(walk_m))
    explore(fine, best_eps(1 if brief else _REFINED_EPS))
    if not eps_m and not brief:
        for ratio in _NEIGHBOUR_RATIOS:
            near = {_two_digits(best * ratio**side) for best in best_eps(1) for side in (-1, 1)}
            explore(fine, sorted(near - set(by_eps)))
    return list(chain.from_iterable(by_eps.values()))


def search_hdbscan(hierarchy: Hierarchy, scorer: TrialScorer) -> list[Trial]:
    """Search for HDBSCAN's best least size of a hotspot, and return every trial that was made."""
    counted = int(scorer.spots.counted.sum())
    least = least_min_samples(counted)

    def run(min_trips: int) -> Trial:
        return scorer.score(hierarchy.cut(min_trips).labels, None, min_trips)

    # Each trial takes a while. So the descent starts just above one station's even share of the
    # trips, and larger sizes are tried only up to three rungs above the best so far.
    ladder = _min_samples_ladder(least, counted)
    trips_a_station = counted * _HOTSPOTS_A_STATION / scorer.most_hotspots
    start = sum(size <= trips_a_station for size in ladder) + 1
    trials = _descend(run, ladder[:start], scorer.most_hotspots)
    for size in ladder[start:]:
        leaders = ranked(trials)
        if leaders and leaders[0].min_samples * _RUNG_RATIO**3 < size:
            break
        trials.append(run(size))
    return _narrow_down(run, trials, least)
