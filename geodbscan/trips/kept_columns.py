"""Give each kept column one type: numbers where nothing is lost by that, or else text."""

from typing import Any

import pandas as pd

# No leading zeros and no more digits than a float holds, so that codes and long ids stay text.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
_PATTERNS = {"Int64": rf"(?:{_WHOLE})?", "Float64": rf"(?:{_WHOLE}|(?:{_WHOLE})?\.[0-9]+)?"}


def type_of(cells: Any, from_file: bool) -> str:
    """The narrowest type that holds one part's cells: "Int64", "Float64" or "str".

    Only text from a file is examined. Other cells keep their type, which is given as "own TYPE".
    """
    if from_file and cells.dtype == "str":
        text = pd.Series(cells)
        return next((name for name, p in _PATTERNS.items() if text.str.fullmatch(p).all()), "str")
    return f"own {cells.dtype}"


def settle_types(parts: list[dict[str, str]]) -> dict[str, str]:
    """From each part's `type_of` by column, the type for every column that needs converting."""
    found = {name: {part.get(name, "") for part in parts} for name in parts[0]}
    return {
        name: min(types) if types <= set(_PATTERNS) else "str"
        for name, types in found.items()
        if len(types) > 1 or not min(types).startswith("own")
    }


def convert(cells: Any, dtype: str | None) -> Any:
    """The cells in the settled type, with blank numbers missing. None leaves them as they are."""
    if dtype is None:
        return cells
    text = pd.Series(cells).astype("str")
    return (text if dtype == "str" else text.mask(text == "").astype(dtype)).array
