"""The verdicts on today's stands, summed up in sentences."""

from collections.abc import Iterator

from geodbscan._core.units import counted, distance_text
from geodbscan.evaluation.review.verdicts import (
    CLOSE,
    EXTEND,
    KEEP,
    PART_TIME,
    SHORTEN,
    UNKNOWN,
    Review,
)
from geodbscan.report.text.plan_text import listed

_ACTIONS = {
    KEEP: "keep {}",
    EXTEND: "extend {}",
    SHORTEN: "shorten {}",
    PART_TIME: "make {} part-time",
    CLOSE: "close {}",
}


def verdicts_line(review: Review) -> str:
    """How many stands have each verdict."""
    counts = review["verdicts"]
    stands, unknown = counted(sum(counts.values()), "stand"), counts[UNKNOWN]
    actions = [text.format(f"{counts[word]:,}") for word, text in _ACTIONS.items() if counts[word]]
    if not actions:
        return f"These trips cannot tell what to do with the {stands}."
    rest = f" For {unknown:,}, these trips cannot tell." if unknown else ""
    return f"Of the {stands}, the advice is to {listed(actions)}.{rest}"


def consequences(review: Review) -> Iterator[str]:
    """Who would lose by any closures, and the kerb that the verdicts would free and take."""
    if review["doubt"]:
        yield f"No closure can be justified, since {review['doubt']}."
    if review["verdicts"][CLOSE]:
        lost = counted(review["trips_lost"], "pickup") if review["trips_lost"] else "no pickup"
        yield f"Those closures together would leave {lost} without a station."
    kerbs = [
        f"{verb} {distance_text(length_m)} of kerb{when}"
        for verb, length_m, when in (
            ("free", review["kerb_freed_m"], ""),
            ("free", review["kerb_part_time_m"], " for part of the day"),
            ("take", review["kerb_taken_m"], ""),
        )
        if length_m
    ]
    if kerbs:
        yield f"Following the advice would {listed(kerbs)}."
    if review["kerb_not_known"]:
        stands = counted(review["kerb_not_known"], "stand")
        yield f"The kerb that {stands} would free is not known, since no bays were given."
