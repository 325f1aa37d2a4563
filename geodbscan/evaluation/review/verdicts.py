"""Say what to do with each stand, and why.

The first of these that fits is the verdict:

    close       It is hardly used, or another station can take its place.
    extend      It needs more bays than it has, or many of its trips come while it is shut.
    part-time   Nearly all its trips come within half the day, and it is open far longer.
    shorten     It has far more bays than it needs.
    keep        None of those.

A stand that is busy in the trips given is busy. One that is quiet in them may be busy at other
times, so where they cannot show that, a verdict that would take anything away is `unknown`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Flags
from geodbscan._core.units import counted, percent
from geodbscan.demand.spots import Spots
from geodbscan.evaluation.bays.queueing import BAY_M
from geodbscan.evaluation.evaluate import IDLE_SHARE, Evaluation
from geodbscan.evaluation.review.closing import OpenStations, at_most, trips_lost
from geodbscan.evaluation.review.stand_hours import BusyHours, open_hours
from geodbscan.evaluation.time.profiles import MOST_OPEN_HOURS
from geodbscan.stations.table import HOURS, REVIEW, Stations
from geodbscan.walking.model import Walking

VERDICTS = KEEP, EXTEND, SHORTEN, PART_TIME, CLOSE, UNKNOWN = (
    "keep",
    "extend",
    "shorten",
    "part-time",
    "close",
    "unknown",
)
#: With under this share of the average use, part of a day or a week cannot show a stand's worth.
_QUIET_SHARE = 0.25
#: A stand is not shortened for fewer spare bays than this, or for under this share of its bays.
_LEAST_SPARE_BAYS, _LEAST_SPARE_SHARE = 2, 1 / 3
#: A part-time stand must give its kerb back for at least this many hours.
_LEAST_HOURS_SAVED = 4
#: A stand's hours are too short if this share of its trips come outside them.
_MOST_OUTSIDE_HOURS = 0.25


class Review(TypedDict):
    """What the verdicts come to, if all are followed."""

    #: How many stands have each verdict.
    verdicts: dict[str, int]
    #: Why the trips can justify no closure at all, as a clause, or None if they can.
    doubt: str | None
    #: The trips that would have no station once every stand with the verdict `close` has closed.
    trips_lost: int
    #: The kerb of stands that close or are shortened, and that of their further bays.
    kerb_freed_m: float
    kerb_taken_m: float
    #: The kerb of the stands that become part-time, which is free for the rest of the day.
    kerb_part_time_m: float
    #: How many of those that close or become part-time have no known bays, and so are in no sum.
    kerb_not_known: int


class Evidence(NamedTuple):
    """What a review needs besides the stations' measured table.

    Attributes
    ----------
    sample, trips_per_record
        An even sample of the demand, and the trips that one observation stands for.
    hours
        By station, when it is used.
    doubt, doubts
        Why a stand's being quiet would prove nothing, as a clause, or else "": for any stand, and
        for each station.
    needed
        For each place that must have a rank, which of the stations would do for it.
    """

    sample: Spots
    trips_per_record: float
    hours: Sequence[BusyHours]
    doubt: str
    doubts: Sequence[str]
    needed: Flags


class _Verdict(NamedTuple):
    """A verdict, its reason, and the bays that it adds or takes away, or NaN if that is unknown."""

    word: str
    reason: str
    more_bays: float = 0.0


def review_stands(
    evaluation: Evaluation, stations: Stations, walking: Walking, evidence: Evidence
) -> tuple[pd.DataFrame, Review]:
    """Judge the existing stands among a plan's stations, with its new stations built.

    Returns
    -------
    columns : DataFrame
        The `REVIEW` columns, with a row for each station. Those of new stations are blank.
    review : Review
    """
    stands = _stands(evaluation.table, evidence)
    closures, heirs = _closures(stands, stations, walking, evidence)
    closes = np.isin(
        np.arange(stations.size), [r for r, one in closures.items() if one.word == CLOSE]
    )
    lost = evaluation.table["trips_lost_if_closed"].to_numpy()
    if closes.any():
        lost = trips_lost(evaluation.demand, walking, stations, closes)
    verdicts = {
        stand.Index: _verdict(
            stand, closures.get(stand.Index), stand.Index in heirs, lost[stand.Index]
        )
        for stand in stands.itertuples()
    }
    table = pd.DataFrame(verdicts.values(), list(verdicts), ["verdict", "reason", "more_bays"])
    table["busy_hours"] = [hours.text for hours in stands["busy"]]
    table["trips_lost_with_closures"] = lost[stands.index]
    columns = table.reindex(evaluation.table.index)[list(REVIEW)].astype(REVIEW)
    texts = [name for name, kind in REVIEW.items() if kind == "str"]
    totals = _totals(table, stands["bays"], int(lost[closes].sum()), evidence.doubt)
    return columns.fillna(dict.fromkeys(texts, "")), totals


def _stands(table: pd.DataFrame, evidence: Evidence) -> pd.DataFrame:
    """All that is known of each stand, by its row of the station table."""
    known = table.reindex(columns=["departures", "max_bays", "bays_needed"]).astype(float)
    is_recorded = known["departures"].notna()
    use = known["departures"].fillna(table["trips_served"])
    # Departures are set against other stands' departures, since they are only some of the trips.
    average = np.where(is_recorded, known["departures"].mean(), table["trips_served"].mean())
    few = IDLE_SHARE * average
    stands = pd.DataFrame(
        {
            "use": use,
            "is_recorded": is_recorded,
            "is_quiet": use <= _QUIET_SHARE * average,
            "seems_idle": use <= few,
            "is_idle": at_most(use.to_numpy(), evidence.trips_per_record) <= few,
            "bays": known["max_bays"],
            "need": known["bays_needed"],
            "hours": table[HOURS].fillna("").astype(str) if HOURS in table else "",
            "busy": pd.Series(evidence.hours, dtype=object),
            "doubt": evidence.doubts,
            "is_fixed": table.get("fixed", False),
        }
    )
    return stands[table["existing"]]


def _closures(
    stands: pd.DataFrame, stations: Stations, walking: Walking, evidence: Evidence
) -> tuple[dict[int, _Verdict], set[int]]:
    """The verdicts on the stands that could be spared, and the rows that take others' trips."""
    layout = OpenStations(evidence.sample, evidence.trips_per_record, walking, stations)
    spare_bays = (stands["bays"] - stands["need"]).to_dict()
    verdicts: dict[int, _Verdict] = {}
    heirs: set[int] = set()
    for stand in stands.sort_values("use", kind="stable").itertuples():
        row = stand.Index
        if row in heirs:
            continue
        loss = layout.loss_without(row)
        heir = None if stand.seems_idle else loss.heir
        has_room = heir is not None and not spare_bays.get(heir, np.nan) < stand.need
        could_go = loss.is_small and (stand.seems_idle or has_room)
        if stand.is_recorded:  # Where people really went counts for more than where they might.
            could_go, heir = stand.seems_idle, None
        if not (could_go or (stand.doubt and stand.is_quiet)):
            continue
        if stand.doubt and stand.is_quiet:
            heir = None
        finding = f"It has {'only ' if stand.use else ''}{_use(stand)}"
        if heir is not None:
            finding = f"Station {stations.numbers[heir]} is about as near for its {_use(stand)}"
        is_sure = stand.is_idle if stand.is_recorded else loss.is_sure
        doubt = stand.doubt or ("" if is_sure else "there are too few trips to rule out chance")
        serves = evidence.needed[evidence.needed[:, row]]
        if stand.is_fixed:
            verdicts[row] = _Verdict(KEEP, f"{finding}, but it is marked as fixed.")
        elif ((serves & layout.is_open).sum(axis=1) == 1).any():
            verdicts[row] = _Verdict(
                KEEP, f"{finding}, but a place that must have a rank needs it."
            )
        elif doubt and heir is None:
            verdicts[row] = _Verdict(
                UNKNOWN, f"{finding}, but {doubt}, so no closure is justified."
            )
        elif not doubt:
            verdicts[row] = _Verdict(CLOSE, finding, -stand.bays)
            layout.is_open[row] = False
            if heir is not None:
                heirs.add(heir)
                spare_bays[heir] = spare_bays.get(heir, np.nan) - stand.need
    return verdicts, heirs


def _use(stand: Any) -> str:
    noun = "recorded departure" if stand.is_recorded else "trip"
    return counted(int(stand.use), noun) if stand.use else f"no {noun}s"


def _verdict(stand: Any, closure: _Verdict | None, is_heir: bool, lost: int) -> _Verdict:
    """One stand's verdict, given any on its closing, and the trips that its closing would lose."""
    if closure and closure.word == CLOSE:
        cost = "every trip would still have a station"
        if lost:
            cost = f"{counted(lost, 'trip')} near it would have no station"
        return closure._replace(reason=f"{closure.reason}, and after all the closures {cost}.")
    if closure:
        return closure
    more = _needs_more(stand)
    if more:
        return more
    less = None if is_heir else _needs_less(stand)
    if less and stand.doubt:
        finding = less.reason.partition(", so ")[0].rstrip(".")
        return _Verdict(UNKNOWN, f"{finding} in these trips, but {stand.doubt}.")
    if less:
        return less
    if is_heir:
        return _Verdict(KEEP, f"It has {_use(stand)}, and takes those of a neighbour that closes.")
    alone = f", and closing it would leave {counted(lost, 'trip')} with no station" if lost else ""
    return _Verdict(KEEP, f"It has {_use(stand)}{alone}.")


def _needs_more(stand: Any) -> _Verdict | None:
    if stand.need > stand.bays:
        return _Verdict(EXTEND, f"{_bays(stand)} in its busiest hour.", stand.need - stand.bays)
    is_open = open_hours(stand.hours)
    outside = 0 if is_open is None else stand.busy.shares[~is_open].sum()
    if outside >= _MOST_OUTSIDE_HOURS:
        reason = f"{percent(outside)} of its trips come while it is shut, so it needs longer hours"
        return _Verdict(EXTEND, f"{reason}: {stand.busy.text}.")
    return None


def _needs_less(stand: Any) -> _Verdict | None:
    is_open, length = open_hours(stand.hours), stand.busy.length
    if is_open is not None and 0 < length <= min(
        MOST_OPEN_HOURS, is_open.sum() - _LEAST_HOURS_SAVED
    ):
        reason = f"Nine in ten of its trips come in {stand.busy.text}"
        return _Verdict(PART_TIME, f"{reason}, so its kerb could be parking for the rest.")
    spare = stand.bays - np.maximum(stand.need, 1)
    if spare >= max(_LEAST_SPARE_BAYS, _LEAST_SPARE_SHARE * stand.bays):
        return _Verdict(SHORTEN, f"{_bays(stand)}.", -spare)
    return None


def _bays(stand: Any) -> str:
    return f"It has {counted(int(stand.bays), 'bay')} and needs {max(int(stand.need), 1):,}"


def _totals(table: pd.DataFrame, bays: pd.Series, lost: int, doubt: str) -> Review:
    more, words = table["more_bays"], table["verdict"]
    return {
        "verdicts": {word: int((words == word).sum()) for word in VERDICTS},
        "doubt": doubt or None,
        "trips_lost": lost,
        "kerb_freed_m": BAY_M * float(more[more < 0].abs().sum()),
        "kerb_taken_m": BAY_M * float(more[more > 0].sum()),
        "kerb_part_time_m": BAY_M * float(bays[words == PART_TIME].sum()),
        "kerb_not_known": int((words.isin([CLOSE, PART_TIME]) & bays.isna()).sum()),
    }
