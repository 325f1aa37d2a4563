"""Search for the setting whose stations give the best access."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.demand.sampling import Sample, draw_sample, evenly_thinned
from geodbscan.hotspots.hdbscan import Hierarchy
from geodbscan.hotspots.setting_trials import Bench, Trial, Trials

#: More stations must add this much access to be preferred.
WORTHWHILE_ACCESS = 0.005
#: Enough to show a hundred hotspots, and few enough to try some hundreds of settings in seconds.
SAMPLE_POSITIONS = 80_000
#: Enough for hotspots that only describe the demand, while stations are sited another way.
BRIEF_POSITIONS = 30_000
#: With fewer, a trial is nearly all Python, and threads only wait for each other.
_THREADED_POSITIONS = 2000
STEP = "Choosing parameters"
#: Ten values of eps, each 1.6 times the last. See `eps_ladder` for the two ends.
_EPS_IN_WALKS = 2 * 1.6 ** np.arange(-9.0, 1)
#: The ratios between neighbouring settings, at first and at last.
_COARSE, _FINE = 1.6, 1.1
#: Many hotspots get no station, so a setting may have this many for each station that is allowed.
_HOTSPOTS_A_STATION = 3


def _tidy(eps_m: float) -> float:
    return float(f"{eps_m:.2g}")


def eps_ladder(walk_m: float) -> list[float]:
    """From a thirty-fourth of a walk to two walks. Past that no hotspot fits one station."""
    return [_tidy(share * walk_m) for share in _EPS_IN_WALKS]


def least_min_samples(counted: int, share: float = 1.0) -> int:
    """Four, as in the two-per-dimension rule. In a tiny file, a pair already says something."""
    return round((4 if counted >= 100 else 2) / share)


def min_samples_ladder(least: int, most: int) -> list[int]:
    steps = np.arange(np.log(max(most / least, 1)) // np.log(_COARSE) + 1)
    return sorted({round(least * _COARSE**step) for step in steps})


def most_hotspots(most_stations: int, fixed: int) -> int:
    """A setting with more hotspots than this is mostly noise, and is not scored."""
    return _HOTSPOTS_A_STATION * (max(most_stations, 30) + fixed)


def ranked(trials: Iterable[Trial]) -> list[Trial]:
    """Those that give a station, best first.

    Of those that come close to the best access, the best has the fewest stations, and then the
    fewest hotspots that get none.
    """
    useful = sorted(
        {trial for trial in trials if trial.stations},
        key=lambda trial: (-trial.access, trial.hotspots, trial.eps_m, -trial.min_samples),
    )
    close = [trial for trial in useful if trial.access > useful[0].access - WORTHWHILE_ACCESS]
    return sorted(close, key=lambda trial: (trial.stations, trial.hotspots)) + useful[len(close) :]


def _descend(run: Callable[[int], Trial], ladder: list[int], most: int) -> list[Trial]:
    """Lower min_samples until there are over `most` hotspots, or they have run together."""
    trials: list[Trial] = []
    for min_samples in reversed(ladder):
        trials.append(trial := run(min_samples))
        gains = [one.access - trials[0].access for one in trials]
        if trial.hotspots > most or (gains[-1] < max(gains) / 2 and trial.largest_share > 0.3):
            break
    return trials


def _between(run: Callable[[int], Trial], trials: list[Trial], least: int) -> list[Trial]:
    """Narrow min_samples down around the best of some trials that share one eps."""
    trials, ratio = list(trials), _COARSE
    while ratio > 1.04 and (useful := ranked(trials)):
        ratio **= 0.5
        best = max(useful, key=lambda trial: trial.access).min_samples
        near = {max(round(best / ratio), least), round(best * ratio)}
        trials += map(run, sorted(near - {trial.min_samples for trial in trials}))
    return trials


def search_sample(
    demand: Demand, sample: Sample, min_samples: int | None, positions: int
) -> Sample:
    """A sample of so many positions, or more if a given min_samples would mean nothing in it."""
    if min_samples is None:
        spots, share = evenly_thinned(sample.spots, positions)
        return Sample(spots, sample.share * share)
    if sample.share * min_samples >= 8 or sample.share == 1:
        return sample
    return draw_sample(demand, int(SAMPLE_POSITIONS * min(8 / min_samples / sample.share, 10)))


def search_dbscan(
    bench: Bench,
    eps_m: float | None,
    min_samples: int | None,
    walk_m: float,
    workers: Workers,
    *,
    brief: bool = False,
) -> list[Trial]:
    """Every trial made. Whichever of the two parameters is None is searched.

    A `brief` search keeps to the ladder of eps, and refines only its best rung.
    """
    least, most = least_min_samples(bench.counted, bench.share), bench.trials.most_scored
    is_small = bench.trials.spots.points.size < _THREADED_POSITIONS
    workers = (replace(workers, threads=1) if is_small else workers).doing(STEP)

    def coarse(eps_m: float) -> list[Trial]:
        if min_samples is not None:
            return [bench.run(eps_m, min_samples)]
        return _descend(partial(bench.run, eps_m), min_samples_ladder(least, bench.counted), most)

    def fine(eps_m: float) -> list[Trial]:
        row = rows.get(eps_m) or coarse(eps_m)
        return row if min_samples else _between(partial(bench.run, eps_m), row, least)

    def leaders(count: int) -> list[float]:
        useful = ranked(trial for row in rows.values() for trial in row)
        by_access = sorted(useful, key=lambda trial: -trial.access)
        return list(dict.fromkeys(trial.eps_m or 0.0 for trial in by_access))[:count]

    def explore(search: Callable[[float], list[Trial]], ladder: list[float]) -> None:
        rows.update(zip(ladder, workers.map(search, ladder), strict=True))

    rows: dict[float, list[Trial]] = {}
    explore(coarse, [eps_m] if eps_m else eps_ladder(walk_m))
    explore(fine, leaders(1 if brief else 3))
    for ratio in [] if eps_m or brief else [_COARSE**0.5, _FINE]:
        near = {_tidy(best * ratio**side) for best in leaders(1) for side in (-1, 1)}
        explore(fine, sorted(near - set(rows)))
    return [trial for row in rows.values() for trial in row]


def search_hdbscan(hierarchy: Hierarchy, labelled: Trials) -> list[Trial]:
    """Every trial made in search of the best least size of a hotspot."""
    counted, most = int(labelled.spots.counted.sum()), labelled.most_scored
    least = least_min_samples(counted)

    def run(min_trips: int) -> Trial:
        return labelled.of(hierarchy.cut(min_trips).labels, None, min_trips)

    # Each trial takes a while, so larger sizes are tried only while they may do better.
    ladder = min_samples_ladder(least, counted)
    start = sum(size <= counted * _HOTSPOTS_A_STATION / most for size in ladder) + 1
    trials = _descend(run, ladder[:start], most)
    for size in ladder[start:]:
        if (best := ranked(trials)) and best[0].min_samples * _COARSE**3 < size:
            break
        trials.append(run(size))
    return _between(run, trials, least)
