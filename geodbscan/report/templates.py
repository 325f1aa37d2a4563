"""The templates and scripts. Jinja escapes every value, once, so users' text stays text."""

import math
import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from geodbscan._core import units
from geodbscan.report import privacy, style
from geodbscan.report.charts import plan_charts, svg_chart
from geodbscan.report.maps import basemap
from geodbscan.report.text import (
    diff_text,
    fleet_text,
    for_readers,
    hotspot_text,
    plan_text,
    review_text,
)

#: More rows than this, in a table that is not of stations, nobody reads on a page.
MOST_ROWS = 400


def asset(*path: str) -> str:
    return files("geodbscan.report").joinpath("assets", *path).read_text(encoding="utf-8")


def script(*names: str) -> str:
    return "\n".join(asset("scripts", name) for name in names)


def render(name: str, **values: Any) -> str:
    return environment().get_template(name).render(**values)


def _or_blank(show: Any) -> Any:
    return lambda value: show(value) if value is not None and math.isfinite(value) else ""


def _compiled_templates() -> jinja2.BytecodeCache | None:
    """They are kept beside Python's bytecode, since compiling is a tenth of a small plan's time."""
    folder = Path(__file__).with_name("__pycache__")
    is_usable = folder.is_dir() and os.access(folder, os.W_OK)
    return jinja2.FileSystemBytecodeCache(str(folder)) if is_usable else None


@cache
def environment() -> jinja2.Environment:
    """The templates of the pages, with the filters and the words that they use."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("geodbscan.report", "assets"),
        bytecode_cache=_compiled_templates(),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number="{:,}".format,
        about=plan_text.about,
        share=_or_blank(units.share_text),
        distance=_or_blank(units.distance_text),
        index=_or_blank("{:.3f}".format),
        counted=units.counted,
        hours_path=plan_charts.hours_path,
        tenth="{:.1f}".format,
    )
    templates.globals.update(
        text=plan_text, diff_text=diff_text, hotspot_text=hotspot_text, reader=for_readers,
        review_text=review_text, fleet_text=fleet_text,
        privacy=privacy, script=script, most_rows=MOST_ROWS, marks=style.MARKS,
        pinned=basemap.SCRIPTS, chart_size=(svg_chart.WIDTH, svg_chart.HEIGHT),
    )  # fmt: skip
    return templates
