"""The still map of hotspots: for print, for a page with no network, and for `plot()`."""

from typing import Any

import numpy as np

from geodbscan._core.sphere import Points
from geodbscan.plans.results import HotspotData
from geodbscan.report import style
from geodbscan.report.hotspot_rows import ShownHotspots
from geodbscan.report.maps.hotspot_colours import OUTLIERS, Colours, hotspot_colours, usual_choice
from geodbscan.report.maps.still.insets import frame_insets
from geodbscan.report.maps.still.marks import Marks, Placed, add_marks, marks_key
from geodbscan.report.maps.still.scene import Scene, Still, colour_entry, fitted_scene
from geodbscan.report.text import hotspot_text

#: So many of the busiest hotspots, and of the largest events and venues, are marked.
_NUMBERED_HOTSPOTS, _MARKED_SURGES = 20, 5


def hotspot_still(found: HotspotData, shown: ShownHotspots, view: style.View) -> Still:
    """The hotspots in the colours that their live map opens with, and insets for any far ones."""
    noun = hotspot_text.noun(found.summary)
    choices = hotspot_colours(shown.hotspots, noun)
    colours = choices[usual_choice(choices)]
    look, numbered = style.MARKS["hotspot"], shown.hotspots[:_NUMBERED_HOTSPOTS]
    surges = {
        "event": _marks(style.MARKS["event"], "E", shown.events[:_MARKED_SURGES]),
        "venue": _marks(style.MARKS["venue"], "V", shown.venues[:_MARKED_SURGES]),
    }
    # A number covers its hotspot, so it takes any colour that has a meaning.
    fills = colours.of_rows if colours.key else [look.fill] * len(numbered)
    numbers = [
        _marks(look._replace(fill=fill), "", [row])
        for row, fill in zip(numbered, fills, strict=False)
    ]
    main, walk_m = fitted_scene(view), found.summary["walk_m"]
    insets = frame_insets(main, [(noun, _marks(look, "", numbered)), *surges.items()], walk_m)
    placed: list[Placed] = []
    for scene in (main, *(inset.scene for inset in insets)):
        _add_hotspots(scene, found, colours)
        scene.add_scale()
        placed += add_marks(scene, [*numbers, *surges.values()])
    mark_entries, notes = marks_key(
        mark._replace(look=look) if mark.look.meaning == look.meaning else mark for mark in placed
    )
    key = colours.key if found.summary["estimated"] else [*colours.key, (OUTLIERS, "Outliers")]
    entries = [colour_entry(meaning, colour) for colour, meaning in key]
    return Still(main, insets, colours.title, (entries, mark_entries), notes)


def _marks(look: style.MarkStyle, letter: str, rows: list[dict[str, Any]]) -> Marks:
    points = Points(*np.reshape([(row["lat"], row["lon"]) for row in rows], (-1, 2)).T)
    return Marks(look, points, [f"{letter}{row['number']}" for row in rows], must_label=True)


def _add_hotspots(scene: Scene, found: HotspotData, colours: Colours) -> None:
    """Add the outliers as dots, unless their positions were made up, and the outlines over them."""
    if not found.summary["estimated"]:
        dots = found.dots
        scene.add_dots(dots.points, dots.trips, np.zeros_like(dots.trips), [OUTLIERS], dots.cell_m)
    outlines = scene.projected(found.places.shapes[: len(colours.of_rows)])
    of_rows = np.array(colours.of_rows, object)
    for colour in dict.fromkeys(colours.of_rows):
        edge = "#fff" if found.summary["estimated"] else colour
        scene.add_areas(outlines[of_rows == colour], colour, edge)
