"""Distances, durations and shares, as people type and read them.

Each reader takes a `value`, as a number or as text, and the `option` that it was given for. If the
value will not do, it raises an InputError that names the option and shows what would.
"""

import math
import re
from numbers import Real

from geodbscan.errors import InputError

#: Each unit as it is typed, in metres. A bare number is metres.
_METRES = {"": 1.0, "m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}
#: Each unit of speed, in kilometres an hour.
_KMH = {"": 1.0, "km/h": 1.0, "kmh": 1.0, "kph": 1.0, "mph": 1.609344}
#: A bare number has no entry, since it could be seconds or minutes.
_SECONDS = {"s": 1.0, "sec": 1.0, "min": 60.0, "h": 3600.0}
_NUMBER = r"([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]{1,2})?"
_AMOUNT = re.compile(rf"\s*(?P<number>{_NUMBER})\s*(?P<unit>[a-z%/]*)\s*")


def _amount(value: float | str, units: dict[str, float]) -> float:
    """The value in the base unit, or NaN if it is not a number with one of these `units`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value)
    match = _AMOUNT.fullmatch(str(value).lower())
    if not match:
        return math.nan
    return float(match["number"]) * units.get(match["unit"], math.nan)


def metres(value: float | str, option: str, *, allow_zero: bool = False) -> float:
    """Metres above 0, from a number of metres or from text such as "0.5km"."""
    distance_m = _amount(value, _METRES)
    if not (0 < distance_m < math.inf or (allow_zero and distance_m == 0)):
        raise InputError(
            f"{option} needs a distance above 0, such as 300m, 0.5km, 1000ft or 0.25mi, "
            f"not {value!r}."
        )
    return distance_m


def seconds(value: float | str, option: str) -> float:
    """Seconds above 0 and up to a day, from a number of seconds or from text such as "5min"."""
    duration_s = _amount(value, _SECONDS)
    if not 0 < duration_s <= 24 * 3600:
        raise InputError(
            f"{option} needs a time of up to 24h with its unit, such as 5min or 90s, not {value!r}."
        )
    return duration_s


def kmh(value: float | str, option: str) -> float:
    """A speed that a taxi could keep, from a number of km/h or from text such as "8mph"."""
    speed_kmh = _amount(value, _KMH)
    if not 1 <= speed_kmh <= 200:
        raise InputError(
            f"{option} needs a speed from 1 to 200 km/h, such as 12 or 8mph, not {value!r}."
        )
    return speed_kmh


def share(value: float | str, option: str) -> float:
    """A fraction above 0 and up to 1, from a number or from text such as "80%"."""
    fraction = round(_amount(value, {"": 1.0, "%": 0.01}), 12)
    if not 0 < fraction <= 1:
        raise InputError(
            f"{option} needs a share above 0 and up to 100%, such as 80% or 0.8, not {value!r}."
        )
    return fraction


def whole(value: float | str, option: str, least: int) -> int:
    """A whole number of at least `least`, from a number or from text."""
    number = _amount(value, {"": 1.0})
    if not (least <= number < 2**53 and number.is_integer()):
        raise InputError(f"{option} needs a whole number from {least}, not {value!r}.")
    return int(number)


def one_of(value: str, option: str, *choices: str) -> str:
    """The choice that the value names, in any letter case."""
    if str(value).lower() not in choices:
        raise InputError(f"{option} must be {' or '.join(choices)}, not {value!r}.")
    return value.lower()


def distance_text(distance_m: float) -> str:
    """A distance with its unit, such as "12.5 m", "300 m" or "1.25 km"."""
    if distance_m >= 1000:
        return f"{round(distance_m / 1000, 2 if distance_m < 10_000 else 1):,g} km"
    return f"{round(distance_m, 2 if distance_m < 100 else 0):g} m"


def share_text(fraction: float) -> str:
    """A percentage to one decimal, such as "12.5%", which never rounds to none or all."""
    if 0 < fraction < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if 0.9995 <= fraction < 1 else f"{fraction:.1%}"


def percent(fraction: float) -> str:
    """A whole percentage, unless that would read as none or all."""
    is_plain = 0.01 <= fraction <= 0.99 or fraction in (0, 1)
    return f"{fraction:.0%}" if is_plain else share_text(fraction)


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 trip" or "1,200 trips"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
