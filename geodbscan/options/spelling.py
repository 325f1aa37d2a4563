"""Name options as the reader knows them: by flag in a terminal, by keyword in Python, and by label
in the app.

Messages are written with flags. The public functions pass each one through `spelled`.
"""

import re
from contextvars import ContextVar

from geodbscan.options.declared import OPTIONS

#: Set by the command line and the app, which take messages as they were written.
keeps_flags = ContextVar("keeps_flags", default=False)

_NAMES = {option.flag: name for name, option in OPTIONS.items()}
_KEYWORDS = _NAMES | {"--out": "the folder", "--scheduler": "client"}
_KEYWORDS["--no-holdout"] = "holdout=False"
#: What can follow a flag as its value, and could not be the next word of a sentence.
_VALUE = r'"[^"]*"|\d+(?:\.\d+)?(?:%|[a-z]+)?|EPSG:\d+|gbk|cp\d+|N|auto|knee|h?dbscan|none'
_MENTION = re.compile(rf"(?<![\w/.-])(--[a-z]+(?:-[a-z]+)*)(?![\w-])(?: ({_VALUE})(?!\w))?")


def spelled(message: str) -> str:
    """The message for whoever is calling: `--stations 2` is `stations=2` in Python."""
    return message if keeps_flags.get() else with_keywords(message)


def with_keywords(text: str) -> str:
    """The text with each flag as Python's keyword, whoever is calling."""
    return _MENTION.sub(_as_keyword, text)


def with_labels(text: str) -> str:
    """The text with each flag as the label of its field in the app."""
    return _MENTION.sub(_as_label, text)


def mentioned(text: str) -> list[str]:
    """The keywords of the options whose flags a text has, each once, in the order of the text."""
    flags = dict.fromkeys(mention[1] for mention in _MENTION.finditer(text))
    return [_NAMES[flag] for flag in flags if flag in _NAMES]


def _as_label(mention: re.Match[str]) -> str:
    flag, value = mention.groups()
    if flag not in _NAMES:
        return mention[0]
    label = OPTIONS[_NAMES[flag]].label
    shown = label if value in (None, "N") else f"{label}: {value.strip(chr(34))}"
    return f"\u201c{shown}\u201d"


def _as_keyword(mention: re.Match[str]) -> str:
    flag, value = mention.groups()
    if flag not in _KEYWORDS:
        return mention[0]
    if value is None:
        return _KEYWORDS[flag]
    is_literal = re.fullmatch(r'".*"|[\d.]+|N', value)
    return f"{_KEYWORDS[flag]}={value}" if is_literal else f'{_KEYWORDS[flag]}="{value}"'
