"""Counts of rows, by which a whole table is judged.

Some questions have no answer in one row, such as whether 03/04 is in March, or whether latitude
and longitude are swapped. So each part of a table counts its rows of each kind, the counts are
added up, and the question is decided from the totals. Sums do not depend on the order of the rows
or on how they were cut into parts, and so neither do the decisions.

A key is either a name, or a pair of a kind and an item. Nearly all of them count rows:

Reading (`parsing`, `cleaning`)
    "rows": all of them.
    "overfull": with more cells than the header.
Positions (`parsing`, `positions.misplaced`)
    "placed": with a readable position other than 0,0.
    "swapped": impossible as written, but possible with latitude and longitude traded.
    "projected": too large for degrees either way round.
    "in_degrees": as small as degrees, though the coordinate system is a projected one.
    "dotted": written like 40.749.972.
Times (`times.time_cells`, `times.time_checks`)
    "dated", "clocked": placed, and with a date or with an hour of the day.
    "past_midnight": with a time other than exactly midnight.
    "clock_only": with a clock time and no date.
    "utc": known to be in UTC, or converted to the zone of --timezone.
    "converted", "unconverted": put in the zone of --timezone, or left as written in spite of it.
    "like_hours": a number of the size of 2016031006.
    "real_hours": such a number that is a real date and hour.
    "short_buddhist": with a two-digit year such as 59.
    "epoch": a number of seconds, or of fractions of a second, since 1970.
    "round_epoch": an epoch that is a whole number of thousands of seconds.
    "cut_epoch": a round epoch that rounding to a quarter of an hour does not explain.
    ("date", `DateReadings`): with that date.
    ("hour", 0 to 23): in that hour of the day.
    ("word", text): with that unknown word beside the clock time.
    "word_24h": with any unknown word, and an hour past 12.
Rows that are no pickups (`non_pickups`, `traces.by_vehicle`)
    ("label", (column's name, text)): with that cell in that column.
    "kept": not rejected. "trips", "lat_sum" and "lon_sum" are sums over those rows.
    "stated": pings that say whether the cab was taken.
"""

from collections import Counter
from typing import Any, TypeAlias

Evidence: TypeAlias = Counter[Any]


def rows_by_item(evidence: Evidence, kind: str) -> dict[Any, int]:
    """The counts whose keys are pairs of this kind, such as "word", by the pair's item."""
    return {
        key[1]: rows for key, rows in evidence.items() if isinstance(key, tuple) and key[0] == kind
    }
