"""Name options as the reader knows them: by flag in a terminal, and by keyword in Python.

Messages are written with flags. The public functions pass each one through `spelled`.
"""

import re
from contextvars import ContextVar

from geodbscan.options.declared import OPTIONS

#: Set by the command line while it runs.
in_terminal = ContextVar("in_terminal", default=False)

_KEYWORDS = {option.flag: name for name, option in OPTIONS.items()}
_KEYWORDS |= {"--out": "the folder", "--scheduler": "client", "--no-holdout": "holdout=False"}
#: What can follow a flag as its value, and could not be the next word of a sentence.
_VALUE = r'"[^"]*"|\d+(?:\.\d+)?(?:%|[a-z]+)?|EPSG:\d+|gbk|cp\d+|N|auto|knee|h?dbscan|none'
_MENTION = re.compile(rf"(?<![\w/.-])(--[a-z]+(?:-[a-z]+)*)(?![\w-])(?: ({_VALUE})(?!\w))?")


def spelled(message: str) -> str:
    """The message for whoever is calling: `--stations 2` is `stations=2` in Python."""
    return message if in_terminal.get() else with_keywords(message)


def with_keywords(text: str) -> str:
    """The text with each flag as Python's keyword, whoever is calling."""
    return _MENTION.sub(_as_keyword, text)


def _as_keyword(mention: re.Match[str]) -> str:
    flag, value = mention.groups()
    if flag not in _KEYWORDS:
        return mention[0]
    if value is None:
        return _KEYWORDS[flag]
    is_literal = re.fullmatch(r'".*"|[\d.]+|N', value)
    return f"{_KEYWORDS[flag]}={value}" if is_literal else f'{_KEYWORDS[flag]}="{value}"'
