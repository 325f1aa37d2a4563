"""Hold stations that a person placed to the rules that siting follows."""

import numpy as np

from geodbscan._core.arrays import Flags
from geodbscan._core.units import distance_text
from geodbscan.errors import InputError, Notice, notice
from geodbscan.siting.constraints.rules import Rules
from geodbscan.stations.table import Stations
from geodbscan.walking.streets import OFF_STREET_M


def held_to_rules(stations: Stations, by_hand: Flags, rules: Rules) -> Stations:
    """Put the stations that were just moved or added on a kerb, and refuse any that break a rule.

    Parameters
    ----------
    stations, by_hand
        All the stations, and which of them were just placed. Those must keep the spacing. They and
        every other new station must stand where the rules allow.
    rules
        Where a new station may stand.

    Returns
    -------
    Stations
    """

    def refuse(broken: Flags, objection: str) -> None:
        if broken.any():
            station = stations.label(int(broken.argmax()))
            raise InputError(f"{station} is {objection}. Choose another place for it.")

    if not stations.size:
        return stations
    placed, on_street = rules.stand(stations.points)
    off_street = f"over {distance_text(OFF_STREET_M)} from every kerb where a rank could be built"
    refuse(by_hand & ~on_street, off_street)
    lat, lon = np.where(by_hand, placed, stations.points)
    stations = stations.changed(lat=lat, lon=lon)
    for rule in rules.closed:
        refuse((by_hand | ~stations.existing) & ~rule.allows(stations.points), rule.objection)
    if by_hand.any():
        crowded = rules.crowded(stations.points)
        refuse(by_hand & crowded, "closer to another station than --spacing allows")
    return stations


def spacing_notices(stations: Stations, rules: Rules) -> list[Notice]:
    """A warning if any of a base's new stations are closer to another than the spacing."""
    crowded = rules.crowded(stations.points) & ~stations.existing
    if not crowded.any():
        return []
    return [notice("base_breaks_spacing", count=int(crowded.sum()), spacing_m=rules.spacing_m)]
