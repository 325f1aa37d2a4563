"""Read a plan's trips again with their drop-offs, and choose which to learn from and replay."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.workers import Workers
from geodbscan.errors import InputError, Notice, notice
from geodbscan.fleet.rides import Rides, gather_rides, hours_since_1970
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.options.declared import RideOptions, options_of
from geodbscan.options.settings import FILES, FIRST_FILES, Settings
from geodbscan.plans.fleet_results import GIVEN, LATER_DAYS, SAME_TRIPS
from geodbscan.study.engine import Engine
from geodbscan.study.planning import HeldPlan
from geodbscan.study.source import TripSource, trip_source, with_rides
from geodbscan.trips.loading import Trips
from geodbscan.validation.holdout import split_day

#: With a drop-off for fewer of the rides than this, a replay would be mostly guesses.
_LEAST_DROPOFF_SHARE = 0.5


class ReadRides(NamedTuple):
    """Every input row, the kept ones as rides, and the warnings about reading them."""

    trips: Trips
    rides: Rides
    notices: list[Notice]


@dataclass(frozen=True)
class Split:
    """The rides to learn from, and those to replay.

    Attributes
    ----------
    learnt_hours
        The hours since 1970 that the rides to learn from cover.
    replayed
        None if nothing can be replayed.
    which
        Which trips those are, such as LATER_DAYS, or else why there are none.
    """

    learnt: Rides
    learnt_hours: Ints
    replayed: Rides | None
    which: str


def read_rides(source: TripSource, settings: Settings, workers: Workers) -> ReadRides:
    """Read some trips in this process, with the ride columns that the settings name or imply."""
    trips = with_rides(source, settings).read(Engine.here(workers))
    trips.counts.require_trips()
    return ReadRides(trips, gather_rides(trips), list(trips.origin.warnings))


def plans_rides(plan: HeldPlan, settings: Settings, workers: Workers) -> ReadRides:
    """The trips of a plan, with their drop-offs. They are remembered with the plan's city."""
    named = settings.values(options_of(RideOptions))
    return plan.city.memory.recall("rides", named, partial(_read_again, plan, settings, workers))


def _read_again(plan: HeldPlan, settings: Settings, workers: Workers) -> ReadRides:
    """A plan saves no drop-offs, so read the files that it was made from, if they still hold."""
    held = plan.city.source
    files = plan.settings[FILES] if plan.settings.has(FILES) else plan.settings[FIRST_FILES]
    # A relative path names the plan's own trips.
    has_first_files = isinstance(files, list) and all(map(Path.is_absolute, files))
    if not (held.saved_by and has_first_files):
        return _as_held(plan, read_rides(held, settings, workers))
    if all(split_layer(file)[0].exists() for file in files):
        first = read_rides(trip_source(plan.settings.with_values(files=files)), settings, workers)
        if first.trips.counts.fingerprint == plan.data.counts.fingerprint:
            return first
    saved = read_rides(held, Settings({}), workers)
    return saved._replace(notices=[notice("first_files_are_gone", file=files[0].name)])


def _as_held(plan: HeldPlan, read: ReadRides) -> ReadRides:
    """Check the trips of the plan's own source. If that is a cleaned table, say what it lacks."""
    if read.trips.counts.fingerprint != plan.data.counts.fingerprint:
        raise InputError("The trips have changed since the plan was made from them. Make it again.")
    source = plan.city.source
    is_cleaned = source.saved_by or "geodbscan" in getattr(source.trips, "attrs", ())
    if is_cleaned and not (read.rides.has_dropoff.any() or read.trips.zones):
        return read._replace(notices=[notice("cleaned_trips_have_no_rides")])
    return read


def split_rides(own: ReadRides, given: ReadRides | None) -> Split:
    """Replay the given trips, or else the plan's later days, or else all of the plan's trips."""
    hours, source = own.trips.counts.covered.hours, given or own
    timed = source.rides.take(source.rides.is_timed)
    if source.trips.zones:
        return Split(own.rides, hours, None, "zones")
    if not len(timed.row):
        return Split(own.rides, hours, None, "no dates")
    if timed.has_dropoff.mean() < _LEAST_DROPOFF_SHARE:
        return Split(own.rides, hours, None, "no drop-offs")
    split = None if given else split_day(own.trips.counts.by_date)
    if split is None or not timed.time.min() < split <= timed.time.max():
        return Split(own.rides, hours, timed, GIVEN if given else SAME_TRIPS)
    earlier_hours = hours[hours < hours_since_1970(np.array(split))]
    is_earlier = timed.time < split
    return Split(timed.take(is_earlier), earlier_hours, timed.take(~is_earlier), LATER_DAYS)
