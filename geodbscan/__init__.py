"""Where to put taxi stations, from a file of pickups."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from geodbscan.errors import InputError

if TYPE_CHECKING:
    from geodbscan.api.diff import Diff, diff
    from geodbscan.api.fleet import Fleet
    from geodbscan.api.hotspots import Hotspots, find_hotspots
    from geodbscan.api.plan_object import Plan
    from geodbscan.api.plans import open_plan, plan
    from geodbscan.api.study import Study
    from geodbscan.api.trips import read_trips
    from geodbscan.api.tuning import Comparison, Tuning, compare, tune
    from geodbscan.hotspots.dbscan.estimator import GeoDBSCAN, SpaceTimeDBSCAN

__all__ = [
    "Comparison",
    "Diff",
    "Fleet",
    "GeoDBSCAN",
    "Hotspots",
    "InputError",
    "Plan",
    "SpaceTimeDBSCAN",
    "Study",
    "Tuning",
    "compare",
    "diff",
    "find_hotspots",
    "open_plan",
    "plan",
    "read_trips",
    "tune",
]

_HOMES = {
    "api.diff": ("Diff", "diff"),
    "api.fleet": ("Fleet",),
    "api.hotspots": ("Hotspots", "find_hotspots"),
    "api.plan_object": ("Plan",),
    "api.plans": ("open_plan", "plan"),
    "api.study": ("Study",),
    "api.tuning": ("Comparison", "Tuning", "compare", "tune"),
    "api.trips": ("read_trips",),
    "hotspots.dbscan.estimator": ("GeoDBSCAN", "SpaceTimeDBSCAN"),
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `geodbscan --help` answers at once."""
    if name == "__version__":
        return import_module("importlib.metadata").version("geodbscan")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"geodbscan.{home}"), name)
    raise AttributeError(f"module 'geodbscan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
