"""What OpenStreetMap's tags say about each side of a street: stopping bans, and lanes at the kerb.

Left and right are as seen along the way, in the direction that it is drawn. Bans name their side. A
lane is placed by the first of these that a way has:

1. A side, as in cycleway:left=lane, or a place in a list, as in bus:lanes=yes|designated.
2. A direction, as in lanes:bus:forward=1. The lane is at the kerb that such traffic keeps to.
3. Neither, as in cycleway=lane. It is at each kerb that has traffic running beside it.
"""

import re
from collections.abc import Iterator, Mapping
from enum import IntFlag
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Ints
from geodbscan.walking.osm.osm_ways import listed_values, tags_of

LEFT, RIGHT = 0, 1


class KerbRule(IntFlag):
    """What stands in the way of a rank on one side of a street."""

    NO_STOPPING = 1
    MEDIAN = 2
    CYCLE_LANE = 4
    CYCLE_TRACK = 8
    BUS_LANE = 16
    NO_STOPPING_AT_TIMES = 32


#: No rank is put on a side with one of these. A side with any other is only second choice.
CLOSES_KERB = int(KerbRule.NO_STOPPING | KerbRule.MEDIAN)
_WORDS = {
    KerbRule.NO_STOPPING: "a ban on stopping",
    KerbRule.MEDIAN: "the median of a divided road",
    KerbRule.CYCLE_LANE: "a cycle lane",
    KerbRule.CYCLE_TRACK: "a cycle track",
    KerbRule.BUS_LANE: "a bus lane",
    KerbRule.NO_STOPPING_AT_TIMES: "a ban on stopping at some times",
}
_KEY = r"(?:parking|cycleway|busway|lanes:(?:bus|psv)|(?:bus|psv):lanes)(?::[\w:]+)?"
_PACKED_TAG = re.compile(rf'"({_KEY})"=>"([^"]*)"')
#: A taxi at a rank is standing, so a ban on that rules a rank out too. One on parking does not.
_BAN = re.compile("no_stopping|no_standing|fire_lane")
#: Where a ban is tagged: first in today's scheme, then in the one that it replaced in 2022.
_BAN_KEYS = (
    *("parking{}", "parking{}:restriction", "parking{}:restriction:reason", "parking{}:reason"),
    *("parking:lane{}", "parking:condition{}"),
)
#: By key and value. With "opposite_" before the value, the lane runs against a one-way street.
_LANES = {
    ("cycleway", "lane"): KerbRule.CYCLE_LANE,
    ("cycleway", "track"): KerbRule.CYCLE_TRACK,
    ("cycleway", "separate"): KerbRule.CYCLE_TRACK,
    ("cycleway", "share_busway"): KerbRule.BUS_LANE,
    ("busway", "lane"): KerbRule.BUS_LANE,
}


def in_words(rules: int) -> str:
    """Some `KerbRule` flags in words, such as "a cycle lane and a bus lane", or "" for none."""
    return " and ".join(_WORDS[rule] for rule in KerbRule(int(rules)))


def kerb_rules_of(table: pd.DataFrame, one_way: Ints) -> Any:
    """Read the rules on both sides of each way.

    Many tags place a lane by its direction of travel, and it is not yet known which side traffic
    keeps to. So each way is read twice, for left-hand and for right-hand traffic.

    Parameters
    ----------
    table
        A row for each way, with tags as columns or packed into one as GDAL does.
    one_way
        By way, as in `Lines`.

    Returns
    -------
    numpy.ndarray
        `KerbRule` flags by way, by the side that traffic keeps to, and by side of the way.
    """

    @cache
    def rules_of(pairs: tuple[tuple[str, str], ...], direction: int) -> list[list[int]]:
        tags = {key: ";".join(listed_values(value.lower().strip())) for key, value in pairs}
        return [_both_sides(tags, direction, traffic) for traffic in (LEFT, RIGHT)]

    rules = np.zeros((len(table), 2, 2), np.uint8)
    for row, pairs in enumerate(_kerb_tags(table)):
        if pairs:
            rules[row] = rules_of(tuple(pairs), one_way[row])
    # OSMnx draws a two-way street a second time backwards, with the same tags.
    is_reversed = tags_of(table, ["reversed"])["reversed"].isin(["True", "1"]).to_numpy()
    return turned(rules, is_reversed)


def turned(rules: Any, is_reversed: Any) -> Any:
    """The `rules` of `kerb_rules_of`, with left and right exchanged in the reversed rows."""
    return np.where(is_reversed[:, None, None], rules[..., ::-1], rules)


def _kerb_tags(table: pd.DataFrame) -> list[list[tuple[str, str]]]:
    """Each way's keys and values that concern its kerbs, from columns or as GDAL packs them."""
    by_way: list[list[tuple[str, str]]] = [[] for _ in range(len(table))]
    for key in table.columns:
        is_packed = key in ("other_tags", "all_tags")
        if is_packed or re.fullmatch(_KEY, str(key)):
            for pairs, text in zip(
                by_way, table[key].astype("str").fillna("").tolist(), strict=True
            ):
                if text:
                    pairs += _PACKED_TAG.findall(text) if is_packed else [(key, text)]
    return by_way


def _both_sides(tags: Mapping[str, str], one_way: int, traffic: int) -> list[int]:
    """The rules on a way's left and right, where traffic keeps to the side `traffic`."""
    kerbs = {"forward": traffic, "backward": 1 - traffic}
    # The kerbs where a lane lies if no side is given: both, or the one that one-way traffic keeps
    # to.
    usual = [LEFT, RIGHT]
    if one_way:
        usual = [kerbs["forward" if one_way > 0 else "backward"]]
    rules = [_ban(tags, "left"), _ban(tags, "right")]
    for side, rule in _lanes_by_side(tags, usual):
        rules[side] |= rule
    listed = list(_listed_bus_lanes(tags, one_way, kerbs))
    is_placed = listed or any(rule & KerbRule.BUS_LANE for rule in rules)
    bus_sides = chain(*listed) if is_placed else _counted_bus_lanes(tags, usual, kerbs)
    for side in bus_sides:
        rules[side] |= KerbRule.BUS_LANE
    return rules


def _ban(tags: Mapping[str, str], side: str) -> int:
    """Whether stopping is banned on the "left" or "right" side: always, at times, or never."""

    def value(key: str) -> str:
        keys = (key.format(suffix) for suffix in (f":{side}", ":both", ""))
        return next((tags[key] for key in keys if key in tags), "")

    is_for_taxis = value("parking{}:taxi") in ("yes", "designated")
    if is_for_taxis or value("parking{}:restriction:taxi") == "none":
        return 0
    if any(_BAN.search(value(key)) for key in _BAN_KEYS):
        return KerbRule.NO_STOPPING
    at_times = any(_BAN.search(value(f"{key}:conditional")) for key in _BAN_KEYS)
    return KerbRule.NO_STOPPING_AT_TIMES if at_times else 0


def _lanes_by_side(tags: Mapping[str, str], usual: list[int]) -> Iterator[tuple[int, int]]:
    """Each side with a lane that `cycleway` or `busway` gives it."""
    for key in ("cycleway", "busway"):
        for side, name in ((LEFT, "left"), (RIGHT, "right")):
            for_this_side = tags.get(f"{key}:{name}") or tags.get(f"{key}:both")
            for value in (for_this_side or tags.get(key, "")).split(";"):
                kind = value.removeprefix("opposite_")
                is_against = kind != value and len(usual) == 1
                is_implied = side not in usual if is_against else side in usual
                if (key, kind) in _LANES and (for_this_side or is_implied):
                    yield side, _LANES[key, kind]


def _listed_bus_lanes(
    tags: Mapping[str, str], one_way: int, kerbs: Mapping[str, int]
) -> Iterator[list[int]]:
    """For each list such as bus:lanes=yes|designated, the kerbs that have a bus lane next to them.

    A list runs from left to right as its own traffic sees it.
    """
    travel = "backward" if one_way < 0 else "forward"
    for key, value in tags.items():
        match = re.fullmatch(r"(?:bus|psv):lanes(?::(forward|backward))?", key)
        if not match:
            continue
        direction = match[1] or travel
        lanes = value.split("|")
        if direction == "backward":
            lanes.reverse()
        ends = [side for side, end in ((LEFT, 0), (RIGHT, -1)) if "designated" in lanes[end]]
        # A list for one direction of a two-way street has one end in the middle of the road.
        spans_road = not match[1] or (one_way and direction == travel)
        yield [side for side in ends if spans_road or side == kerbs[direction]]


def _counted_bus_lanes(
    tags: Mapping[str, str], usual: list[int], kerbs: Mapping[str, int]
) -> list[int]:
    """The kerbs of bus lanes that are only counted, as in lanes:bus=1. Most run along the kerb."""

    def has(suffix: str) -> bool:
        return any(tags.get(f"lanes:{kind}{suffix}", "0") != "0" for kind in ("bus", "psv"))

    by_direction = [side for direction, side in kerbs.items() if has(f":{direction}")]
    return usual if not by_direction and has("") else by_direction
