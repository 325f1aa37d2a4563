"""A whole still map as a matplotlib figure: the main scene, its key beside it, insets beneath."""

import numpy as np

from geodbscan.report import style
from geodbscan.report.charts import figures
from geodbscan.report.maps.still import drawing
from geodbscan.report.maps.still.lettering import broken
from geodbscan.report.maps.still.marks import mark_shapes
from geodbscan.report.maps.still.scene import Still
from geodbscan.report.maps.still.shapes import Shape, Words

#: In the map's units: the width of the key, the space between parts, and a caption's height.
_KEY_WIDTH, _GAP, _CAPTION_HEIGHT = 190, 8, 36


def draw_still(still: Still, credits: list[str]) -> figures.Picture:
    """The figure, with an Axes for the main scene, then one for each inset, then the key's."""
    main = still.main
    width = main.width + _KEY_WIDTH
    height = main.height
    if still.insets:
        height += _GAP + still.insets[0].scene.height + _CAPTION_HEIGHT

    def add_part(shapes: list[Shape], left: int, top: int, across: int, down: int) -> None:
        box = left / width, 1 - (top + down) / height, across / width, down / height
        axes = figure.add_axes(box, xlim=(0, across), ylim=(down, 0))
        axes.set_axis_off()
        for artist in drawing.artists(shapes, axes.transData):
            axes.add_artist(artist)

    with figures.styled():
        size_in = width / drawing.POINTS_PER_INCH, height / drawing.POINTS_PER_INCH
        figure = figures.Picture(size_in, dpi=drawing.DPI)
        add_part(main.shapes, 0, 0, main.width, main.height)
        for column, (caption, scene) in enumerate(still.insets):
            lines = _paragraph(caption, 2, scene.height + 9, letters=38, size=7.5)
            left = column * (scene.width + _GAP)
            add_part([*scene.shapes, *lines], left, main.height + _GAP, scene.width, scene.height)
            for text in figure.axes[-1].texts:  # The caption lies beneath its Axes.
                text.set_clip_on(False)
        add_part(_key(still, credits), main.width, 0, _KEY_WIDTH, main.height)
    return figure


def _paragraph(
    text: str, x: float, y: float, letters: int, size: float, is_bold: bool = False
) -> list[Words]:
    """Lines of up to so many letters, with the first starting at this position."""
    return [
        Words(line, x, y + 1.3 * size * row, size, style.INK, is_bold, "left")
        for row, line in enumerate(broken(text, letters, most_lines=8))
    ]


def _key(still: Still, credits: list[str]) -> list[Shape]:
    title = _paragraph(still.title, 14, 22, letters=21, size=12.5, is_bold=True)
    shapes: list[Shape] = [*title]
    y = title[-1].y + 28
    for entries in still.key:
        for entry in entries:
            shapes += mark_shapes(entry.look, [(entry.label, np.array([24, y]))], entry.is_small)
            shapes.append(Words(entry.look.meaning, 42, y, 9, style.INK, align="left"))
            y += 19
        y += 8
    for note in (*still.notes, *credits):
        lines = _paragraph(note, 14, y, letters=40, size=7.5)
        shapes += lines
        y = lines[-1].y + 15
    return shapes
