"""One style for every matplotlib figure, and figures as images in a page."""

import base64
import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure

from geodbscan.report.style import INK

#: Pale axes and no frames, so that the data stands out.
_STYLE = {
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#b5bcc4",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "xtick.color": "#56606b",
    "ytick.color": "#56606b",
    "grid.color": "#e6e9ec",
    "legend.frameon": False,
    "svg.hashsalt": "geodbscan",  # Without it, an SVG's ids are random.
}
#: matplotlib has one set of settings for all threads, and a plan's pages are written on several.
_SETTINGS_LOCK = threading.RLock()


class Chart(NamedTuple):
    """A matplotlib figure, with the title and the caption that a page sets beside it."""

    title: str
    caption: str
    figure: Figure


class Picture(Figure):
    """A figure that shows itself in a notebook, with no need for pyplot."""

    def _repr_png_(self) -> bytes:
        return _encode(self, "png")


@contextmanager
def styled(extra: dict[str, Any] | None = None) -> Iterator[None]:
    """A context in which figures take the report's style, whatever the user's own settings are.

    `extra` has more of matplotlib's settings. One thread at a time is let in.
    """
    with _SETTINGS_LOCK, matplotlib.style.context(["default", _STYLE, extra or {}]):
        yield


def new_chart(width_in: float = 5.2, height_in: float = 3.1) -> tuple[Picture, Any]:
    """An empty figure of this size in inches, and its one set of axes."""
    figure = Picture(figsize=(width_in, height_in), layout="constrained")
    return figure, figure.subplots()


def _encode(figure: Figure, kind: str) -> bytes:
    """The figure as a "png", "svg" or "jpeg" file. An SVG has no date, so its bytes repeat."""
    options: dict[str, Any] = {
        "svg": {"metadata": {"Date": None}},
        "jpeg": {"pil_kwargs": {"quality": 88, "subsampling": 0}},
    }
    image = io.BytesIO()
    figure.savefig(image, format=kind, **options.get(kind, {}))
    return image.getvalue()


def data_url(figure: Figure, kind: str = "svg") -> str:
    """The figure as an "svg", "png" or "jpeg" `data:` URL, so that a page needs no other file."""
    media = "svg+xml" if kind == "svg" else kind
    return f"data:image/{media};base64,{base64.b64encode(_encode(figure, kind)).decode()}"
