"""Choose the columns of each table's rides."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from geodbscan.errors import InputError
from geodbscan.inputs.columns import listed, named_column, named_columns
from geodbscan.inputs.vocabulary import end_of_trip, plain
from geodbscan.trips import already_cleaned
from geodbscan.trips.cell_sample import sample_cells
from geodbscan.trips.non_pickups.fares import fare_column
from geodbscan.trips.parsing import ReadJob
from geodbscan.trips.read_settings import ReadSettings
from geodbscan.trips.rides.dropoff_columns import DropoffColumns, choose_dropoff
from geodbscan.trips.rides.duration_columns import find_durations, given_duration
from geodbscan.trips.rides.ride_columns import RideColumns, RoutePace
from geodbscan.trips.rides.ride_settings import RideSettings
from geodbscan.trips.rides.ride_times import RideTimes
from geodbscan.trips.times.time_columns import TimeColumns, reader_for
from geodbscan.trips.times.time_finding import find_dropoff_times, sampled_times

#: The routes of Porto's published file (ECML/PKDD 2015) have a point every 15 s. Only its
#: description says so, which is why the file is known by these columns.
_PORTO_COLUMNS = {"calltype", "originstand", "taxiid", "timestamp", "missingdata", "polyline"}
_PORTO_STEP_S = 15


def with_ride_columns(jobs: list[ReadJob], reading: ReadSettings) -> list[ReadJob]:
    """Choose each table's columns of rides, by the user's options, their names and their cells.

    Returns
    -------
    list of ReadJob
        With `ride` set in all of them if rides are wanted, and otherwise as they were.

    Raises
    ------
    InputError
        If a named column is missing, or if several fit one role equally well.
    """
    given = reading.rides
    if given is None:
        return jobs
    if given.dropoff_time is not None and given.duration is not None:
        raise InputError("Give --dropoff-time or --duration, and not both.")
    if jobs[0].trace:
        if given != RideSettings():
            raise InputError(
                "The rides in GPS traces come from the pings. Leave out --dropoff-lat, "
                "--dropoff-lon, --dropoff-time, --duration and --fare."
            )
        return [replace(job, ride=RideColumns()) for job in jobs]
    samples: dict[tuple[str, ...], dict[int, pa.Array]] = {}
    chosen = []
    for job in jobs:
        sample = samples.get(job.header) or sample_cells(job.table, job.position.columns)
        samples[job.header] = sample
        chosen.append(replace(job, ride=_choose(job, reading, given, sample)))
    return chosen


def _choose(
    job: ReadJob, reading: ReadSettings, given: RideSettings, sample: dict[int, pa.Array]
) -> RideColumns:
    names, file = job.table.names, job.table.name
    dropoff = choose_dropoff(job.table, job.position, given, reading.crs)
    if given.fare is None:
        fare = fare_column(names, {i: sample[i] for i in sample if i != job.weight})
    else:
        fare = named_column(names, given.fare, "--fare", file)
    ride = RideColumns(dropoff, fare=fare)
    if given.duration is not None:
        return ride._replace(duration=given_duration(names, given.duration, file))
    if given.dropoff_time is not None:
        if not job.time.columns:
            raise InputError(
                f"--dropoff-time needs the pickups' times, and {file} has no column that clearly "
                "holds them. Name it with --time."
            )
        columns = named_columns(names, given.dropoff_time, "--dropoff-time", file)
        return ride._replace(times=_ride_times(job, columns, sample))
    return _with_found_durations(job, ride, sample)


def _with_found_durations(
    job: ReadJob, ride: RideColumns, sample: dict[int, pa.Array]
) -> RideColumns:
    """Add the surest source of durations that the table has.

    A duration with a unit comes before a drop-off time, since publishers often round the times.
    """
    names = job.table.names
    sampled = sampled_times(names, sample)
    durations = find_durations(names, sample, [*sampled, *job.time.columns])
    clear = [duration for duration in durations if duration.is_clear(sample)]
    if len(clear) == 1:
        return ride._replace(duration=clear[0])
    columns: list[int] = []
    rivals: list[int] = []
    if job.time.columns and "dropoff" not in (end_of_trip(names[i]) for i in job.time.columns):
        columns, rivals = find_dropoff_times(names, sampled)
    if columns:
        return ride._replace(times=_ride_times(job, columns, sample))
    if rivals:
        raise _tie(job, "drop-off's time", rivals, "--dropoff-time")
    if len(durations) > 1:
        raise _tie(job, "ride's duration", [one.column for one in durations], "--duration")
    if durations:
        return ride._replace(duration=durations[0])
    return ride._replace(pace=_route_pace(names, ride.dropoff))


def _tie(job: ReadJob, what: str, columns: Sequence[int], flag: str) -> InputError:
    choices = listed([job.table.names[column] for column in columns])
    return InputError(f"In {job.table.name} the {what} could be in {choices}. Name it with {flag}.")


def _ride_times(job: ReadJob, columns: list[int], sample: dict[int, pa.Array]) -> RideTimes:
    """How to read the drop-off's time from these columns, beside the pickup's."""
    pickup_reader = job.time.reader
    reader = reader_for(job.table.names, columns, pickup_reader)
    zone = pickup_reader.timezone or already_cleaned.time_zone(job.table)
    return RideTimes.of(job.time, TimeColumns(columns, reader, None, [], []), zone, sample)


def _route_pace(names: Sequence[str], dropoff: DropoffColumns | None) -> RoutePace | None:
    header = [plain(name) for name in names]
    if not (dropoff and dropoff.is_route and set(header) >= _PORTO_COLUMNS):
        return None
    return RoutePace(_PORTO_STEP_S, header.index("missingdata"))
