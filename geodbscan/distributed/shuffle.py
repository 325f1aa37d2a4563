"""Send the rows of all parts to the groups that they name.

Dask's own shuffle turns rows into tables and back, and sorts them several times on the way, which
is a third of a whole plan's work. Here rows are put in the order of their groups, and then sliced.
"""

from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from geodbscan._core.parts import Columns, by_group, in_groups, join_columns
from geodbscan._core.workers import slices
from geodbscan.distributed.futures import Futures

Sent = TypeVar("Sent", bound=Futures)
#: The most pieces that a part is cut into at once. More groups are reached in several rounds, so
#: that the tasks do not grow with the square of the rows.
MOST_PIECES = 32


def shuffle(sent: Sent, groups: range) -> Sent:
    """For each group, a part that has all of its rows, and maybe those of its neighbours.

    The rows of the parts that are `sent`, and of these, are `by_group`.
    """
    if (count := len(sent.futures)) == 1:
        return sent.only([0] * len(groups))
    ways = _runs(groups, min(MOST_PIECES, count))
    bundles = sent.bundled(-(-count // len(groups)))
    joins = [_gather(bundles, way, count // len(ways), -turn) for turn, way in enumerate(ways)]
    joined, numbers = sent.once_done([*chain(*joins)]), iter(range(sum(map(len, joins))))
    routed = [
        shuffle(joined.only([*islice(numbers, len(own))]), way)
        for own, way in zip(joins, ways, strict=True)
    ]
    return replace(
        sent,
        futures=[future for own in routed for future in own.futures],
        homes=[home for own in routed for home in own.homes],
    )


def _gather(bundles: Futures, groups: range, most_parts: int, priority: int) -> list[Any]:
    """Futures of held parts with the rows of these groups.

    Pieces are cut in the order of their `priority` and joined at once, so that few wait in memory.
    """
    pieces = bundles.submitted(partial(_piece, groups), priority=priority)
    several = _runs(pieces, min(len(groups), most_parts))
    anywhere = replace(bundles, futures=several, homes=[None] * len(several))
    return anywhere.submitted(partial(_joined, groups.stop), holding=True)


def _piece(groups: range, bundle: list[Columns]) -> Columns:
    return join_columns([in_groups(columns, groups) for columns in bundle])


def _joined(groups: int, pieces: list[Columns]) -> Columns:
    return by_group(join_columns(pieces), groups)


def _runs(items: Any, most: int) -> list[Any]:
    """The items in up to so many runs of about one length."""
    return [items[run] for run in slices(len(items), -(-len(items) // most))]
