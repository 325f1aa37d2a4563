"""How many bays a rank needs.

A rank is one queue, first in, first out (M/M/1/K). Taxis come at random and drive on if all K bays
are taken. Riders come at random and take the first taxi, at the rate that makes a taxi's mean wait
the dwell. With r taxis to a rider, the chance of n taxis in the rank is in proportion to r^n.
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
    dwell_s: float
    sample_share: float  # how much of all trips the file holds
    stand_share: float  # how many riders would use a stand
    #: The most bays at a station that has no number of its own.
    max_bays: float = np.inf

    def taxis(self, trips: Floats) -> Floats:
        """The taxis that come to a stand, for so many of the file's trips."""
        return trips / self.sample_share * self.stand_share

    def load(self, taxis_an_hour: Floats) -> Floats:
        """The arrivals times the dwell."""
        return taxis_an_hour * self.dwell_s / 3600

    def limits(self, own_bays: Floats) -> Floats:
        """Each station's most bays, given its own number or NaN. Infinite if it has no limit."""
        return np.where(np.isnan(own_bays), self.max_bays, own_bays)

    def room(self, own_bays: Floats) -> Floats:
        """The taxis an hour that each station can take, given its own number of bays or NaN."""
        return most_load(self.limits(own_bays)) * 3600 / self.dwell_s


def most_load(bays: Floats) -> Floats:
    """The highest load that so many bays can take. Infinitely many take any."""
    listed = np.minimum(bays, _LONG_RANK)
    return np.asarray(_most_loads()[listed.astype(int)] + (bays - listed) / (1 - MOST_TURNED_AWAY))


def refuse_overload(load: Floats) -> None:
    if load.max(initial=0) > MAX_LOAD:
        raise InputError(
            f"A station would hold over the limit of {MAX_LOAD:,} taxis at once. "
            "Check --dwell, --sample-share and --stand-share."
        )


def bays_needed(load: Floats) -> Ints:
    """The fewest bays that turn away few enough taxis. `load` is arrivals times the dwell."""
    most = _most_loads()
    further = np.ceil(np.maximum(load - most[-1], 0) * (1 - MOST_TURNED_AWAY))
    return np.asarray(np.searchsorted(most[:-1], load) + further, np.int64)


@cache
def _most_loads() -> Floats:
    """The highest load that each number of bays can take, from 0 bays to a long rank."""
    from scipy.optimize import brentq

    def chances(ratio: float, bays: int) -> Floats:
        weights = ratio ** np.arange(bays + 1)
        return np.asarray(weights / weights.sum())

    loads = [0.0]
    for bays in range(1, _LONG_RANK + 1):
        ratio = brentq(lambda r, k: chances(r, k)[-1] - MOST_TURNED_AWAY, 0, 2, (bays,))
        # Little's law: the mean queue is the load of the taxis that find room.
        loads.append(float(chances(ratio, bays) @ np.arange(bays + 1)) / (1 - MOST_TURNED_AWAY))
    return np.array(loads)
