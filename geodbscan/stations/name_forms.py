"""The words of a name that is made from a named thing nearby: written, read back and in a sentence.

A place can have several such names, from the plainest to the most exact:

    a landmark or stand   By Pier; 100 m north-east of Pier; 100 m north and 100 m east of Pier
    a town                Near central Porto; 300 m north of central Porto; and by two legs
    a district            Docks; Docks, 100 m north of centre; and by two legs
    a zone of trips       Docks; Docks, north part; Docks, inner north part
"""

import math
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from geodbscan._core.units import distance_text

LANDMARK, DISTRICT, STAND, TOWN = "landmark", "district", "stand", "town"
#: What stands in for a town where none is listed.
PICKUPS_MIDDLE = "the pickups' centre"

#: Distances in names are multiples of this: the first for exact trips, and the second for trips
#: that are known only by area.
_STEP_M, _ROUGH_STEP_M = 100, 500
#: The plainest name for a place within so many metres of each kind of thing.
_CLOSE = {
    LANDMARK: (150, "By {}"),
    STAND: (150, "By {}"),
    DISTRICT: (100, "{}"),
    TOWN: (400, "Near {}"),
}
#: As shares of a zone's radius: where its middle ends, and where its far parts begin.
_MIDDLE_SHARE, _FAR_SHARE = 0.4, 0.75
_COMPASS = (
    "north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west",
)  # fmt: skip

_BEARING = f"(?:{'|'.join(_COMPASS)})"
_DISTANCE = "[0-9][0-9.,]* k?m"
_LEG = f"{_DISTANCE} (?:due )?{_BEARING}"
_WAY = f"(?:{_LEG}(?: and {_LEG})?|[Ww]ithin {_DISTANCE})"
_BY = re.compile(r"(?s)By (?P<thing>.+)")
_NEAR = re.compile(r"(?s)Near (?P<thing>.+)")
_AWAY_FROM = re.compile(rf"(?s){_WAY} of (?P<thing>.+)")
_OFF_CENTRE = re.compile(rf"(?s)(?P<thing>.+), {_WAY} of centre")
_PART_OF = re.compile(rf"(?s)(?P<thing>.+), (?P<part>(?:far |inner )?{_BEARING} part)")
#: What follows a street in a name. See `compose_name`.
_AFTER_STREET = re.compile(rf", (?:{_BEARING} side|between |near |by |{_WAY} of (?!centre$))")


#: Thousands of stations have only a few distances between them.
_distance = lru_cache(maxsize=1024)(distance_text)


class Offset(NamedTuple):
    """How a place lies from a named thing. Only a district has a `radius_m`."""

    kind: str
    thing: str
    east_m: float
    north_m: float
    radius_m: float


def town_middle(town: str) -> str:
    """What to call a town's listed position. A place north of that may well be in the town."""
    return f"central {town}"


def stand(name: str) -> str:
    """What to call an existing stand, in the name of another place."""
    if re.search(r"(?i)\b(stand|rank)\b", name):
        return name
    return f"the {name.removeprefix('The ')} stand"


def offset_names(offset: Offset, is_rough: bool) -> Iterator[str]:
    """The names that a place could have, the plainest first. There is always one."""
    apart_m = math.hypot(offset.east_m, offset.north_m)
    if offset.kind == DISTRICT and is_rough:
        if apart_m <= _MIDDLE_SHARE * offset.radius_m:
            yield offset.thing
        yield f"{offset.thing}, {_bearing(offset)} part"
        ring = "far" if apart_m > _FAR_SHARE * offset.radius_m else "inner"
        yield f"{offset.thing}, {ring} {_bearing(offset)} part"
        return
    step_m = _ROUGH_STEP_M if is_rough else _STEP_M
    close_m, form = _CLOSE[offset.kind]
    if apart_m <= max(close_m, step_m / 2):
        yield form.format(offset.thing)
    for name in distant_names(offset, is_rough):
        yield name if offset.kind == DISTRICT else name[0].upper() + name[1:]


def distant_names(offset: Offset, is_rough: bool) -> Iterator[str]:
    """Those of a place's names that have a distance: first by a bearing, and then by two legs."""
    for way in _ways(offset, _ROUGH_STEP_M if is_rough else _STEP_M):
        is_district = offset.kind == DISTRICT
        yield f"{offset.thing}, {way} of centre" if is_district else f"{way} of {offset.thing}"


def _ways(offset: Offset, step_m: int) -> Iterator[str]:
    """A bearing covers more ground the farther it goes, while two legs lead to one square."""
    steps = round(math.hypot(offset.east_m, offset.north_m) / step_m)
    if steps:
        yield f"{_distance(steps * step_m)} {_bearing(offset)}"
    north, east = round(offset.north_m / step_m), round(offset.east_m / step_m)
    north_m, north_south = abs(north) * step_m, "north" if north > 0 else "south"
    east_m, east_west = abs(east) * step_m, "east" if east > 0 else "west"
    if north and east:
        yield f"{_distance(north_m)} {north_south} and {_distance(east_m)} {east_west}"
    elif north or east:
        yield f"{_distance(north_m + east_m)} due {north_south if north else east_west}"
    else:
        yield f"within {_distance(step_m)}"


def _bearing(offset: Offset) -> str:
    turns = math.atan2(offset.east_m, offset.north_m) / math.tau
    return _COMPASS[round(turns * len(_COMPASS)) % len(_COMPASS)]


def is_named_after(name: str, place: str, district: str, middles: Collection[str]) -> bool:
    """Whether a name has a form that is made from this landmark or stand, district or town.

    `middles` are the towns that it could be, as `town_middle` calls them.
    """
    for form, things in (
        (_BY, [place]),
        (_AWAY_FROM, [place]),
        (_NEAR, middles),
        (_AWAY_FROM, middles),
        (_OFF_CENTRE, [district]),
        (_PART_OF, [district]),
    ):
        match = form.fullmatch(name)
        if match and match["thing"] in things:
            return True
    return False


def is_on_street(name: str) -> bool:
    """Whether a name has the form of a street and then where on it."""
    return bool(_AFTER_STREET.search(name))


def has_made_form(name: str) -> bool:
    """Whether a name reads like one that is made, whoever wrote it."""
    forms = _BY, _NEAR, _AWAY_FROM, _OFF_CENTRE, _PART_OF
    return is_on_street(name) or any(form.fullmatch(name) for form in forms)


def located(name: str, areas: Collection[str]) -> str:
    """Put any name after "is" in a sentence.

    Parameters
    ----------
    name
        A made name, or a person's.
    areas
        The names of districts, zones and towns, which a place is "in".

    Returns
    -------
    str
        Such as "by Spring St", "1.2 km north of central Porto" or "on Quay, near Hill".
    """
    if name in areas or _OFF_CENTRE.fullmatch(name):
        return f"in {name}"
    part = _PART_OF.fullmatch(name)
    if part:
        return f"in the {part['part']} of {part['thing']}"
    if any(form.fullmatch(name) for form in (_BY, _NEAR, _AWAY_FROM)):
        return name[0].lower() + name[1:]
    return f"{'on' if is_on_street(name) else 'at'} {name}"
