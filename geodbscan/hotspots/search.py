"""Choose the setting whose centroids give the best access, with no more than so many stations."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from geodbscan._core.workers import Workers
from geodbscan.demand.model import Demand
from geodbscan.demand.sampling import Sample, draw_sample
from geodbscan.hotspots.hdbscan import Hierarchy
from geodbscan.hotspots.trials import Bench, Trial, Trials

#: More stations must add this much access to be preferred.
WORTHWHILE_ACCESS = 0.005
#: Enough to show a hundred hotspots, and few enough to try some hundreds of settings in seconds.
SAMPLE_POSITIONS = 80_000
STEP = "Choosing parameters"
#: Ten values of eps, each 1.6 times the last. See `eps_ladder` for the two ends.
_EPS_IN_WALKS = 2 * 1.6 ** np.arange(-9.0, 1)
#: The ratios between neighbouring settings, at first and at last.
_COARSE, _FINE = 1.6, 1.1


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


def ranked(trials: Iterable[Trial], most_stations: int) -> list[Trial]:
    """Those within the cap, best first: the fewest stations that come close to the best access."""
    allowed = sorted(
        {trial for trial in trials if 0 < trial.hotspots <= most_stations},
        key=lambda trial: (-trial.access, trial.hotspots, trial.eps_m, -trial.min_samples),
    )
    close = [trial for trial in allowed if trial.access > allowed[0].access - WORTHWHILE_ACCESS]
    return sorted(close, key=lambda trial: trial.hotspots) + allowed[len(close) :]


def _descend(run: Callable[[int], Trial], ladder: list[int], most_stations: int) -> list[Trial]:
    """Lower min_samples until there are far too many hotspots, or they have run together."""
    trials: list[Trial] = []
    for min_samples in reversed(ladder):
        trials.append(trial := run(min_samples))
        merged = trial.access < max(t.access for t in trials) / 2 and trial.largest_share > 0.3
        if trial.hotspots > 1.5 * most_stations or merged:
            break
    return trials


def _between(
    run: Callable[[int], Trial], trials: list[Trial], least: int, most_stations: int
) -> list[Trial]:
    """Narrow min_samples down around the best of some trials that share one eps."""
    trials, ratio = list(trials), _COARSE
    while ratio > 1.04 and (allowed := ranked(trials, most_stations)):
        ratio **= 0.5
        best = max(allowed, key=lambda trial: trial.access).min_samples
        near = {max(round(best / ratio), least), round(best * ratio)}
        trials += map(run, sorted(near - {trial.min_samples for trial in trials}))
    return trials


def search_sample(demand: Demand, sample: Sample, min_samples: int | None) -> Sample:
    """A given min_samples must still mean something in the sample, so it may need a larger one."""
    if min_samples is None or sample.share * min_samples >= 8 or sample.share == 1:
        return sample
    return draw_sample(demand, int(SAMPLE_POSITIONS * min(8 / min_samples / sample.share, 10)))


def search_dbscan(
    bench: Bench,
    eps_m: float | None,
    min_samples: int | None,
    most_stations: int,
    walk_m: float,
    workers: Workers,
) -> list[Trial]:
    """Every trial made. Whichever of the two parameters is None is searched."""
    least = least_min_samples(bench.counted, bench.share)
    workers = workers.doing(STEP)

    def at(eps_m: float) -> Callable[[int], Trial]:
        return partial(bench.run, eps_m, most_scored=most_stations)

    def coarse(eps_m: float) -> list[Trial]:
        if min_samples is not None:
            return [at(eps_m)(min_samples)]
        return _descend(at(eps_m), min_samples_ladder(least, bench.counted), most_stations)

    def fine(eps_m: float) -> list[Trial]:
        row = rows.get(eps_m) or coarse(eps_m)
        return row if min_samples else _between(at(eps_m), row, least, most_stations)

    def leaders(count: int) -> list[float]:
        allowed = ranked((trial for row in rows.values() for trial in row), most_stations)
        by_access = sorted(allowed, key=lambda trial: -trial.access)
        return list(dict.fromkeys(trial.eps_m or 0.0 for trial in by_access))[:count]

    def explore(search: Callable[[float], list[Trial]], ladder: list[float]) -> None:
        rows.update(zip(ladder, workers.map(search, ladder), strict=True))

    rows: dict[float, list[Trial]] = {}
    explore(coarse, [eps_m] if eps_m else eps_ladder(walk_m))
    explore(fine, leaders(4))
    for ratio in [] if eps_m else [_COARSE**0.5, _FINE]:
        near = {_tidy(best * ratio**side) for best in leaders(1) for side in (-1, 1)}
        explore(fine, sorted(near - set(rows)))
    return [trial for row in rows.values() for trial in row]


def search_hdbscan(hierarchy: Hierarchy, labelled: Trials, most_stations: int) -> list[Trial]:
    """Every trial made in search of the best least size of a hotspot."""
    counted = int(labelled.spots.counted.sum())
    least = least_min_samples(counted)

    def run(min_trips: int) -> Trial:
        return labelled.of(hierarchy.cut(min_trips).labels, None, min_trips, most_stations)

    # Hotspots larger than this could not come near the cap, and each trial takes a while.
    ladder = min_samples_ladder(least, counted)
    start = sum(size <= counted / most_stations for size in ladder) + 1
    trials = _descend(run, ladder[:start], most_stations)
    if not ranked(trials, most_stations):
        trials += map(run, ladder[start:])
    return _between(run, trials, least, most_stations)
