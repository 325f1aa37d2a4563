"""Faults and warnings in the app's words, each with the fields that would mend it."""

import errno
import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from geodbscan.app.work.draft import FILE_OPTIONS, TYPED_OPTIONS, Draft
from geodbscan.app.work.uploads import TRIPS
from geodbscan.app.work.workspace import Workspace
from geodbscan.errors import InputError
from geodbscan.inputs.formats.gis import split_layer
from geodbscan.notices import WordedNotice
from geodbscan.options.spelling import mentioned, with_labels

log = logging.getLogger(__name__)
#: Advice that only a terminal can follow, and what the app says in its place.
_ADVICE = {
    r"Name one after a colon, as in .*": "Choose one.",
    r", name another server with --overpass-url, or give --streets": ", or drop",
    r",? or use --scheduler": "",
    r"Give the columns' positions from 1, as --lat N --lon N": "Choose --lat and --lon",
    r"(?i)\b(?:give|name) (?=(?:both )?--)": "set ",
    r"Give a file of other trips to replay": "Add the pickups of more days",
    r"pass that name to": "choose it as",
    r"There are no usable rows: [\d,]+ filtered": "The filters leave no trips",
}


class Problem(NamedTuple):
    """Some sentences, and the options or `TRIPS` to show with them. The first is the likeliest."""

    text: str
    fields: list[str]


def sentence(fault: Exception, workspace: Workspace) -> str:
    """What to tell the user of any fault. One that is the program's own is logged too."""
    if isinstance(fault, InputError):
        return in_app_words(str(fault), workspace)
    if isinstance(fault, MemoryError):
        return "This needs more memory than is free. Use fewer files, or close other programs."
    if isinstance(fault, OSError) and fault.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "The disk is full, so that was not done. Make room, and try again. Nothing is lost."
    if isinstance(fault, OSError) and fault.strerror:
        return f"The workspace could not be used: {fault.strerror}. Nothing is lost."
    log.error("The app met a fault of its own: %r", fault, exc_info=fault)
    return "geodbscan met a fault of its own. Your work is kept. Undo the last change to go on."


def in_app_words(text: str, workspace: Workspace) -> str:
    for advice, in_app in _ADVICE.items():
        text = re.sub(advice, in_app, text)
    for folder in (workspace.own / "not-here", workspace.inputs, workspace.folder):
        text = text.replace(f"{folder}{os.sep}", "")
    return with_labels(re.sub(r"(^|\. )set ", r"\1Set ", text))


def problem_of(fault: Exception, draft: Draft, workspace: Workspace) -> Problem:
    """A fault in making a draft's answer, with the fields that its words or cause point to."""
    message = str(fault)

    def is_named(stored: str) -> bool:
        name = re.escape(split_layer(Path(stored).name)[0].name)
        return bool(re.search(rf"(?<![\w.-]){name}(?!\w)", message))

    files = [name for name in FILE_OPTIONS if name in draft.files and is_named(draft.files[name])]
    fields = _offered(mentioned(message))
    if files:  # Options such as --lat are for the trips, and would not mend another file.
        fields = [name for name in fields if name in ("encoding", "district_column", "zone_id")]
    fields = [*files, *sorted(fields, key=lambda name: name not in draft.changed)]
    if not fields:
        fields = [TRIPS] if any(map(is_named, draft.trips)) else _offered(draft.changed)
    return Problem(sentence(fault, workspace), list(dict.fromkeys(fields)))


def warnings_of(notices: Iterable[WordedNotice], workspace: Workspace) -> list[Problem]:
    """Warnings with their advice, each with the fields that the advice names."""
    texts = (f"{notice['finding']} {notice['advice']}".strip() for notice in notices)
    return [Problem(in_app_words(text, workspace), _offered(mentioned(text))) for text in texts]


def _offered(names: Iterable[str]) -> list[str]:
    return [name for name in names if name in FILE_OPTIONS or name in TYPED_OPTIONS]
