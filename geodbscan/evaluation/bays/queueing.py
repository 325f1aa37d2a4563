"""How many bays a rank needs.

A rank is one queue, first in, first out (M/M/1/K). Taxis come at random and drive on if all K bays
are taken. Riders come at random and take the first taxi, at the rate that makes a taxi's mean wait
the dwell. With r taxis to a rider, the chance of n taxis in the rank is in proportion to r^n.

The *load* is the taxis that arrive in an hour times the dwell in hours. For each K, the highest
load is found in two steps:

1. Solve for the r at which the rank is full 5% of the time, and so turns away 5% of the taxis.
2. By Little's law, the mean number of taxis in the rank is then 95% of the load.

A station needs the least K whose highest load is at least its own.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from geodbscan._core.arrays import Floats, Ints
from geodbscan.errors import InputError

#: A car's length, and room to pull out.
BAY_M = 5.0
#: The share of arriving taxis that may find a station full.
MOST_TURNED_AWAY = 0.05
#: Far more taxis than any rank holds: a load past it comes from a mistyped share.
MAX_LOAD = 100_000
#: A rank this long is empty under once in a billion, so each further bay just holds one more taxi.
_LONG_RANK = 400


@dataclass(frozen=True)
class BaySizing:
    """The assumptions that turn trips into taxis and taxis into bays.

    Attributes
    ----------
    dwell_s
        A taxi's mean wait at a station.
    sample_share
        The share of all trips that the input holds, from 0 to 1.
    stand_share
        The share of riders who would use a stand, from 0 to 1.
    max_bays
        The most bays at a station that has no number of its own.
    measured
        The names of the figures that were measured from the trips, and not given.
    """

    dwell_s: float
    sample_share: float
    stand_share: float
    max_bays: float = np.inf
    measured: frozenset[str] = frozenset()

    def taxis(self, trips: Floats) -> Floats:
        """The taxis that come to a stand, for so many of the file's trips."""
        return trips / self.sample_share * self.stand_share

    def load(self, taxis_an_hour: Floats) -> Floats:
        """The arrivals times the dwell, which is the mean queue if no taxi were turned away."""
        return taxis_an_hour * self.dwell_s / 3600

    def limits(self, own_bays: Floats) -> Floats:
        """Each station's most bays, given its own number or NaN. Infinite if it has no limit."""
        return np.where(np.isnan(own_bays), self.max_bays, own_bays)

    def room(self, own_bays: Floats) -> Floats:
        """The taxis an hour that each station can take, given its own number of bays or NaN."""
        return _most_load(self.limits(own_bays)) * 3600 / self.dwell_s


def _most_load(bays: Floats) -> Floats:
    """The highest load that so many bays can take. Infinitely many take any."""
    in_table = np.minimum(bays, _LONG_RANK)
    further_load = (bays - in_table) / (1 - MOST_TURNED_AWAY)
    return np.asarray(_load_table()[in_table.astype(int)] + further_load)


def refuse_overload(load: Floats) -> None:
    """Raise InputError if any station's load is over `MAX_LOAD`."""
    if load.max(initial=0) > MAX_LOAD:
        raise InputError(
            f"A station would hold over the limit of {MAX_LOAD:,} taxis at once. "
            "Check --dwell, --sample-share and --stand-share."
        )


def bays_needed(load: Floats) -> Ints:
    """The fewest bays that turn away few enough taxis. `load` is arrivals times the dwell."""
    most_loads = _load_table()
    further_bays = np.ceil(np.maximum(load - most_loads[-1], 0) * (1 - MOST_TURNED_AWAY))
    return np.asarray(np.searchsorted(most_loads[:-1], load) + further_bays, np.int64)


@cache
def _load_table() -> Floats:
    """The highest load that each number of bays can take, from 0 bays to a long rank."""
    from scipy.optimize import brentq

    def chances(ratio: float, bays: int) -> Floats:
        """The chance of each number of taxis in the rank, with `ratio` taxis to a rider."""
        weights = ratio ** np.arange(bays + 1)
        return np.asarray(weights / weights.sum())

    loads = [0.0]
    for bays in range(1, _LONG_RANK + 1):
        ratio = brentq(lambda r, k: chances(r, k)[-1] - MOST_TURNED_AWAY, 0, 2, (bays,))
        # Little's law: the mean queue is the load of the taxis that find room.
        loads.append(float(chances(ratio, bays) @ np.arange(bays + 1)) / (1 - MOST_TURNED_AWAY))
    return np.array(loads)
