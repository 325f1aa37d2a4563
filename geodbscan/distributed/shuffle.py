"""Send the rows of all parts to the groups that they name.

Dask's own shuffle turns rows into tables and back, and sorts them several times on the way, which
is a third of a whole plan's work. Here rows are put in the order of their groups, and then sliced:

1. Divide the groups into up to `MOST_PIECES` ranges.
2. Cut each part into a piece for each range, and join each range's pieces into a few new parts.
3. Do the same within each range, until a range has only one part.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from geodbscan._core.parts import Columns, by_group, in_groups, join_columns
from geodbscan._core.workers import slices
from geodbscan.distributed.futures import Futures

Sent = TypeVar("Sent", bound=Futures)
#: The most pieces that a part is cut into at once. More groups are reached in several rounds, so
#: that the tasks do not grow with the square of the rows.
MOST_PIECES = 32


def shuffle(sent: Sent, groups: range) -> Sent:
    """Bring the rows of each group together in one part.

    Parameters
    ----------
    sent
        Parts that `by_group` has sorted.
    groups
        The groups that their rows belong to.

    Returns
    -------
    Futures
        For each group, a part that has all its rows, and maybe those of its neighbours. These too
        are sorted by group.
    """
    count = len(sent.futures)
    if count == 1:
        return sent.only([0] * len(groups))
    ranges = _runs(groups, min(MOST_PIECES, count))
    bundles = sent.bundled(math.ceil(count / len(groups)))
    gathered = [
        _gather(bundles, group_range, count // len(ranges), priority=-turn)
        for turn, group_range in enumerate(ranges)
    ]
    joined = sent.once_done(list(chain.from_iterable(gathered)))
    futures: list[Any] = []
    homes: list[str | None] = []
    start = 0
    for group_range, parts in zip(ranges, gathered, strict=True):
        shuffled = shuffle(joined.only(range(start, start + len(parts))), group_range)
        futures += shuffled.futures
        homes += shuffled.homes
        start += len(parts)
    return replace(sent, futures=futures, homes=homes)


def _gather(bundles: Futures, groups: range, most_parts: int, priority: int) -> list[Any]:
    """Futures of up to `most_parts` held parts, which between them have the rows of these groups.

    Pieces are cut in the order of their `priority` and joined at once, so that few wait in memory.
    """
    pieces = bundles.submitted(partial(_piece, groups), priority=priority)
    runs = _runs(pieces, min(len(groups), most_parts))
    on_any_worker = replace(bundles, futures=runs, homes=[None] * len(runs))
    return on_any_worker.submitted(partial(_joined, groups.stop), holding=True)


def _piece(groups: range, bundle: list[Columns]) -> Columns:
    return join_columns([in_groups(columns, groups) for columns in bundle])


def _joined(groups: int, pieces: list[Columns]) -> Columns:
    return by_group(join_columns(pieces), groups)


def _runs(items: Any, most: int) -> list[Any]:
    """The items in up to `most` runs of about one length."""
    return [items[run] for run in slices(len(items), math.ceil(len(items) / most))]
