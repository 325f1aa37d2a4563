"""Weight files that are samples at different rates, by the trips that each row stands for.

The value of --sample-share is None, one share from 0 to 1 for the whole input, or a mapping from
names of files to their shares. Only a mapping changes the weights: each is divided by its file's
share, after which the rows stand for all trips.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from geodbscan._core.arrays import Ints, Times
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.inputs.table import Table
from geodbscan.trips.rows import row_noise

#: Stands for every file that is not named.
OTHERS = "*"


def overall_share(given: Any) -> float | None:
    """The share of all trips that the weighted rows stand for, from the value of --sample-share."""
    return 1.0 if isinstance(given, Mapping) else given


def least_share(given: Any) -> float:
    """The share of all trips in the most thinly sampled file, from the value of --sample-share."""
    if isinstance(given, Mapping):
        return float(min(given.values(), default=1))
    return float(given or 1)


def table_shares(tables: list[Table], shares: Mapping[str, float]) -> list[float]:
    """Look up each table's share of all trips.

    Parameters
    ----------
    shares
        By the name or the pattern of a file, or of a folder that holds it. "*" is for all others.

    Returns
    -------
    list of float
        One for each table. They are all 1 if `shares` is empty.

    Raises
    ------
    InputError
        If a name fits no table, or a table has no share.
    """
    if not shares:
        return [1.0] * len(tables)
    names = [_name_for(_paths_of(table), shares) for table in tables]
    unused = sorted(set(shares) - {*names, OTHERS})
    if unused:
        raise InputError(
            f"--sample-share names {unused[0]}, which is not among the files of trips."
        )
    for table, name in zip(tables, names, strict=True):
        if name not in shares:
            raise InputError(
                f"--sample-share gives other files a share, and none for {table.name}. "
                f"Add one, such as {table.name}=100%."
            )
    return [shares[name] for name in names]


def shares_for_files(files: list[Path], shares: Mapping[str, float]) -> dict[str, float] | None:
    """Those of the shares that name any of these files, or None unless every file has one."""
    names = {_name_for([file, *file.parents], shares) for file in files}
    if names == {OTHERS} or not names <= set(shares):
        return None
    return {name: share for name, share in shares.items() if name in names}


def _paths_of(table: Table) -> list[Path]:
    return [table.source, *table.source.parents] if table.source else [Path(table.name)]


def _name_for(paths: list[Path], shares: Mapping[str, float]) -> str:
    """The key of `shares` that fits the first of a file and its folders that any key fits."""
    named = [name for name in shares if name != OTHERS]
    fitting = (name for path in paths for name in named if path.name == name or path.match(name))
    return next(fitting, OTHERS)


def scaled_weights(weight: Ints, share: float, points: Points, time: Times) -> Ints:
    """Divide the rows' weights by their file's `share` of all trips.

    Returns
    -------
    Ints
        Whole numbers. 2.3 becomes 3 in three rows out of ten, and 2 in the others. The rows'
        `points` and `time` choose which, so that their order does not matter.
    """
    if share == 1:
        return weight
    return np.asarray(np.floor((weight / share).round(6) + row_noise(points, time)), np.int64)
