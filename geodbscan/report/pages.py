"""Fill the HTML templates. Jinja escapes every value, once, so users' text stays text."""

import math
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from geodbscan._core import units
from geodbscan.evaluation import bays, holdout
from geodbscan.plans.differences import Differences
from geodbscan.plans.results import SITE_HALF_WIDTH_M, ComparisonFindings, Findings, TuningFindings
from geodbscan.plans.summary import DiffSummary, PlanSummary
from geodbscan.report import diff_rows, diff_text, privacy, text
from geodbscan.report.basemap import SCRIPTS, Basemap
from geodbscan.report.station_rows import shown_stations
from geodbscan.walking.model import is_served

if TYPE_CHECKING:
    from geodbscan.report.charts import Chart

#: More rows than this, in a table that is not of stations, nobody reads on a page.
MOST_ROWS = 400


def _or_blank(show: Any) -> Any:
    return lambda value: show(value) if value is not None and math.isfinite(value) else ""


@cache
def _templates() -> jinja2.Environment:
    """The templates, with the filters and modules that they use."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("geodbscan.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        number="{:,}".format,
        share=_or_blank(units.share_text),
        distance=_or_blank(units.distance_text),
        index=_or_blank("{:.3f}".format),
        counted=units.counted,
    )
    templates.globals.update(text=text, diff_text=diff_text, privacy=privacy, most_rows=MOST_ROWS)
    return templates


def _images(charts: "list[Chart]", kind: str = "svg") -> list[tuple[str, str, str]]:
    from geodbscan.report.figures import data_url

    return [(title, caption, data_url(figure, kind)) for title, caption, figure in charts]


def plan_page(found: Findings, basemap: Basemap, commands: list[tuple[str, str]]) -> str:
    """report.html. `commands` repeat the plan, and each comes after the folder to run it in."""
    from geodbscan.report import charts, figures, picture, webmap

    with figures.styled():
        still = figures.data_url(picture.draw_plan(found), "jpeg")
        images = _images(charts.plan_charts(found))
    live: Any = webmap.build_map(found, basemap).get_root()
    live.render()
    busiest = found.overview.busiest.round({"lat": privacy.DECIMALS, "lon": privacy.DECIMALS})
    busiest["served"] = is_served(busiest["walk_m"].to_numpy(), found.summary["walk_m"])
    busiest["walk_m"] = np.round(busiest["walk_m"], -1)
    return _templates().get_template("plan.html").render(
        summary=found.summary,
        commands=commands,
        still=still,
        charts=images,
        map_html=live.html.render(),
        map_script=live.script.render(),
        scripts=SCRIPTS,
        shown=shown_stations(found),
        busiest=[] if found.summary["estimated"] else list(busiest.itertuples()),
        least_count=privacy.least_count(found),
        districts=list(found.tables.districts.table.itertuples()) if found.tables.districts else [],
        cell_m=round(found.overview.dots.cell_m),
        stable_m=holdout.STABLE_M,
        bay_m=bays.BAY_M,
        turned_away=bays.MOST_TURNED_AWAY,
    )  # fmt: skip


def sites_page(found: Findings) -> str:
    """sites.html."""
    from geodbscan.report.site_sheets import sheets

    shown, new = list(sheets(found)), int((~found.tables.stations["existing"]).sum())
    return (
        _templates()
        .get_template("sites.html")
        .render(
            summary=found.summary, sheets=shown, half_m=SITE_HALF_WIDTH_M, left_out=new - len(shown)
        )
    )


def plan_card(summary: PlanSummary) -> str:
    """What a notebook shows for a plan."""
    return _templates().get_template("card.html").render(summary=summary)


def diff_page(found: Differences, basemap: Basemap) -> str:
    """diff.html."""
    from geodbscan.report import diff_map, diff_picture, figures

    with figures.styled():
        still = figures.data_url(diff_picture.draw_diff(found), "jpeg")
    live: Any = diff_map.build_diff_map(found, basemap).get_root()
    live.render()
    return _templates().get_template("diff.html").render(
        summary=found.summary,
        still=still,
        map_html=live.html.render(),
        map_script=live.script.render(),
        scripts=SCRIPTS,
        stations=diff_rows.shown_stations(found),
        has_districts=found.districts is not None,
        districts=diff_rows.changed_districts(found),
        cell_m=round(found.dots.cell_m),
    )  # fmt: skip


def diff_card(summary: DiffSummary) -> str:
    """What a notebook shows for a diff."""
    return _templates().get_template("diff-card.html").render(summary=summary)


def tuning_page(found: TuningFindings) -> str:
    from geodbscan.report import figures, tuning_charts

    with figures.styled():
        knee = _images([tuning_charts.knee_chart(found)])
        maps = _images(tuning_charts.sweep_charts(found.sweep))
    return (
        _templates().get_template("tune.html").render(summary=found.summary, knee=knee, charts=maps)
    )


def comparison_page(found: ComparisonFindings) -> str:
    """compare.html."""
    from geodbscan.report import figures, tuning_charts

    with figures.styled():
        maps = _images(tuning_charts.method_maps(found.compared, found.summary["walk_m"]), "jpeg")
    return _templates().get_template("compare.html").render(
        summary=found.summary,
        charts=maps,
        rows=list(found.compared.table.itertuples()),
        probe=found.compared.probe.size,
    )  # fmt: skip
