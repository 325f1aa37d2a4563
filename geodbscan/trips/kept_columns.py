"""Give each kept column one type: numbers where nothing is lost by that, or else text.

Each part says which type its own cells need (`type_of`), the widest is chosen (`settle_types`), and
each part is converted to it (`convert`).
"""

from typing import Any

import pandas as pd

# No leading zeros and no more digits than a float holds, so that codes and long ids stay text.
_WHOLE = r"-?(?:0|[1-9][0-9]{0,14})"
_PATTERNS = {"Int64": rf"(?:{_WHOLE})?", "Float64": rf"(?:{_WHOLE}|(?:{_WHOLE})?\.[0-9]+)?"}
#: Marks a type that the cells came with.
_TYPED = "typed "


def type_of(cells: Any, from_file: bool) -> str:
    """The narrowest type that holds one part of a column.

    Parameters
    ----------
    cells, from_file
        A pandas array, and whether it came from a file. Only text from a file is examined.

    Returns
    -------
    str
        "Int64", "Float64" or "str" for such text, and otherwise "typed " and the cells' own type.
    """
    if from_file and cells.dtype == "str":
        text = pd.Series(cells)
        for dtype, pattern in _PATTERNS.items():
            if text.str.fullmatch(pattern).all():
                return dtype
        return "str"
    return f"{_TYPED}{cells.dtype}"


def settle_types(parts: list[dict[str, str]]) -> dict[str, str]:
    """From each part's `type_of` by column, the type for every column that needs converting."""
    settled = {}
    for name in parts[0]:
        types = {part.get(name, "") for part in parts}
        if types <= set(_PATTERNS):
            settled[name] = "Float64" if "Float64" in types else "Int64"
        elif len(types) > 1 or not parts[0][name].startswith(_TYPED):
            settled[name] = "str"
    return settled


def convert(cells: Any, dtype: str | None) -> Any:
    """The cells in the settled type, with blank numbers missing. None leaves them as they are."""
    if dtype is None:
        return cells
    text = pd.Series(cells).astype("str")
    return (text if dtype == "str" else text.mask(text == "").astype(dtype)).array
