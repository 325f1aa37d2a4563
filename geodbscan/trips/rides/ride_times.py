"""Find the drop-off's time, and measure the time since the pickup."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from geodbscan._core.arrays import Floats, Times
from geodbscan.inputs.table import Batch
from geodbscan.trips.times.durations import DAY_S
from geodbscan.trips.times.raw_times import RawTimes
from geodbscan.trips.times.time_columns import TimeColumns

#: For rides that have no date at either end: a day on which no zone changed its clocks.
_ANY_DAY = np.datetime64("2001-01-15")


class RideTimes(NamedTuple):
    """The columns of the pickup's time and of the drop-off's, set to be read on one clock.

    Attributes
    ----------
    zone
        The time zone whose clocks the times show. None if that is UTC or is not known.
    start_is_read
        Whether `start` reads just as the table's own pickup times are read.
    """

    start: TimeColumns
    end: TimeColumns
    zone: str | None
    start_is_read: bool

    @classmethod
    def of(
        cls, start: TimeColumns, end: TimeColumns, zone: str | None, sample: dict[int, pa.Array]
    ) -> "RideTimes":
        """Use UTC if both ends have offsets in the sample, and otherwise the clocks of `zone`."""
        ends = _in_zone(start, "UTC"), _in_zone(end, "UTC")
        if all(_has_offsets(times, sample) for times in ends):
            zone = None
        else:
            ends = _in_zone(start, zone), _in_zone(end, zone)
        return cls(*ends, zone, ends[0].reader == start.reader)

    def read(self, batch: Batch, pickup_times: RawTimes) -> tuple[RawTimes, RawTimes]:
        """A batch's times of pickup and of drop-off, given the first as the table has read them."""
        rows = len(pickup_times.hour)
        start = pickup_times if self.start_is_read else self.start.read(batch, rows)
        return start, self.end.read(batch, rows)


def _in_zone(times: TimeColumns, zone: str | None) -> TimeColumns:
    return times._replace(reader=replace(times.reader, timezone=zone))


def _has_offsets(in_utc: TimeColumns, sample: dict[int, pa.Array]) -> bool:
    """Whether most of the sampled times say how far they are from UTC, as epochs do."""
    if not set(in_utc.columns) <= set(sample):
        return False
    evidence = in_utc.read(Batch(sample), len(sample[in_utc.columns[0]])).evidence
    return evidence["converted"] > evidence["unconverted"]


class Moments(NamedTuple):
    """When one end of some rides may have been.

    Attributes
    ----------
    readings
        One array for each way to read the dates that is still open, with NaT where there is none.
    dateless_s
        The seconds since midnight where there is only a clock time, and otherwise NaN.
    """

    readings: list[Times]
    dateless_s: Floats

    def since_midnight_s(self) -> Floats:
        """The clock time of each row, with or without a date, or NaN."""
        since_s = self.dateless_s
        for times in self.readings:
            since_s = np.where(np.isnan(since_s), _epoch_s(times) % DAY_S, since_s)
        return since_s


def seconds_between(start: Moments, end: Moments, zone: str | None) -> Floats:
    """How long each ride took.

    Parameters
    ----------
    zone
        The time zone whose clocks the times show, so that a change of summer time is allowed for.

    Returns
    -------
    Floats
        The shortest time that any readings of the two ends give, and negative only if all of them
        are. NaN where an end has no time. An end with no date is within a day of the other.
    """
    lengths = []
    for first, last in _dated_pairs(start, end):
        pairs = product(_instants(first, zone), _instants(last, zone))
        lengths += [(stop - begin) / np.timedelta64(1, "s") for begin, stop in pairs]
    every = np.array(lengths)
    shortest = np.fmin.reduce(np.where(every >= 0, every, np.nan))
    return np.asarray(np.where(np.isnan(shortest), np.fmax.reduce(every), shortest))


def _dated_pairs(start: Moments, end: Moments) -> Iterator[tuple[Times, Times]]:
    """Each pair of readings, in which an end with only a clock time has its date from the other."""
    pairs = product(start.readings, end.readings)
    if np.isnan(start.dateless_s).all() and np.isnan(end.dateless_s).all():
        yield from pairs
        return
    by_clock_s = (end.since_midnight_s() - start.since_midnight_s()) % DAY_S
    by_clock = np.round(by_clock_s * 1000).astype("timedelta64[ms]")
    # An earlier clock time is the next day's, or the same day's if the clocks went back.
    for (first, last), ahead in product(pairs, (by_clock, by_clock - np.timedelta64(1, "D"))):
        known = np.where(np.isnat(last), _ANY_DAY, last)
        begin = np.where(np.isnan(start.dateless_s), first, known - ahead)
        yield begin, np.where(np.isnan(end.dateless_s), last, begin + ahead)


def _epoch_s(times: Times) -> Floats:
    return np.asarray((times - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def _instants(times: Times, zone: str | None) -> list[Times]:
    """What a zone's clock times are in UTC. The hour that comes twice gives a second array."""
    if zone is None:
        return [times]
    instants = []
    for is_summer in (True, False):
        local = pd.DatetimeIndex(times).tz_localize(
            zone, ambiguous=np.full(len(times), is_summer), nonexistent="NaT"
        )
        instants.append(np.asarray(local.tz_convert(None), "datetime64[us]"))
    return instants[:1] if np.array_equal(instants[0], instants[1], equal_nan=True) else instants
