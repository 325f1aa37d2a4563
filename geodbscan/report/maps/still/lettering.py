"""Measure and break the text of a still map."""

import textwrap
from functools import cache
from unicodedata import category

#: It comes with matplotlib, so it measures the same everywhere. It is also wider than the fonts
#: that a browser may put in its place, so that text stays within the room that was found for it.
FONT = "DejaVu Sans"
#: From one line to the next, as a share of the text's size.
LINE_SPACING = 1.2


def text_width(text: str, size: float, is_bold: bool = False) -> float:
    """The width of one line, in the units of its size."""
    return size * sum(_letter_width(letter, is_bold) for letter in text)


@cache
def _letter_width(letter: str, is_bold: bool) -> float:
    """As a share of the size. A letter that the font lacks is taken to be square, as in Chinese."""
    from matplotlib import font_manager

    from geodbscan.report.charts import figures

    with figures.styled():
        wanted = font_manager.FontProperties(family=[FONT], weight="bold" if is_bold else "normal")
        font = font_manager.get_font(font_manager.findfont(wanted))
        if not font.get_char_index(ord(letter)):
            return 1.0
        font.set_size(100, 72)
        # The advance is in pixels, with 16 bits after the point.
        return float(font.load_char(ord(letter)).linearHoriAdvance / 2**16 / 100)


def broken(text: str, letters: int, most_lines: int) -> list[str]:
    """The text in lines of up to so many letters, with an ellipsis if some is left over."""
    printable = "".join(
        " " if category(letter) in ("Cc", "Cs") else letter for letter in text[:500]
    )
    # Names of districts are often joined by slashes, after which a line may break too.
    spaced = " ".join(printable.split()).replace("/", "/ ")
    lines = [line.replace("/ ", "/") for line in textwrap.wrap(spaced, letters)]
    if len(lines) > most_lines:
        lines[most_lines - 1] += "…"
    return lines[:most_lines]
