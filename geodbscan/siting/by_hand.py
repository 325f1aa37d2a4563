"""Hold stations that a person placed to the rules that siting follows."""

import numpy as np

from geodbscan._core.arrays import Flags, Ints
from geodbscan._core.sphere import distance_m
from geodbscan._core.units import distance_text
from geodbscan.errors import InputError, Notice, notice
from geodbscan.siting.constraints.rules import Rules
from geodbscan.stations.edits import Placed, moved_to
from geodbscan.stations.table import Stations
from geodbscan.walking.kerbs import STEP_M
from geodbscan.walking.streets import OFF_STREET_M


def held_to_rules(stations: Stations, placed: Ints, rules: Rules) -> tuple[Stations, list[Notice]]:
    """Put the stations whose positions were typed on a kerb, and refuse any that break a rule.

    Parameters
    ----------
    stations, placed
        All the stations, and how each was `Placed`. Those placed by hand must keep the spacing.
        They and every other new station must stand where the rules allow.
    rules
        Where a new station may stand.

    Returns
    -------
    stations
        The same rows.
    notices
        Warnings about stations that were taken to have moved, and others that break the spacing.
    """

    def refuse(broken: Flags, objection: str) -> None:
        if broken.any():
            station = stations.label(int(broken.argmax()))
            raise InputError(f"{station} is {objection}. Choose another place for it.")

    if not stations.size:
        return stations, []
    by_hand = placed == Placed.BY_HAND
    is_typed = by_hand | (placed == Placed.IN_OWN_TABLE)
    kerb, on_street = rules.stand(stations.points)
    off_street = f"over {distance_text(OFF_STREET_M)} from every kerb where a rank could be built"
    refuse(is_typed & ~on_street, off_street)
    # With no kerb in reach, it more likely lies beyond the streets that were read for these trips.
    left_kerb = (placed == Placed.ON_A_KERB_BEFORE) & on_street
    left_kerb &= distance_m(stations.points, kerb) > STEP_M
    rows = np.flatnonzero(left_kerb)
    stations = moved_to(stations, rows, kerb.take(rows))
    lat, lon = np.where(is_typed, kerb, stations.points)
    stations = stations.changed(lat=lat, lon=lon)
    for rule in rules.closed:
        refuse((by_hand | ~stations.existing) & ~rule.allows(stations.points), rule.objection)
    crowded = rules.crowded(stations.points)
    refuse(by_hand & crowded, "closer to another station than --spacing allows")
    notices = []
    if left_kerb.any():
        notices.append(notice("put_back_on_kerbs", stations=stations.numbers[left_kerb].tolist()))
    too_close = int((crowded & ~stations.existing).sum())
    if too_close:
        notices.append(notice("base_breaks_spacing", count=too_close, spacing_m=rules.spacing_m))
    return stations, notices
