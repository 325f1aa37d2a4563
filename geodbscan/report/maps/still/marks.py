"""Mark stations and other places on a still map, so that no label covers another.

A label goes on its place if it hides no other labelled place there. Failing that it steps aside,
with a line to a dot at its place. Failing that too, the dot stands alone.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points
from geodbscan.report import style
from geodbscan.report.maps.still.lettering import text_width
from geodbscan.report.maps.still.room import discs_along, discs_at, moved, overlap
from geodbscan.report.maps.still.scene import KeyEntry, Scene
from geodbscan.report.maps.still.shapes import Shape, Stroke, Words

#: Half the height of a mark with a label, the radius of one without, and the edge around both.
RADIUS, _DOT_RADIUS, _EDGE = 6.8, 2.3, 0.9
_LABEL_SIZE = 8.0
#: More labels than this would cover the map.
_MOST_LABELS = 300
#: How far a label may step aside. One that a reader must be able to find goes farther.
_NEAR_STEPS, _FAR_STEPS = (16,), (16, 22, 30, 40, 52, 66)
#: Among more labels than this, those that step aside would hide what is left of the trips. They
#: may then go only where up to this share of the ground has any.
_MANY_LABELS, _EMPTY_GROUND = 60, 0.05
_DIRECTIONS = np.array([(np.cos(turn), np.sin(turn)) for turn in np.arange(12) * np.pi / 6])


class Marks(NamedTuple):
    """Places with one look.

    Attributes
    ----------
    labels
        One for each place, or none if they are all to be dots.
    must_label
        Whether a label is worth a long line, where there is no room near its place.
    """

    look: style.MarkStyle
    points: Points
    labels: Sequence[str] = ()
    must_label: bool = False


class Placed(NamedTuple):
    """One mark on a scene: its place, and the middle of its label, or None if it is only a dot."""

    look: style.MarkStyle
    label: str
    xy: Floats
    label_xy: Floats | None = None


def add_marks(scene: Scene, groups: Sequence[Marks]) -> list[Placed]:
    """Add the marks that are in sight, and say where each went. Earlier ones get room first."""
    marks: list[Placed] = []
    must_label: list[bool] = []
    for group in groups:
        xy = scene.xy(group.points)
        for row in np.flatnonzero(scene.holds(xy)).tolist():
            marks.append(Placed(group.look, group.labels[row] if group.labels else "", xy[row]))
            must_label.append(group.must_label)
    labelled = [index for index, mark in enumerate(marks) if mark.label]
    places = discs_at(np.reshape([marks[index].xy for index in labelled], (-1, 2)), _DOT_RADIUS)
    most_hidden = _EMPTY_GROUND if len(labelled) > _MANY_LABELS else np.inf
    # Labels take their own places first, so that few have to step aside.
    for may_step in (False, True):
        for order, index in enumerate(labelled[:_MOST_LABELS]):
            mark = marks[index]
            if mark.label_xy is not None:
                continue
            if not may_step:
                options = mark.xy[None]
            elif must_label[index]:
                options = _aside(scene, mark, _FAR_STEPS, np.inf)
            else:
                options = _aside(scene, mark, _NEAR_STEPS, most_hidden)
            others = np.delete(places, order, axis=0)
            marks[index] = mark._replace(label_xy=_take_room(scene, mark, options, others))
    _draw(scene, marks)
    scene.room.take(discs_at(np.reshape([mark.xy for mark in marks], (-1, 2)), _DOT_RADIUS))
    return marks


def _half_length(label: str) -> float:
    """Half the straight part of a label's mark, between its two ends."""
    return max(text_width(label, _LABEL_SIZE, is_bold=True) / 2 + 1.2 - RADIUS, 0.1)


def _aside(scene: Scene, mark: Placed, steps: Sequence[int], most_hidden: float) -> Floats:
    """Places for a label at these distances: the nearest first, and of those the emptiest."""
    half = np.array([_half_length(mark.label), 0])
    options = np.vstack([mark.xy + _DIRECTIONS * (step + half) for step in steps])
    hidden = scene.room.share_with_trips(options, half + RADIUS)
    order = np.lexsort((hidden, np.repeat(steps, len(_DIRECTIONS))))
    return np.asarray(options[order[hidden[order] <= most_hidden]])


def _take_room(scene: Scene, mark: Placed, options: Floats, others: Floats) -> Floats | None:
    """Take the first of these places for a label that is free and covers none of the `others`."""
    if not len(options):
        return None
    half = np.array([_half_length(mark.label), 0])
    # A square's corners stand out beyond the circle within it.
    radius = RADIUS * (1 if mark.look.is_round else 1.3) + _EDGE
    discs = moved(discs_along(-half, half, radius), options)
    is_free = scene.room.is_free(discs) & ~overlap(discs, others)
    if not is_free.any():
        return None
    first = is_free.argmax()
    scene.room.take(discs[first])
    scene.room.take(discs_along(mark.xy, options[first], _EDGE))
    return np.asarray(options[first])


def _draw(scene: Scene, marks: list[Placed]) -> None:
    """Lines go under dots, and dots under labels. Within each, the first look ends up on top."""
    with_label = [(mark, mark.label_xy) for mark in marks if mark.label_xy is not None]
    leaders = [np.array([mark.xy, xy]) for mark, xy in with_label if (mark.xy != xy).any()]
    scene.add_stroke(Stroke(leaders, style.INK, 0.7))
    looks = list(dict.fromkeys(mark.look for mark in marks))[::-1]
    dots = [mark for mark in marks if mark.label_xy is None or (mark.xy != mark.label_xy).any()]
    for look in looks:
        own = [("", mark.xy) for mark in dots if mark.look == look]
        scene.shapes += mark_shapes(look, own, is_small=True)
    for look in looks:
        own = [(mark.label, xy) for mark, xy in with_label if mark.look == look]
        scene.shapes += mark_shapes(look, own)


def mark_shapes(
    look: style.MarkStyle, marks: list[tuple[str, Floats]], is_small: bool = False
) -> list[Shape]:
    """The shapes of marks with one look, each given as its label and its middle."""
    if not marks:
        return []
    radius = RADIUS
    if is_small:
        radius = _DOT_RADIUS if look.is_round else 0.8 * _DOT_RADIUS
    # A mark is the two ends of a short, thick line, which takes a tenth of its outline's bytes.
    ends = np.array([(-1, 0), (1, 0)])
    lines = [xy + ends * _half_length(label) for label, xy in marks]
    body = Stroke(lines, look.fill, 2 * radius, "round" if look.is_round else "projecting")
    edge = body._replace(colour=look.ink, width=2 * (radius + _EDGE))
    labels = [Words(label, x, y, _LABEL_SIZE, look.ink, True) for label, (x, y) in marks if label]
    return [edge, body, *labels]


def marks_key(placed: Iterable[Placed]) -> tuple[list[KeyEntry], list[str]]:
    """The key's entries for these marks, and a note if some had no room for their labels."""
    entries: dict[style.MarkStyle, KeyEntry] = {}
    has_bare_dots = False
    for mark in placed:
        if mark.label_xy is None:
            has_bare_dots |= bool(mark.label)
            entries.setdefault(mark.look, KeyEntry(mark.look, is_small=True))
        elif mark.look not in entries or entries[mark.look].is_small:
            entries[mark.look] = KeyEntry(mark.look, mark.label)
    key = [entries[look] for look in style.MARKS.values() if look in entries]
    notes = ["Where there is no room for its number, a mark is a small dot."]
    return key, notes if has_bare_dots else []
