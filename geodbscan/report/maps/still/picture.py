"""A still map as a matplotlib figure."""

from typing import Any

from matplotlib.lines import Line2D

from geodbscan.report import style
from geodbscan.report.charts.figures import Picture
from geodbscan.report.maps.still.scene import Mark, Scene, Still

#: A hundred of the map's units to an inch, and the room for an inset's caption and for the key.
_UNITS_AN_INCH, _CAPTION, _KEY = 100, 26, 100


def draw_still(still: Still, credits: list[str]) -> Picture:
    """The main scene, with its insets and then its key beneath."""
    width, top = still.main.width, still.main.height
    height = top + max((one.scene.height + _CAPTION for one in still.insets), default=0) + _KEY
    figure = Picture(figsize=(width / _UNITS_AN_INCH, height / _UNITS_AN_INCH), dpi=140)

    def place(scene: Scene, x: float, y: float) -> Any:
        box = x / width, 1 - (y + scene.height) / height, scene.width / width, scene.height / height
        return _draw_scene(figure.add_axes(box), scene)

    place(still.main, 0, 0)
    for column, (caption, scene) in enumerate(still.insets):
        place(scene, column * width / 4, top + _CAPTION).set_title(caption, size=7, pad=3)
    figure.legend(
        [_sample(sign) for sign, _ in still.key], [meaning for _, meaning in still.key],
        title=" ".join([still.note, *credits]), loc="lower left", alignment="left", ncols=4,
        fontsize=8, title_fontsize=8,
    )  # fmt: skip
    return figure


def _draw_scene(axes: Any, scene: Scene) -> Any:
    axes.imshow(scene.image.convert("RGB"), extent=(0, scene.width, scene.height, 0))
    for name in scene.names:
        halo = {"color": style.PAPER, "alpha": 0.7, "pad": 0.5}
        axes.text(
            name.x,
            name.y,
            name.text,
            size=8.5,
            ha="center",
            va="center",
            bbox=halo,
            parse_math=False,
        )
    for mark in scene.marks:
        _draw_mark(axes, mark)
    length, label = scene.scale
    axes.plot([12, 12 + length], [scene.height - 12] * 2, color=style.INK, solid_capstyle="butt")
    axes.text(12, scene.height - 18, label, size=8)
    axes.set(xlim=(0, scene.width), ylim=(scene.height, 0))
    axes.set_axis_off()
    return axes


def _draw_mark(axes: Any, mark: Mark) -> None:
    look = style.MARKS[mark.kind]
    if (mark.x, mark.y) != (mark.true_x, mark.true_y):
        axes.plot([mark.true_x, mark.x], [mark.true_y, mark.y], ".-", color=style.INK, lw=0.7, ms=3)
    if not mark.label:
        axes.add_line(_sample(mark.kind, [mark.x], [mark.y], size=5))
        return
    shape = "round,pad=0.25,rounding_size=0.7" if look.is_round else "square,pad=0.25"
    axes.text(
        mark.x, mark.y, mark.label, size=8, weight="bold", color=look.ink, ha="center",
        va="center", bbox={"boxstyle": shape, "fc": look.fill, "ec": look.ink, "lw": 0.7},
    )  # fmt: skip


def _sample(sign: str, x: Any = (), y: Any = (), size: float = 8) -> Line2D:
    """A kind of mark, or a square of a colour."""
    look = style.MARKS.get(sign) or style.MarkStyle("", sign, sign, is_round=False)
    marker = "o" if look.is_round else "s"
    return Line2D(x, y, ls="", marker=marker, mfc=look.fill, mec=look.ink, mew=0.7, ms=size)
