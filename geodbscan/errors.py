"""What a user is told: faults that stop a run, and warnings that do not."""

from typing import Any, TypeAlias, TypedDict

#: A warning in words: its finding, and its advice, which may be empty.
Words: TypeAlias = tuple[str, str]


class InputError(ValueError):
    """A fault in a file or an option. The message names the cause and the remedy."""


class Notice(TypedDict):
    """A warning as data. `geodbscan.notices` has the words for each kind.

    Attributes
    ----------
    kind
        What was noticed, such as "thin_demand".
    values
        The numbers and names that its words need, as plain values that JSON can hold. A value
        called `file` or `files` holds names of input files, which are hidden for GPS traces.
    """

    kind: str
    values: dict[str, Any]


def notice(kind: str, **values: Any) -> Notice:
    """A warning of this kind, with these values."""
    return {"kind": kind, "values": values}
