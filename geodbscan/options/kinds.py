"""The kinds of value that an option takes, each with its check."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from geodbscan._core import units
from geodbscan._core.downloaded import DOWNLOAD_FILE, OSM, Downloaded
from geodbscan.errors import InputError
from geodbscan.options.reach import within_reach

#: No one walks farther, and wider catchments would hold most of a city's trips each.
MAX_WALK_M = 50_000
#: More than any city has. Each minute of a replay looks at every car.
MOST_CARS = 200_000
#: A smaller eps was surely meant as degrees or radians.
LEAST_EPS_M = 0.01


def _as_word(value: Any) -> list[str]:
    return [f"{value:.12g}" if isinstance(value, float) else str(value)]


def _as_words(values: Iterable[Any]) -> list[str]:
    return [str(value) for value in values]


class Kind(NamedTuple):
    """How the values of one kind are checked, and written back as they would be typed."""

    #: What --help calls the value. None for a switch, which has none.
    value_name: str | None
    #: Takes a value as it was typed or passed, and the flag to blame. Returns a plain value that
    #: a settings file can hold, a Path, a DataFrame or a download. A second check changes nothing.
    check: Callable[[Any, str], Any]
    #: Turns a checked value back into what is typed after the flag, once for each time it is given.
    words: Callable[[Any], list[str]] = _as_word
    repeatable: bool = False
    #: Whether any text could be meant, as with a column's name. Then "none" switches nothing off.
    is_free_text: bool = False
    #: For a form: the unit of a bare number, and the words to choose from.
    unit: str = ""
    choices: tuple[str, ...] = ()


def _with_unit(unit: str) -> Callable[[Any], list[str]]:
    return lambda value: [f"{value:.12g}{unit}" if isinstance(value, float) else value]


def whole(least: int) -> Kind:
    """A whole number, from `least` up."""
    return Kind("N", lambda value, flag: units.whole(value, flag, least))


def choice(*names: str) -> Kind:
    """One of these words."""
    return Kind("|".join(names), lambda v, flag: units.one_of(v, flag, *names), choices=names)


def text(value_name: str) -> Kind:
    """Any text, which --help calls `value_name`."""
    return Kind(value_name, lambda value, flag: str(value), is_free_text=True)


def number_or_column(value_name: str, number: Kind) -> Kind:
    """A value of the kind `number`, or the name of a column that holds such values."""

    def check(value: Any, flag: str) -> Any:
        is_name = isinstance(value, str) and not re.fullmatch(r"[-\d.,%\s]*", value)
        return value if is_name else number.check(value, flag)

    return Kind(f"{value_name}|COLUMN", check)


def _counts(value: Any, flag: str) -> int | list[int]:
    """A number of stations, or the number that is open by each phase."""
    words = [
        word
        for one in _several(value)
        for word in (one.split(",") if isinstance(one, str) else [one])
    ]
    counts = [units.whole(word, flag, 0) for word in words or [value]]
    if (
        counts != sorted(set(counts))
        or 0 in counts[:-1]
        or any(re.match(r"\s*0\d", str(word)) for word in words[1:])
    ):
        raise InputError(
            f"{flag} needs one number with no commas, or a rising total for each phase, "
            "such as 15,25,40."
        )
    return counts if len(counts) > 1 else counts[0]


def _periods(value: Any, flag: str) -> dict[str, str]:
    from geodbscan.demand.named_periods import parse_periods

    pairs = _named_values(value)
    periods = {str(name).strip(): str(text).strip() for name, text in pairs}
    if len(periods) < len(pairs):
        raise InputError(f"{flag} has one name twice. Join its hours, as in peak=7-9,17-19.")
    parse_periods(periods)
    return periods


def _clearances(value: Any, flag: str) -> dict[str, float]:
    from geodbscan.walking.kerbs import CLEARANCES_M

    clearances_m = {}
    for kind, amount in _named_values(value):
        name = units.one_of(re.sub("[- ]", "_", str(kind).strip()), flag, *CLEARANCES_M)
        clearances_m[name] = units.metres(amount, flag, allow_zero=True)
    return clearances_m


def _named_values(value: Any) -> list[tuple[Any, Any]]:
    """Pairs of a name and a value, from a mapping or from texts such as "night=0-5"."""
    if isinstance(value, Mapping):
        return list(value.items())
    return [str(pair).partition("=")[::2] for pair in _several(value)]


def _cars(value: Any, flag: str) -> int:
    cars = units.whole(
        re.sub(r"(?<=\d),(?=\d{3}\b)", "", value) if isinstance(value, str) else value, flag, 1
    )
    if cars > MOST_CARS:
        raise InputError(f"{flag} can be at most {MOST_CARS:,}, not {cars:,}.")
    return cars


def _walk(value: Any, flag: str) -> float:
    walk_m = units.metres(value, flag)
    if not 1 <= walk_m <= MAX_WALK_M:
        raise InputError(f"{flag} must be from 1 m to {MAX_WALK_M // 1000} km, not {walk_m:g} m.")
    return walk_m


def _eps(value: Any, flag: str) -> float | str:
    word = str(value).strip().lower()
    if word in ("auto", "knee"):
        return word
    eps_m = units.metres(value, flag)
    if eps_m < LEAST_EPS_M:
        raise InputError(
            f"{flag} is a distance in metres, not degrees or radians, and {eps_m:g} m is under "
            "the limit of 1 cm. Try 100m, or auto."
        )
    return eps_m


def _switch(value: Any, flag: str) -> bool:
    if value not in (True, False):
        raise InputError(f"{flag} is a switch, so it is true or false, not {value!r}.")
    return bool(value)


def _threads(value: Any, flag: str) -> int:
    if not re.fullmatch(r"-?[1-9][0-9]{0,5}", str(value)):
        raise InputError(f"{flag} must be a number of threads, or -1 for all, not {value!r}.")
    return int(value)


def is_table(value: Any) -> bool:
    """Whether this is a DataFrame or GeoDataFrame, found out without importing pandas."""
    return hasattr(value, "iloc") and hasattr(value, "columns")


def _in_pandas(value: Any, flag: str) -> Any:
    """Another library's table as a DataFrame, and any other value as it is."""
    if isinstance(value, str | os.PathLike | list):  # The command line needs no pandas for these.
        return value
    from geodbscan.inputs.arrow_streams import from_arrow_stream

    return from_arrow_stream(value, flag)


def _file(value: Any, flag: str) -> Any:
    value = _in_pandas(value, flag)
    if is_table(value):
        return value.copy(deep=False)  # A later change to the caller's table must not show.
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise InputError(f"{flag} needs a file's path or a DataFrame, not {value!r}.")
    return within_reach(Path(os.path.abspath(os.path.expanduser(value))))


def _streets(value: Any, flag: str) -> Any:
    """A plan's own download is read at once, so that each plan made from it keeps its own copy."""
    if isinstance(value, Downloaded):
        return value
    if isinstance(value, str) and value.lower() == OSM:
        return OSM
    layer = _file(value, flag)
    if isinstance(layer, Path) and layer.name == DOWNLOAD_FILE:
        with suppress(OSError):  # A plan opens without it, and whatever needs it says it is gone.
            return Downloaded(layer.read_bytes())
    return layer


def _url(value: Any, flag: str) -> str:
    url = str(value).strip()
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise InputError(f"{flag} needs an address such as https://example.org/api/interpreter.")


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _trips(value: Any, flag: str) -> Any:
    value = _in_pandas(value, "the trips")
    if is_table(value):
        return _file(value, flag)
    if not all(isinstance(file, str | os.PathLike) for file in _several(value)):
        raise InputError("Trips must be a path, a list of paths, a DataFrame or a GeoDataFrame.")
    return [_file(file, flag) for file in _several(value)]


def _column(value: Any, flag: str) -> str | int:
    return value if isinstance(value, str | int) else str(value)


def _columns(value: Any, flag: str) -> list[str | int]:
    return [_column(column, flag) for column in _several(value)]


def _state_column(value: Any, flag: str) -> str | int:
    column, equals, wanted = str(value).partition("=")
    if isinstance(value, bool) or not column.strip() or (equals and not wanted.strip()):
        raise InputError(f"{flag} needs COLUMN or COLUMN=VALUE, such as status=2, not {value!r}.")
    return _column(value, flag)


def _station_numbers(value: Any, flag: str) -> list[int]:
    words = [word for one in _several(value) for word in str(one).split(",")]
    return sorted({units.whole(word, flag, 1) for word in words})


def _position(value: Any, flag: str) -> list[float]:
    try:
        lat, lon = map(float, value.strip("() ").split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        lat = lon = float("nan")
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(
            f"{flag} needs a latitude and then a longitude in degrees, such as 40.7728,-73.9525, "
            f"not {value!r}."
        )
    return [lat, lon]


def _positions(value: Any, flag: str) -> list[list[float]]:
    given = _several(value)
    is_one_pair = len(given) == 2 and not any(isinstance(one, Iterable) for one in given)
    return [_position(one, flag) for one in ([given] if is_one_pair else given)]


def _moves(value: Any, flag: str) -> dict[str, list[float]]:
    pairs = value.items() if isinstance(value, Mapping) else _split_moves(value, flag)
    moves: dict[str, list[float]] = {}
    for station, position in pairs:
        number = str(units.whole(station, flag, 1))
        if number in moves:
            raise InputError(f"{flag} names station {number} twice. Give it one place.")
        moves[number] = _position(position, flag)
    return moves


def _split_moves(value: Any, flag: str) -> list[list[str]]:
    pairs = [str(one).split("=") for one in _several(value)]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"{flag} needs a station and its new place, such as 5=40.7728,-73.9525.")
    return pairs


def _shares(value: Any, flag: str) -> float | dict[str, float]:
    """One share, or shares by the name of a file or folder. A bare one is for the other files."""
    words = [
        str(one).rpartition("=")[::2] if "=" in str(one) else ("*", one) for one in _several(value)
    ]
    pairs = [
        (str(file).strip(), one)
        for file, one in (value.items() if isinstance(value, Mapping) else words)
    ]
    files = [Path(file) for file, _ in pairs]
    # A page shows these, so they keep a folder only where that tells two files apart.
    parts = 1 if len({file.name for file in files}) == len(files) else 2
    names = ["/".join(file.parts[-parts:]) for file in files]
    if len(set(names)) < len(names) or not all(names):
        raise InputError(f"{flag} needs one share, or FILE=SHARE once for each file.")
    shares = {name: units.share(one, flag) for name, (_, one) in zip(names, pairs, strict=True)}
    return shares["*"] if names == ["*"] else shares


def _share_words(value: Any) -> list[str]:
    return (
        [f"{n}={share:.12g}" for n, share in value.items()]
        if isinstance(value, dict)
        else _as_word(value)
    )


def _hours(value: Any, flag: str) -> str:
    from geodbscan.trips.filters import parse_hours

    parse_hours(value)
    return str(value)


def _days(value: Any, flag: str) -> str:
    from geodbscan.trips.filters import parse_days

    parse_days(value)
    return str(value)


def _moment(value: Any, flag: str) -> str:
    from geodbscan.trips.filters import parse_moment

    parse_moment(value, flag)
    return str(value).strip()


def _where(value: Any, flag: str) -> dict[str, list[str]]:
    from geodbscan.trips.filters import parse_where

    return parse_where(value if isinstance(value, Mapping) else _as_words(_several(value)))


def _area(value: Any, flag: str) -> Any:
    from geodbscan.trips.filters import is_box, parse_box

    return ",".join(map(str, parse_box(value))) if is_box(value) else _file(value, flag)


def _crs(value: Any, flag: str) -> str:
    from geodbscan.inputs.geography.crs import checked_crs

    crs = checked_crs(value)
    return value if isinstance(value, str) else str(crs.to_string()) if crs else "EPSG:4326"


def _encoding(value: Any, flag: str) -> str:
    try:
        "a".encode(str(value))  # Unlike a look-up, this refuses codecs that are not for text.
        return codecs.lookup(str(value)).name
    except (LookupError, ValueError):
        raise InputError(
            f"{flag} needs a name such as gbk, cp932, cp949, cp1251 or cp1254, not {value!r}."
        ) from None


def _date_format(value: Any, flag: str) -> str:
    import pandas as pd

    from geodbscan.trips.times.dates import order_of

    try:
        if "%" in value:
            pd.to_datetime([""], format=value, errors="coerce")
        if order_of(value) or "%j" in value:
            return str(value)
    except Exception:  # pandas raises several kinds for a malformed format.
        pass
    raise InputError(
        f"{flag} needs day-first, month-first, year-first or a format for the whole date, "
        f'such as "%d/%m/%Y %H:%M", not {value!r}.'
    )


def _timezone(value: Any, flag: str) -> str:
    from zoneinfo import available_timezones

    known = {zone.lower(): zone for zone in available_timezones()}
    if str(value).lower() not in known:
        raise InputError(f"{flag} needs a name such as America/New_York, not {value!r}.")
    return known[str(value).lower()]


WALK = Kind("DISTANCE", _walk, _with_unit("m"), unit="m")
EPS = Kind("DISTANCE", _eps, _with_unit("m"), unit="m")
GAP = Kind(
    "DISTANCE", lambda v, flag: units.metres(v, flag, allow_zero=True), _with_unit("m"), unit="m"
)
DURATION = Kind("TIME", units.seconds, _with_unit("s"))
SPEED = Kind("SPEED", units.kmh, unit="km/h")
CARS = Kind("N", _cars)
SHARE = Kind("SHARE", units.share)
SHARES = Kind("[FILE=]SHARE", _shares, _share_words, True)
COUNTS = Kind("N", _counts, lambda v: [",".join(map(str, _several(v)))])
PERIODS = Kind("NAME=WHEN", _periods, lambda v: [f"{n}={when}" for n, when in v.items()], True)
CLEARANCES = Kind(
    "KIND=DISTANCE", _clearances, lambda v: [f"{k}={m:g}m" for k, m in v.items()], True
)
SWITCH = Kind(None, _switch)
THREADS = Kind("N", _threads)
FILE = Kind("FILE", _file)
STREETS = Kind(f"FILE|{OSM}", _streets)
URL = Kind("URL", _url)
PLAN = Kind("PLAN", _file)
TRIPS = Kind("FILE...", _trips, _as_words, True)
COLUMN = Kind("COLUMN", _column, is_free_text=True)
STATE_COLUMN = Kind("COLUMN[=VALUE]", _state_column, is_free_text=True)
UNIT_COLUMN = Kind("COLUMN[=UNIT]", _column, is_free_text=True)
COLUMNS = Kind("COLUMN", _columns, _as_words, True, is_free_text=True)
STATION_NUMBERS = Kind("N", _station_numbers, _as_words, True)
POSITIONS = Kind("LAT,LON", _positions, lambda v: [f"{lat},{lon}" for lat, lon in v], True)
MOVES = Kind("N=LAT,LON", _moves, lambda v: [f"{n}={y},{x}" for n, (y, x) in v.items()], True)
HOURS = Kind("RANGE", _hours)
DAYS = Kind("DAYS", _days)
MOMENT = Kind("DATE", _moment)
WHERE = Kind("COLUMN=VALUE", _where, lambda v: [f"{c}={one}" for c in v for one in v[c]], True)
AREA = Kind("AREA", _area)
CRS = Kind("CODE", _crs)
ENCODING = Kind("NAME", _encoding)
DATE_FORMAT = Kind("FORMAT", _date_format, choices=("day-first", "month-first", "year-first"))
TIMEZONE = Kind("ZONE", _timezone)
