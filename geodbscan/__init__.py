"""Where to put taxi stations, from a file of pickups."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from geodbscan.errors import InputError

if TYPE_CHECKING:
    from geodbscan.api import Comparison, Plan, Tuning, compare, plan, tune
    from geodbscan.demand.reader import read_trips
    from geodbscan.hotspots.estimator import GeoDBSCAN

__all__ = [
    "Comparison",
    "GeoDBSCAN",
    "InputError",
    "Plan",
    "Tuning",
    "compare",
    "plan",
    "read_trips",
    "tune",
]

_HOMES = {"GeoDBSCAN": "hotspots.estimator", "read_trips": "demand.reader"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `geodbscan --help` answers at once."""
    if name == "__version__":
        return import_module("importlib.metadata").version("geodbscan")
    if name not in __all__:
        raise AttributeError(f"module 'geodbscan' has no attribute {name!r}")
    return getattr(import_module(f"geodbscan.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
