"""Read geodbscan's own small files, such as a summary or settings, within limits."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

#: A summary that lists a million files is smaller than this.
MOST_BYTES = 100_000_000
#: geodbscan nests four deep. Far deeper values would overflow Python's stack when they are copied.
MOST_DEPTH = 32


def read_nested(path: Path, parse: Callable[[str], Any]) -> Any:
    """Read a file of JSON or TOML.

    Parameters
    ----------
    path
        A file in UTF-8, with or without a byte order mark.
    parse
        Turns its text into values, as `json.loads` does.

    Returns
    -------
    object
        What `parse` returns.

    Raises
    ------
    ValueError
        If it cannot be parsed, is too large or is nested too deeply.
    OSError
        If it cannot be read.
    """
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"it is over the limit of {MOST_BYTES // 10**6} MB")
    too_deep = ValueError(f"it is nested deeper than the limit of {MOST_DEPTH} levels")
    try:
        values = parse(path.read_bytes().decode("utf-8-sig"))
    except RecursionError:
        raise too_deep from None
    level = [values]
    for _ in range(MOST_DEPTH + 1):
        containers = [value for value in level if isinstance(value, dict | list)]
        if not containers:
            return values
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    raise too_deep
