"""Which options rule each other out, and which need another.

An option that was given its default value asks for nothing, so it is never at fault here.
"""

from collections.abc import Iterable
from typing import NamedTuple

from geodbscan.errors import InputError
from geodbscan.options.declared import OPTIONS
from geodbscan.options.settings import Settings

#: Any of these asks for the stations to be sited by search, and not put at hotspots.
SEARCH_OPTIONS = ("stations", "cover", "close", "relocate")
_DISTRICT_NEEDS = ("district_stations", "district_share", "priority")
#: These apply only to a search, and these only to a station in each hotspot.
FOR_SEARCH_ONLY = ("goal", "candidates", "effort", *_DISTRICT_NEEDS)
FOR_HOTSPOTS_ONLY = ("min_served", "site")


class _Clash(NamedTuple):
    """Nothing on one side can be given with anything on the other."""

    one_side: tuple[str, ...]
    other_side: tuple[str, ...]
    message: str


class _Dependence(NamedTuple):
    """Each of the options needs one of the needed ones. {flag} in the message is its own flag."""

    options: tuple[str, ...]
    needed: tuple[str, ...]
    message: str


# A term is a keyword, or keyword=value where only that one value is meant.
_CLASHES = (
    _Clash(("method",), ("eps_m",), "--method hdbscan finds its own distances. Leave out --eps."),
    _Clash(
        ("stations",),
        ("cover",),
        "--stations and --cover each set the number of stations. Give only one.",
    ),
    _Clash(
        ("close", "relocate"),
        ("cover",),
        "--close and --relocate count stations. Give them with --stations, and not --cover.",
    ),
    _Clash(
        ("goal=access",),
        ("cover",),
        "--cover is a served share, so its goal is served. Leave out --goal.",
    ),
    _Clash(
        FOR_HOTSPOTS_ONLY,
        (*SEARCH_OPTIONS, "base"),
        "--min-served and --site are for a station in each hotspot. "
        "Leave them out with --stations, --cover or --base.",
    ),
    _Clash(
        ("occupied",),
        ("vacant",),
        "--occupied and --vacant each say when a cab is taken. Give only one.",
    ),
    _Clash(
        ("all_pickups",),
        ("occupied", "vacant", "vehicle"),
        "--all-pickups says that the rows are not GPS pings. Leave out --occupied, --vacant "
        "and --vehicle.",
    ),
)
_DEPENDENCES = (
    _Dependence(
        tuple("goal=served" if name == "goal" else name for name in FOR_SEARCH_ONLY),
        SEARCH_OPTIONS,
        "{flag} needs --stations or --cover. Add one of them.",
    ),
    _Dependence(
        ("drop", "move", "add"),
        ("base",),
        "--drop, --move and --add change an earlier plan. Name it with --base.",
    ),
    _Dependence(
        _DISTRICT_NEEDS,
        ("districts",),
        "--district-stations, --district-share and --priority need --districts.",
    ),
    _Dependence(
        ("osm_stands",),
        ("streets",),
        "--osm-stands takes its stands from the street file. Give --streets.",
    ),
    _Dependence(("zone",), ("zones",), "--zone needs the zones' polygons. Give them with --zones."),
)


def layered(given: Settings, brought: Settings) -> Settings:
    """Lay options over those that a settings file, a study or a base plan brings.

    Parameters
    ----------
    given
        These win. They also displace any brought option that they rule out, so `cover` takes the
        place of a settings file's `stations`.
    brought
        These fill in the rest.

    Returns
    -------
    Settings
    """
    displaced = []
    for clash in _CLASHES:
        if _asked(given, clash.one_side):
            displaced += _asked(brought, clash.other_side)
        if _asked(given, clash.other_side):
            displaced += _asked(brought, clash.one_side)
    return given.over(brought.without(displaced))


def refuse_contradictions(settings: Settings) -> None:
    """Raise an InputError if two options rule each other out, or one lacks another."""
    for clash in _CLASHES:
        if _asked(settings, clash.one_side) and _asked(settings, clash.other_side):
            raise InputError(clash.message)
    for dependence in _DEPENDENCES:
        dependent = _asked(settings, dependence.options)
        if dependent and not any(map(settings.has, dependence.needed)):
            raise InputError(dependence.message.format(flag=OPTIONS[dependent[0]].flag))


def _asked(settings: Settings, terms: Iterable[str]) -> list[str]:
    """The keywords of those terms that the settings ask for."""
    asked = []
    for term in terms:
        name, _, only_value = term.partition("=")
        if not settings.changes(name) or (only_value and settings[name] != only_value):
            continue
        if name in ("close", "relocate", "drop", "move", "add") and not settings[name]:
            continue  # To close or change no station is to ask for nothing.
        asked.append(name)
    return asked
