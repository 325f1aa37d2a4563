"""Size each station for the busiest hour that recurs each week."""

from typing import Any, NamedTuple, TypedDict

import numpy as np

from geodbscan._core.arrays import Flags, Floats
from geodbscan.demand.model import Demand
from geodbscan.evaluation.bays.capacity import station_capacity
from geodbscan.evaluation.bays.queueing import BAY_M, BaySizing, bays_needed, refuse_overload
from geodbscan.stations.table import Stations
from geodbscan.walking.kerbs import Kerbs
from geodbscan.walking.model import Walking

#: The wait and the share of riders are guesses, so each is also tried at these multiples.
_GUESS_FACTORS = (0.5, 1, 2)


class BaysUnderGuess(TypedDict):
    """The bays that all the stations would need under other guesses."""

    dwell_s: float
    stand_share: float
    bays_needed: int


class StationBays(NamedTuple):
    """The bays of a plan's stations.

    Attributes
    ----------
    columns
        For the station table: `peak_taxis_per_hour`, `bays`, `bays_needed` and `kerb_m`. It also
        has `over_capacity` if any station has a limit.
    under_other_guesses
        The total of `bays_needed` with the dwell and stand share halved, as given, and doubled.
    """

    columns: dict[str, Any]
    under_other_guesses: list[BaysUnderGuess]


def size_stations(
    demand: Demand,
    stations: Stations,
    trips_an_hour: Floats,
    sizing: BaySizing,
    walking: Walking,
    kerbs: Kerbs | None,
    departures_an_hour: Floats | None = None,
    own_dwell_s: Floats | None = None,
) -> StationBays:
    """Say how many bays each station needs, and how many it has or can be given.

    What a station needs depends on its own trips alone. A stand has the bays that were given for
    it. Any other station gets enough for its own taxis and those that full neighbours send on, up
    to its limit.

    Parameters
    ----------
    demand, stations
        Demand whose spots know their nearest of these stations.
    trips_an_hour
        The served trips, of shape (stations, 168), from `weekly_rates`.
    sizing
        The dwell, the shares and the limit on bays.
    walking
        Says which other stations are in reach of a taxi that finds its own full.
    kerbs
        If known, a new station gets no more bays than its kerb holds.
    departures_an_hour
        Like `trips_an_hour`, with NaN where they are not known. These riders did use the stand, so
        they take the place of its trips and of the stand share.
    own_dwell_s
        By station, a wait that takes the place of the sizing's, or NaN.

    Returns
    -------
    StationBays

    Raises
    ------
    InputError
        If a station's load is so high that an option must have been mistyped.
    """
    taxis = sizing.taxis(trips_an_hour)
    is_recorded = np.zeros(stations.size, bool)
    if departures_an_hour is not None:
        is_recorded = ~np.isnan(departures_an_hour[:, 0])
        taxis[is_recorded] = departures_an_hour[is_recorded] / sizing.sample_share
    # A taxi that waits twice as long takes the room of two.
    stay = 1.0 if own_dwell_s is None else np.nan_to_num(own_dwell_s / sizing.dwell_s, nan=1.0)
    peak = taxis.max(axis=1)
    load = sizing.load(peak) * stay
    refuse_overload(load)
    needed = bays_needed(load)
    given_bays = stations.places.bays
    limit = sizing.limits(given_bays)
    if kerbs:
        limit_on_kerb = np.fmin(limit, kerbs.room_m(stations.points) // BAY_M)
        limit = np.where(stations.existing, limit, limit_on_kerb)
    bays = needed
    overflow = {}
    if np.isfinite(limit).any():
        capacity = station_capacity(demand, taxis, sizing, walking.walk_m)
        room = sizing.room(limit) / stay
        # Taxis move on only in hours when a station is full. If there is none, any hour will do.
        full_hours = np.flatnonzero((taxis > room[:, None]).any(axis=0)).tolist() or [0]
        pairs = capacity.pairs(walking.catchments(stations.points, walking.walk_m))
        fit = capacity.fit(pairs, room, full_hours)
        peak_taken = (taxis[:, full_hours] + (fit.taken - fit.nearest).T).max(axis=1)
        bays = np.minimum(bays_needed(sizing.load(np.maximum(peak, peak_taken)) * stay), limit)
        is_fixed = stations.existing & ~np.isnan(given_bays)
        bays = np.where(is_fixed, given_bays, bays).astype(np.int64)
        overflow = {"over_capacity": fit.over_capacity.round(2)}
    columns = {"peak_taxis_per_hour": peak.round(2), "bays": bays, "bays_needed": needed}
    return StationBays(
        columns | {"kerb_m": bays * BAY_M} | overflow,
        _under_other_guesses(load, is_recorded, sizing),
    )


def _under_other_guesses(
    load: Floats, is_recorded: Flags, sizing: BaySizing
) -> list[BaysUnderGuess]:
    """With the wait and the share of riders each halved, as given, and doubled.

    The share changes nothing at a stand whose departures are recorded.
    """
    shares = sorted({min(sizing.stand_share * factor, 1.0) for factor in _GUESS_FACTORS})
    scales = [np.where(is_recorded, 1, share / sizing.stand_share) for share in shares]
    return [
        {
            "dwell_s": sizing.dwell_s * factor,
            "stand_share": share,
            "bays_needed": int(bays_needed(load * factor * scale).sum()),
        }
        for factor in _GUESS_FACTORS
        for share, scale in zip(shares, scales, strict=True)
    ]
