"""Keep vehicles' ids out of what a summary says of traces. Fleets often name files after them."""

import re
from dataclasses import replace
from typing import Any

from geodbscan.inputs.folders import NOT_READ
from geodbscan.trips.counts import Input, Origin


def _label(number: int) -> str:
    return f"file {number + 1}"


def anonymous_origin(origin: Origin) -> Origin:
    """The origin with each file's number in place of its name, in the warnings too."""
    labels = {table["file"]: _label(number) for number, table in enumerate(origin.inputs)}
    names = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    mention = re.compile(rf"(?<!\w)(?:{names})(?!\w)")
    warnings = [
        "Some files beside the traces were not read, as they are not tables of pings."
        if warning.startswith(NOT_READ)
        else mention.sub(lambda name: labels[name[0]], warning)
        for warning in origin.warnings
    ]
    inputs: list[Input] = [table | {"file": labels[table["file"]]} for table in origin.inputs]
    return replace(origin, inputs=inputs, warnings=warnings)


def anonymous_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """A summary's `settings`, without the names of the files that have shares of their own."""
    shares = settings["sample_share"]
    if not isinstance(shares, dict):
        return settings
    hidden = {f"(hidden {number})": share for number, share in enumerate(shares.values(), 1)}
    return settings | {"sample_share": hidden}


def anonymous_record(record: dict[str, Any] | None) -> dict[str, Any] | None:
    """A summary's `reading`, without the files' names and the values of --where."""
    if record is None:
        return None
    hidden = {
        "files": [_label(number) for number in range(len(record.get("files", ())))],
        "where": [f"{word.partition('=')[0]}=(hidden)" for word in record.get("where", ())],
    }
    return {name: hidden.get(name, value) for name, value in record.items()}
