"""Small maps for the marks that lie beyond a still map's main scene."""

from collections.abc import Sequence

import numpy as np

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import NO_POINTS, Points, distance_m, join_points
from geodbscan._core.units import counted, distance_text
from geodbscan.report import style
from geodbscan.report.maps.still.marks import RADIUS, Marks
from geodbscan.report.maps.still.scene import Inset, Scene
from geodbscan.report.text import plan_text

#: As many as fit across a page, with marks of the same size as on the main map.
_MOST_INSETS, _WIDTH, _HEIGHT = 4, 166, 130
#: An inset starts with the marks within this many walks of one, and widens until few are needed.
_INSET_WALKS = 6
#: Beyond this many marks of a kind, a caption counts them.
_MOST_LISTED = 3
_WINDS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")


def frame_insets(main: Scene, groups: Sequence[tuple[str, Marks]], walk_m: float) -> list[Inset]:
    """Empty scenes that between them hold every mark that the main scene does not.

    Parameters
    ----------
    main
        The main scene. A mark that its edge would cut counts as beyond it.
    groups
        The marks, each kind after the noun that a caption calls it by.
    walk_m
        The walking distance, which sets the least size of an inset.
    """
    points = join_points(NO_POINTS, *(marks.points for _, marks in groups))
    nouns = [noun for noun, marks in groups for _ in range(marks.points.size)]
    labels = [label for _, marks in groups for label in marks.labels or [""] * marks.points.size]
    beyond = np.flatnonzero(~main.holds(main.xy(points), margin=RADIUS))
    insets = []
    for rows in _few_groups(points, beyond, _INSET_WALKS * walk_m):
        own = points.take(rows)
        # The margin grows with the view, so that no mark is cut by the edge or under the scale.
        margin_m = max(2 * walk_m, 0.25 * max(style.around(own, 0).size_m))
        view = style.around(own, margin_m)
        contents = _contents([nouns[row] for row in rows], [labels[row] for row in rows])
        insets.append(Inset(f"{contents}, {_way(main.view, view)}", Scene(view, _WIDTH, _HEIGHT)))
    return insets


def _few_groups(points: Points, rows: Ints, radius_m: float) -> list[Ints]:
    """The rows in groups of this radius, or of a wider one if that takes too many."""
    groups: list[Ints] = []
    left = rows
    while len(left):
        if len(groups) == _MOST_INSETS:
            return _few_groups(points, rows, 1.5 * radius_m)
        is_near = distance_m(points.take(left), points.take(left[:1])) <= radius_m
        groups.append(left[is_near])
        left = left[~is_near]
    return groups


def _contents(nouns: list[str], labels: list[str]) -> str:
    """As in "Stations 4 and 9; gap D", from each mark's noun and label."""
    parts = []
    for noun in dict.fromkeys(nouns):
        own = [label for kind, label in zip(nouns, labels, strict=True) if kind == noun]
        if len(own) > _MOST_LISTED or not all(own):
            parts.append(counted(len(own), noun))
        else:
            parts.append(f"{noun}{'s' if len(own) > 1 else ''} {plan_text.listed(own)}")
    text = "; ".join(parts)
    return text[0].upper() + text[1:]


def _way(main: style.View, inset: style.View) -> str:
    """As in "about 12 km east": from the middle of one view to that of another."""
    east, north = main.to_metres(inset.centre)[0]
    wind = _WINDS[round(np.arctan2(east, north) / (np.pi / 4)) % len(_WINDS)]
    away_m = float(f"{distance_m(inset.centre, main.centre)[0]:.2g}")
    return f"about {distance_text(away_m)} {wind}"
