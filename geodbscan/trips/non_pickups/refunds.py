"""Reject each row that repeats another trip with its fare negated.

A row's *key* is a hash of its position, its time and its fare without the sign. Three passes over
the parts collect the keys of the negative fares, keep those that a positive fare has too, and mark
the negative rows that have one of these.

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
    negative_keys = np.unique(np.concatenate(list(raw.each(_negative_keys, _STEP))))
    if not len(negative_keys):
        return raw
    refund_keys = np.concatenate(list(raw.each(partial(_also_charged, negative_keys), _STEP)))
    return raw.mapped(partial(_with_refunds_rejected, refund_keys), _STEP)


def _keys(raw: RawRows, chosen: Flags) -> Ints:
    """The keys of the chosen rows."""
    if not chosen.any():
        return np.zeros(0, np.uint64)
    keys = position_hashes(raw.points.take(chosen))
    for column in (raw.times.moments_ms()[chosen], np.abs(raw.fare[chosen]).view(np.int32)):
        keys = pd.util.hash_array(keys + column.astype(np.uint64))
    return keys


def _is_negative(raw: RawRows) -> Flags:
    return np.asarray((raw.fare < 0) & (raw.rejected == KEPT))


def _negative_keys(raw: RawRows) -> Ints:
    return _keys(raw, _is_negative(raw))


def _also_charged(negative_keys: Ints, raw: RawRows) -> Ints:
    """Those of the keys that a row with a positive fare has too."""
    keys = _keys(raw, raw.fare > 0)
    return np.asarray(keys[pd.Index(keys).isin(negative_keys)])


def _with_refunds_rejected(refund_keys: Ints, raw: RawRows) -> RawRows:
    negative_rows = np.flatnonzero(_is_negative(raw))
    rejected = raw.rejected.copy()
    rejected[negative_rows[np.isin(_negative_keys(raw), refund_keys)]] = REFUND
    return raw._replace(rejected=rejected)
