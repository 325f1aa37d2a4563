"""What a page asks to see, and what a step gives it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from geodbscan.report.maps.live.webmap import MapParts
from geodbscan.report.maps.still.scene import Still


class Asked(msgspec.Struct, frozen=True):
    """What one tab shows. It is in that tab's address, and all else is in the shared draft.

    Attributes
    ----------
    step
        The step that is open.
    a, b, scenario
        The two scenarios to compare, and the one to send, if the user has chosen.
    still
        Whether the map's scripts could not be loaded, so that the map must be a picture.
    """

    step: Literal["data", "explore", "plan", "fleet", "compare", "send"] = "data"
    a: str = ""
    b: str = ""
    scenario: str = ""
    still: bool = False


class Answer(NamedTuple):
    """What a step has found so far.

    Attributes
    ----------
    values
        For its template. They add to those of the step's earlier answers.
    live, still
        What makes its map in each form. With None the map stays as it is.
    is_first
        Whether it is a quick answer, whose place a whole one will take.
    for_map
        What the page's script needs to let the user work on the map.
    """

    values: dict[str, Any]
    live: Callable[[], MapParts] | None = None
    still: Callable[[], Still] | None = None
    is_first: bool = False
    for_map: Mapping[str, Any] = {}
