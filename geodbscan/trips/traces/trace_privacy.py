"""Keep vehicles' ids out of what a summary says of traces. Fleets often name files after them."""

from dataclasses import replace
from typing import Any

from geodbscan.errors import Notice, notice
from geodbscan.trips.counts import InputRecord, Origin


def _label(number: int) -> str:
    return f"file {number + 1}"


def anonymous_origin(origin: Origin) -> Origin:
    """The origin with each file's number in place of its name, in the warnings too."""
    labels = {table["file"]: _label(number) for number, table in enumerate(origin.inputs)}
    warnings = [_anonymous_notice(warning, labels) for warning in origin.warnings]
    inputs: list[InputRecord] = [table | {"file": labels[table["file"]]} for table in origin.inputs]
    return replace(origin, inputs=inputs, warnings=warnings)


def _anonymous_notice(warning: Notice, labels: dict[str, str]) -> Notice:
    if warning["kind"] == "not_read":  # The files that were not read have no numbers.
        return notice("not_read_beside_traces")
    values = dict(warning["values"])
    if "file" in values:
        values["file"] = labels[values["file"]]
    if "files" in values:
        values["files"] = [labels[file] for file in values["files"]]
    return notice(warning["kind"], **values)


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
