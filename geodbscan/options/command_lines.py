"""Commands to show, which run as they are in any shell, and the same in Python."""

import os
import re
from pathlib import Path
from typing import Any

from geodbscan._core.downloaded import OSM
from geodbscan.options import kinds, settings_file
from geodbscan.options.declared import OPTIONS, MapOptions, options_of
from geodbscan.options.settings import FILES, OFF, UNRECORDED, Settings

_REPEAT_OUT, _NEXT_OUT = "repeated-plan", "next-plan"
_INPUT_FOLDER = "the folder of the input files"
#: In Python these are given to `save`.
_OF_SAVING = list(options_of(MapOptions))


def repeat_commands(settings: Settings, are_traces: bool) -> list[tuple[str, str]]:
    """Commands that repeat a plan, each after the folder to run it in. They name no folder.

    For traces they name no file or value either, as those may be vehicles' ids.
    """
    from_file = f"geodbscan plan --config {settings_file.NAME} --out {_REPEAT_OUT}"
    in_full = None if are_traces else _command(settings.without(["config"]), _REPEAT_OUT, None)
    commands = [(_INPUT_FOLDER, in_full)] if in_full else []
    return [*commands, ("the plan's folder", from_file)]


def command_from(folder: Path, settings: Settings, plan: Path) -> str | None:
    """The command that repeats the plan which is saved in `plan`, to be run in `folder`.

    It gives the plan's `settings` in full if it can. None if shells would take even the name of
    the settings file differently.
    """
    from_file = Settings({"config": plan / settings_file.NAME})
    return _command(settings, _REPEAT_OUT, folder) or _command(from_file, _REPEAT_OUT, folder)


def python_from(folder: Path, settings: Settings) -> str:
    """The Python that makes a plan with these settings, to be run in `folder`."""

    def literal(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(literal, value))
        return _file_word(value, folder) if isinstance(value, Path) else value

    names = [name for name in OPTIONS if name in settings.given and name not in _OF_SAVING]
    arguments = [repr(literal(settings[FILES]))] if settings.has(FILES) else []
    arguments += [f"{name}={literal(settings.given[name])!r}" for name in names]
    saving = [f", {name}={settings[name]!r}" for name in _OF_SAVING if settings.has(name)]
    return (
        "import geodbscan\n\nplan = geodbscan.plan(\n"
        + "".join(f"    {argument},\n" for argument in arguments)
        + f")\nplan.save({_REPEAT_OUT!r}{''.join(saving)})"
    )


def next_step(
    settings: Settings, advice: Settings, *, are_traces: bool = False, folder: Path | None = None
) -> tuple[str, str]:
    """What to do after `tune` or `compare`: words that lead in, and the text to type.

    With a `folder`, paths start from it. Without, they name none, as a page needs.
    """
    whole = None if are_traces else _command(advice.over(settings), _NEXT_OUT, folder)
    if whole:
        return f"To make the plan, run this{'' if folder else f' in {_INPUT_FOLDER}'}:", whole
    lead = "To make the plan, give geodbscan plan the same files and options, with:"
    return lead, " ".join(_option_words(advice, None))


def _command(settings: Settings, out: str, folder: Path | None) -> str | None:
    """The command that makes a plan with these settings, if one can be shown.

    None can for tables and downloads, for inputs in several folders that must not be named, or
    for words that shells would take differently.
    """
    settings = settings.without(set(UNRECORDED) - {"config"})
    if settings.has_download or any(map(kinds.is_table, settings.given.values())):
        return None
    trip_files = settings[FILES] or []  # A base plan may bring the trips.
    paths = [*trip_files, *settings.paths()]
    are_apart = len({path.parent for path in paths}) > 1
    if (are_apart and not folder) or not all(map(Path.is_absolute, paths)):
        return None
    files = (_file_word(path, folder) for path in trip_files)
    words = ["geodbscan", "plan", *files, *_option_words(settings, folder), "--out", out]
    if any(re.search(r'["$`\\!%]|^$', word) or not word.isprintable() for word in words):
        return None
    # PowerShell splits a bare word at a comma, and one that starts with a dash at a point too.
    is_bare = re.compile(r"--[a-z-]+|[\w./][\w./:=-]*").fullmatch
    return " ".join(word if is_bare(word) else f'"{word}"' for word in words)


def _option_words(settings: Settings, folder: Path | None) -> list[str]:
    words = []
    for name, value in ((n, settings.given[n]) for n in OPTIONS if n in settings.given):
        flag, kind = OPTIONS[name].flag, OPTIONS[name].kind
        if kind is kinds.SWITCH:
            if settings.changes(name):
                words.append(flag)
        elif isinstance(value, Path):
            words += [flag, _file_word(value, folder)]
        else:
            for word in kind.words(value) if settings.has(name) else [OFF]:
                words += [flag, word]
    return words


def _file_word(path: Path, folder: Path | None) -> str:
    if folder and not path.is_relative_to(folder):
        return path.as_posix()
    word = Path(os.path.relpath(path, folder or path.parent)).as_posix()
    return f"./{word}" if word[:1] in "-~" or word.lower() in (OFF, OSM) else word
