"""Weight files that are samples at different rates, by the trips that each row stands for."""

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
    return float(min(given.values(), default=1) if isinstance(given, Mapping) else given or 1)


def table_shares(tables: list[Table], shares: Mapping[str, float]) -> list[float]:
    """Each table's share, from names or patterns of its file or of a folder that holds it."""
    if not shares:
        return [1.0] * len(tables)
    names = [_naming(table, shares) for table in tables]
    if unused := sorted(set(shares) - {*names, OTHERS}):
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


def _naming(table: Table, shares: Mapping[str, float]) -> str:
    paths = [table.source, *table.source.parents] if table.source else [Path(table.name)]
    named = [name for name in shares if name != OTHERS]
    fitting = (name for path in paths for name in named if path.name == name or path.match(name))
    return next(fitting, OTHERS)


def scaled_weights(weight: Ints, share: float, points: Points, time: Times) -> Ints:
    """Whole numbers of trips. A fraction is rounded up or down by a row's place and time alone."""
    if share == 1:
        return weight
    return np.asarray(np.floor((weight / share).round(6) + row_noise(points, time)), np.int64)


def shares_for_files(files: list[Path], shares: Mapping[str, float]) -> dict[str, float] | None:
    """Those of the shares that name any of these files, or None unless every file is named."""
    names = {_share_name([file, *file.parents], shares) for file in files}
    if names == {OTHERS} or not names <= set(shares):
        return None
    return {name: share for name, share in shares.items() if name in names}


def _share_name(paths: list[Path], shares: Mapping[str, float]) -> str:
    named = [name for name in shares if name != OTHERS]
    fitting = (name for path in paths for name in named if path.name == name or path.match(name))
    return next(fitting, OTHERS)
