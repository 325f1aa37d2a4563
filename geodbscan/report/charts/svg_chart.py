"""A chart as shapes, which the macro `charts` of parts.html writes as SVG.

It is not drawn with matplotlib, because importing that would slow the start of every plan.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

#: The size of a chart's plotting area. Its labels lie outside.
WIDTH, HEIGHT = 380, 190
#: The most steps between ticks on an axis.
_MOST_STEPS = 6


@dataclass
class Axis:
    """An axis from 0 to `end`, with the position and the text of each tick."""

    label: str
    end: float
    ticks: Sequence[tuple[float, str]]


@dataclass
class Chart:
    """One chart. Its methods add shapes, and take positions in the units of its axes.

    Attributes
    ----------
    paths
        The attributes of each SVG path, in the order of drawing.
    key
        For each entry of the legend: its colour, whether it is dashed, and its meaning.
    """

    title: str
    caption: str
    x: Axis
    y: Axis
    has_grid: bool = True
    paths: list[dict[str, Any]] = field(default_factory=list)
    key: list[tuple[str, bool, str]] = field(default_factory=list)

    def _path(self, x: Any, y: Any) -> str:
        across = np.asarray(x) / self.x.end * WIDTH
        down = (1 - np.asarray(y) / self.y.end) * HEIGHT
        corners = (f"{a:.1f} {b:.1f}" for a, b in zip(across, down, strict=True))
        return "M" + "L".join(corners)

    def line(self, x: Any, y: Any, colour: str, *, dashed: bool = False) -> None:
        """Draw a line, through no more of its points than the chart is wide."""
        shown = np.unique(np.linspace(0, len(x) - 1, WIDTH).round().astype(int))
        path = self._path(np.asarray(x)[shown], np.asarray(y)[shown])
        dashes = {"stroke-dasharray": "6 4"} if dashed else {}
        self.paths.append({"d": path, "fill": "none", "stroke": colour, "stroke-width": 2} | dashes)

    def area(self, x: Any, y: Any, colour: str) -> None:
        """Fill the space between a line and the x axis."""
        self.paths.append({"d": self._path([x[0], *x, x[-1]], [0, *y, 0]), "fill": colour})

    def steps(self, heights: Any, colour: str) -> None:
        """Draw bars of width 1, side by side from 0."""
        self.area(np.arange(len(heights) + 1).repeat(2)[1:-1], np.repeat(heights, 2), colour)

    def box(self, x: float, y: float, across: float, up: float, colour: str) -> None:
        """Fill a rectangle, given its lower left corner and its size."""
        path = self._path([x, x + across, x + across, x], [y, y, y + up, y + up])
        self.paths.append({"d": path, "fill": colour})


def round_axis(
    label: str, end: float, show: Callable[[float], str] = "{:,.0f}".format, least_step: float = 1
) -> Axis:
    """An axis from 0, with ticks at even steps of 1, 2 or 5 times a power of ten.

    Parameters
    ----------
    label, end
        The axis's title, and the largest value to show.
    show
        Turns a tick's value into its text.
    least_step
        The finest step that `show` can tell apart. The axis is at least this long.

    Returns
    -------
    Axis
    """
    end = max(end, least_step)
    power = 10 ** np.floor(np.log10(end / _MOST_STEPS))
    step = next(n * power for n in (1, 2, 5, 10) if end / (n * power) <= _MOST_STEPS)
    step = max(step, least_step)
    ticks = np.arange(int(end / step + 1e-9) + 1) * step
    return Axis(label, end, [(at, show(at)) for at in ticks])


def share_axis(label: str, end: float = 1) -> Axis:
    """An axis of percentages, up to a share."""
    return round_axis(label, end, "{:.0%}".format, least_step=0.01)


def hours_axis(time_basis: str) -> Axis:
    """An axis of the 24 hours, which says what the times are in."""
    return Axis(f"Hour of the day ({time_basis})", 24, [(at, str(at)) for at in range(0, 25, 3)])
