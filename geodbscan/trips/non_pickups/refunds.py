"""Reject each row that repeats another trip with its fare negated.

A negative fare with no such partner stays: in a sample, it may be all that is left of a real trip.
"""

from functools import partial

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.parts import Parts
from geodbscan._core.sphere import position_hashes
from geodbscan.trips.parsing import RawRows
from geodbscan.trips.rows import KEPT, REFUND

_STEP = "Cleaning"


def reject_refunds(raw: Parts[RawRows]) -> Parts[RawRows]:
    """The rows with the refunds rejected, whichever part or file their trips are in."""
    refunds = np.unique(np.concatenate(list(raw.each(_negative_keys, _STEP))))
    if not len(refunds):
        return raw
    charged = np.concatenate(list(raw.each(partial(_charged, refunds), _STEP)))
    return raw.mapped(partial(_marked, charged), _STEP)


def _keys(raw: RawRows, chosen: Flags) -> Ints:
    """For the chosen rows, a hash of the position, the time and the fare without its sign."""
    if not chosen.any():
        return np.zeros(0, np.uint64)
    keys = position_hashes(raw.points.take(chosen))
    for more in (raw.clock.moments_ms()[chosen], np.abs(raw.fare[chosen]).view(np.int32)):
        keys = pd.util.hash_array(keys + more.astype(np.uint64))
    return keys


def _is_negative(raw: RawRows) -> Flags:
    return np.asarray((raw.fare < 0) & (raw.rejected == KEPT))


def _negative_keys(raw: RawRows) -> Ints:
    return _keys(raw, _is_negative(raw))


def _charged(refunds: Ints, raw: RawRows) -> Ints:
    """Those of the keys that a row with a positive fare has too."""
    keys = _keys(raw, raw.fare > 0)
    return np.asarray(keys[pd.Index(keys).isin(refunds)])


def _marked(charged: Ints, raw: RawRows) -> RawRows:
    rejected = raw.rejected.copy()
    rejected[np.flatnonzero(_is_negative(raw))[np.isin(_negative_keys(raw), charged)]] = REFUND
    return raw._replace(rejected=rejected)
