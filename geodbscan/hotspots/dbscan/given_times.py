"""Read the times that an estimator is given, as numbers that can be subtracted exactly."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from geodbscan.errors import InputError
from geodbscan.hotspots.dbscan.given_points import shapes_of
from geodbscan.hotspots.dbscan.time_limit import Moments
from geodbscan.inputs.vocabulary import meaning

#: Past this a double cannot hold whole seconds. Such numbers are datetimes turned to nanoseconds.
_MOST_SECONDS = 2**53
_MOST_TICKS = 2**63 - 1
#: The units in which pandas holds datetimes.
_TICKS_PER_S = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
#: What pandas calls the contents of a column of objects.
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal")
_DATETIMES = ("datetime", "datetime64", "date")
_DURATIONS = ("timedelta", "timedelta64")
#: The kinds of word that name a column of times.
_TIME_WORDS = {"clock", "instant", "date"}


class GivenTimes(NamedTuple):
    """Each row's time and the limit between neighbours: both seconds, or both whole ticks."""

    times: Moments
    eps: float


def split_off_times(X: Any) -> tuple[Any, pd.Index]:
    """Part the positions in `X` from its times.

    Parameters
    ----------
    X
        Rows of latitude, longitude and time, or a GeoDataFrame or GeoSeries with times.

    Returns
    -------
    positions, times
        For `read_points` and `read_times`.

    Raises
    ------
    InputError
        If it is not clear which column holds the times.
    """
    if shapes_of(X) is not None:
        return X, _times_beside_shapes(pd.DataFrame(X))
    try:
        table = pd.DataFrame(X, copy=False)
    except (TypeError, ValueError) as fault:
        raise InputError(f"X must be rows of latitude, longitude and time: {fault}") from None
    if table.shape[1] != 3:
        raise InputError(f"X needs 3 columns, latitude, longitude and time, not {table.shape[1]}.")
    return table.iloc[:, :2], pd.Index(table.iloc[:, 2])


def _times_beside_shapes(table: pd.DataFrame) -> pd.Index:
    """The column of datetimes, or else the one named as a time, or the index, or the only one."""
    others = [column for _, column in table.items() if column.dtype.name != "geometry"]
    dated = [column for column in others if _contents(column) in _DATETIMES]
    named = [column for column in others if _TIME_WORDS & set(meaning(str(column.name)).kinds)]
    indexed = [table.index] if isinstance(table.index, pd.DatetimeIndex) else []
    likeliest = dated or named or indexed or others
    if len(likeliest) == 1:
        return pd.Index(likeliest[0])
    if not likeliest:
        raise InputError("X has points and no times. Pass a GeoDataFrame with a column of times.")
    names = ", ".join(str(column.name) for column in likeliest)
    raise InputError(
        f"The times in X could be any of {names}. Pass only its geometry and its column of times."
    )


def _contents(column: Any) -> str:
    """What a column holds, in the words of pandas' `infer_dtype`."""
    by_type = {"M": "datetime", "m": "timedelta"}
    return by_type.get(column.dtype.kind) or str(pd.api.types.infer_dtype(column))


def read_times(column: pd.Index, eps_s: float) -> GivenTimes:
    """Read and check a column of times.

    Parameters
    ----------
    column
        At least one number of seconds, datetime or duration. A datetime with a zone is an instant,
        and one without is read as its clock shows.
    eps_s
        The limit between neighbours in seconds. It may be infinite.

    Returns
    -------
    GivenTimes
        Datetimes and durations become whole ticks of their own unit, so nothing is rounded.

    Raises
    ------
    InputError
        If a time is missing or is none of those.
    """
    if column.hasnans:
        raise InputError(f"Row {column.isna().argmax()} of X has no time. Drop such rows.")
    if isinstance(column, pd.CategoricalIndex):
        column = column.astype(column.categories.dtype)
    contents = _contents(column)
    if contents in _NUMBERS:
        return GivenTimes(_seconds(column), float(eps_s))
    if contents in _DATETIMES:
        return _in_ticks(_instants(column), eps_s)
    if contents in _DURATIONS:
        return _in_ticks(pd.TimedeltaIndex(column).to_numpy(), eps_s)
    raise InputError(
        f"The times in X must be all seconds or all datetimes, and they are {contents}, such as "
        f"{column[0]!r}. pandas.to_datetime reads text."
    )


def _seconds(column: pd.Index) -> Moments:
    """Numbers as doubles."""
    seconds = np.array(column, np.float64)
    row = np.abs(seconds).argmax()
    if abs(seconds[row]) > _MOST_SECONDS:
        raise InputError(
            f"Row {row} of X has the time {seconds[row]:g}, which is too large for seconds. "
            "If it was a datetime, pass the rows as a DataFrame, which keeps its type."
        )
    return seconds


def _instants(column: pd.Index) -> Any:
    """Datetimes as numpy's, in UTC if they have zones."""
    if column.dtype == object and len({getattr(t, "tzinfo", None) is None for t in column}) > 1:
        raise InputError("Some times in X have a time zone and some do not. Give them all one.")
    try:
        in_utc = pd.DatetimeIndex(pd.to_datetime(column, utc=True, cache=False))
    except ValueError as fault:
        raise InputError(f"The times in X cannot be read: {fault}") from None
    return in_utc.tz_convert(None).to_numpy()


def _in_ticks(times: Any, eps_s: float) -> GivenTimes:
    """numpy's datetimes or durations as ticks from the first, and the most ticks in `eps_s`."""
    unit, _ = np.datetime_data(times.dtype)
    ticks = times.view(np.int64)
    span = int(ticks.max()) - int(ticks.min())
    if span > _MOST_TICKS:
        raise InputError(
            f"The times in X run from {times.min()} to {times.max()}, which is too long to count "
            f"in {unit}. Drop any placeholders, or use a coarser unit."
        )
    if eps_s == math.inf:
        return GivenTimes(ticks - ticks.min(), span)
    # By its digits, since the double 0.3 is a little under 300 ms.
    return GivenTimes(ticks - ticks.min(), math.floor(Fraction(str(eps_s)) * _TICKS_PER_S[unit]))
