"""Find a table's column of durations and read it, and tell its unit from the speeds."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from geodbscan._core.arrays import Floats
from geodbscan.errors import InputError
from geodbscan.inputs import cells
from geodbscan.inputs.columns import Column, named_column
from geodbscan.inputs.vocabulary import meaning, plain
from geodbscan.trips.evidence import Evidence
from geodbscan.trips.rides.raw_rides import blanks
from geodbscan.trips.times.durations import HOUR_S


def _words(text: str) -> set[str]:
    return set(map(plain, text.split()))


#: The seconds in each unit, with its words in the languages of inputs/vocabulary.py.
_UNIT_WORDS = {
    0.001: "ms msec millis milliseconds",
    1: """s sec secs second seconds seg segundos secondes sek sekunden secondi seconden sn saniye
        сек секунд секунды секундах 秒 초""",
    60: """min mins minute minutes minutos minuten minuti dk dakika мин минут минуты минутах 分
        分钟 分鐘 분""",
    HOUR_S: "h hr hrs hour hours horas heures std stunden ore uren часы часов 小时 小時",
}
UNITS_S = {word: unit for unit, words in _UNIT_WORDS.items() for word in _words(words)}
#: The vocabulary counts these as durations, but they are not the ride's.
_WAITING = _words("wait waiting attesa wachttijd bekleme ожидания 等待 待機 대기")
#: These may stand in the name of a ride's duration, and say nothing more.
_IDLE_WORDS = _words("in em в hh mm ss hhmmss actual journey trayecto trajet 行程 운행")
#: A name such as trip_time may be a duration's, if its cells are plain numbers.
_RIDE_WORDS = _words("trip ride journey viaje viagem corrida fahrt rit yolculuk")
#: Alone, these name a part of a clock time.
_CLOCK_PARTS = {"sec", "min"}
#: Most rides cover the straight line at a speed between these. They are less than 60 times apart,
#: so no ride fits two units.
_USUAL_KMH = 2, 100
#: A ride that ends this near to its start says nothing about speed.
_LEAST_APART_M = 300


class DurationColumn(NamedTuple):
    """A column of durations from 0, and the seconds in the unit of its numbers if that is known."""

    column: int
    unit_s: float | None

    def read(self, column: pa.Array, decimal_comma: bool = False) -> tuple[Floats, Floats]:
        """The seconds of each cell whose unit is known, and the number in each other cell.

        With `decimal_comma`, 1.260 is over a thousand. Without it, 1,260 is.
        """
        seconds, bare = _read_durations(column, decimal_comma)
        if self.unit_s is None:
            return seconds, bare
        return np.where(np.isnan(seconds), bare * self.unit_s, seconds), blanks(len(column))

    def is_clear(self, sample: dict[int, pa.Array]) -> bool:
        """Whether the sampled cells have durations, and their unit needs no speeds to tell it."""
        return self.column in sample and not np.isnan(self.read(sample[self.column])[0]).all()


def _read_durations(column: pa.Array, decimal_comma: bool) -> tuple[Floats, Floats]:
    """As `DurationColumn.read`, with no unit from the name. 12:30 is the bare number 12.5."""
    if pa.types.is_duration(column.type):
        return _in_seconds(column.to_pandas()), blanks(len(column))
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return blanks(len(column)), cells.coordinates(column)
    values, codes = cells.labels(column)
    text = pa.array(values, pa.string())
    thousands, decimal = ".," if decimal_comma else ",."
    marks = rf"{thousands} '\x{{2019}}\x{{A0}}\x{{202F}}"
    grouped = rf"^([1-9]\d{{0,2}})[{marks}](\d{{3}}(?:[{decimal}]\d+)?)$"
    text = pc.replace_substring_regex(text, grouped, r"\1\2")
    text = pc.replace_substring(text, ",", ".")
    pair = pc.extract_regex(text, r"^(?P<whole>\d+):(?P<sixtieths>[0-5]\d(?:\.\d+)?)$").flatten()
    whole, sixtieths = map(cells.coordinates, pair)
    bare = np.where(np.isnan(whole), cells.plain_numbers(text), whole + sixtieths / 60)
    has_units = pc.match_substring_regex(text, r"^[^-]*\d(?::\d\d:\d\d| ?[A-Za-z])[^-]*$")
    spelt_out = pc.if_else(pc.and_(has_units, np.isnan(bare)), text, None)
    seconds = _in_seconds(pd.to_timedelta(spelt_out.to_pandas(), errors="coerce"))
    return seconds[codes], bare[codes]


def _in_seconds(lengths: pd.Series) -> Floats:
    return np.asarray(lengths.dt.total_seconds(), float)


def given_duration(names: Sequence[str], given: Column, file: str) -> DurationColumn:
    """The column that --duration names as COLUMN or COLUMN=UNIT. Raises an InputError for none."""
    unit_s = None
    if isinstance(given, str) and "=" in given and given not in names:
        given, _, unit = given.rpartition("=")
        unit_s = UNITS_S.get(plain(unit))
        if unit_s is None:
            raise InputError(f"The unit in --duration must be s, min, h or ms, not {unit!r}.")
    column = named_column(names, given, "--duration", file)
    return DurationColumn(column, unit_s or _unit_in_name(names[column]))


def find_durations(
    names: Sequence[str], sample: dict[int, pa.Array], times: Collection[int]
) -> list[DurationColumn]:
    """The columns whose names say that they hold the ride's duration, and nothing else.

    Parameters
    ----------
    names, sample
        The names of all the columns, and some cells of each from `sample_cells`.
    times
        The columns that are full of times. A name such as trip_time does not make those durations.
    """
    found = []
    for column in sample:
        said = meaning(names[column])
        words, kinds = set(map(plain, said.words)), set(said.kinds)
        others = set(map(plain, said.others)) - set(UNITS_S) - _IDLE_WORDS
        unit_s = _unit_in_name(names[column])
        is_ride_time = "clock" in kinds and bool(words & _RIDE_WORDS) and column not in times
        is_named = ("duration" in kinds and not words <= _CLOCK_PARTS) or is_ride_time
        says_more = others or words & _WAITING or kinds - {"duration", "clock", "count"}
        if is_named and not says_more:
            found.append(DurationColumn(column, unit_s))
    return found


def _unit_in_name(name: str) -> float | None:
    """The seconds in the one unit that a name has. One such as "Duration (min:sec)" has none."""
    words = [*meaning(name).words, *re.findall(r"[^\W\d_]+", name)]
    units = {UNITS_S[word] for word in map(plain, words) if word in UNITS_S}
    return units.pop() if len(units) == 1 else None


def speed_evidence(apart_m: Floats, duration: Floats) -> Evidence:
    """Count the rides that are "measured", and as ("usual", unit) those at a usual speed.

    `apart_m` is the straight line between each ride's ends, and `duration` is in any one unit.
    """
    is_measured = (apart_m > _LEAST_APART_M) & (duration > 0)
    kmh_if_seconds = 3.6 * apart_m[is_measured] / duration[is_measured]
    evidence: Evidence = Counter(measured=len(kmh_if_seconds))
    slowest, fastest = _USUAL_KMH
    for unit_s in _UNIT_WORDS:
        kmh = kmh_if_seconds / unit_s
        evidence["usual", unit_s] = int(((kmh >= slowest) & (kmh <= fastest)).sum())
    return evidence


def unit_by_speeds(evidence: Evidence) -> float | None:
    """The seconds in the unit that gives most rides a usual speed, from summed `speed_evidence`."""
    fitting = (unit for unit in _UNIT_WORDS if 2 * evidence["usual", unit] > evidence["measured"])
    return next(fitting, None)
