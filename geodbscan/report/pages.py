"""Each page, from the findings that it shows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from geodbscan.evaluation.bays import queueing
from geodbscan.evaluation.by_district import OUTSIDE
from geodbscan.evaluation.time.privacy import LEAST_RECORDS
from geodbscan.plans.differences import Differences
from geodbscan.plans.results import ComparisonData, PlanData, TuningData
from geodbscan.plans.summary import DiffSummary
from geodbscan.report import diff_rows, privacy
from geodbscan.report.charts import plan_charts
from geodbscan.report.maps.basemap import Basemap
from geodbscan.report.maps.framing import frame_plan
from geodbscan.report.maps.live.diff_map import diff_map
from geodbscan.report.maps.live.plan_map import plan_map
from geodbscan.report.maps.live.trying_changes import trial_data
from geodbscan.report.maps.still.diff_scene import diff_still
from geodbscan.report.maps.still.plan_scene import plan_still
from geodbscan.report.station_rows import shown_stations
from geodbscan.report.templates import render
from geodbscan.report.text import decision
from geodbscan.validation import holdout
from geodbscan.walking.model import is_served

if TYPE_CHECKING:
    import folium
    from matplotlib.figure import Figure

    from geodbscan.report.charts.figures import Chart


def plan_page(found: PlanData, basemap: Basemap, commands: list[tuple[str, str]]) -> str:
    """Render report.html.

    Parameters
    ----------
    found, basemap
        The plan, and what to draw its map over.
    commands
        Pairs of a folder, in words, and the command that repeats the plan from there.

    Returns
    -------
    str
        The whole page.
    """
    framing, shown = frame_plan(found), shown_stations(found)
    trial = trial_data(found, shown.times)
    return render(
        "plan.html",
        summary=privacy.page_summary(found),
        named_periods=len(found.summary["periods"] or ()),
        proposal=decision.proposal(found.summary),
        shares=decision.shares(found.summary),
        answers=decision.answers(found),
        commands=commands,
        still=plan_still(found, shown, framing),
        live=plan_map(found, shown, framing, basemap, trial),
        trial=trial,
        charts=plan_charts.plan_charts(found),
        shown=shown,
        closed=shown.closed,
        outside=OUTSIDE,
        busiest=_busiest(found),
        least_count=LEAST_RECORDS,
        districts=list(found.tables.districts.table.itertuples()) if found.tables.districts else [],
        cell_m=round(found.overview.dots.cell_m),
        stable_m=holdout.STABLE_M,
        bay_m=queueing.BAY_M,
        turned_away=queueing.MOST_TURNED_AWAY,
    )


def _busiest(found: PlanData) -> list[Any]:
    spots = found.overview.busiest.round({"lat": privacy.DECIMALS, "lon": privacy.DECIMALS})
    spots["served"] = is_served(spots["walk_m"].to_numpy(), found.summary["walk_m"])
    spots["walk_m"] = np.round(spots["walk_m"], -1)
    return [] if found.summary["estimated"] else list(spots.itertuples())


def plan_folium(found: PlanData, basemap: Basemap) -> "folium.Map":
    """A plan's live map, for a notebook."""
    from geodbscan.report.maps.live.webmap import folium_map

    framing, shown = frame_plan(found), shown_stations(found)
    live = plan_map(found, shown, framing, basemap, trial=None)
    return folium_map(live, plan_still(found, shown, framing))


def plan_picture(found: PlanData) -> "Figure":
    """A plan's still map, as a matplotlib figure."""
    from geodbscan.report.maps.still import picture

    still = plan_still(found, shown_stations(found), frame_plan(found))
    return picture.draw_still(still, found.summary["credits"])


def sites_page(found: PlanData) -> str:
    """sites.html."""
    from geodbscan.report.maps.still.site_scene import SITE_KEY
    from geodbscan.report.site_sheets import sheets

    shown, new = list(sheets(found)), int((~found.tables.stations["existing"]).sum())
    return render(
        "sites.html",
        summary=found.summary,
        sheets=shown,
        map_key=SITE_KEY,
        left_out=new - len(shown),
    )


def plan_card(found: PlanData) -> str:
    """What a notebook shows for a plan."""
    return render("card.html", summary=privacy.page_summary(found))


def diff_page(found: Differences, basemap: Basemap) -> str:
    """diff.html."""
    return render(
        "diff.html",
        summary=found.summary,
        still=diff_still(found),
        live=diff_map(found, basemap),
        stations=diff_rows.shown_stations(found),
        has_districts=found.districts is not None,
        districts=diff_rows.changed_districts(found),
        cell_m=round(found.dots.cell_m),
    )


def diff_folium(found: Differences, basemap: Basemap) -> "folium.Map":
    """A diff's live map, for a notebook."""
    from geodbscan.report.maps.live.webmap import folium_map

    return folium_map(diff_map(found, basemap), diff_still(found))


def diff_card(summary: DiffSummary) -> str:
    """What a notebook shows for a diff."""
    return render("diff-card.html", summary=summary)


def _images(figures: "list[Chart]", kind: str = "svg") -> list[tuple[str, str, str]]:
    from geodbscan.report.charts.figures import data_url

    return [(title, caption, data_url(figure, kind)) for title, caption, figure in figures]


def tuning_page(found: TuningData, next_step: tuple[str, str] | None) -> str:
    """tune.html. `next_step` is a lead-in, and what to type to make the plan."""
    from geodbscan.report.charts import figures, tuning_charts

    with figures.styled():
        knee = _images([tuning_charts.knee_chart(found)])
        maps = _images(tuning_charts.sweep_charts(found.sweep))
    return render("tune.html", summary=found.summary, knee=knee, charts=maps, next_step=next_step)


def comparison_page(found: ComparisonData, next_step: tuple[str, str] | None) -> str:
    """compare.html. `next_step` is a lead-in, and what to type to make the plan."""
    from geodbscan.report.charts import figures, tuning_charts

    with figures.styled():
        maps = _images(tuning_charts.method_maps(found.compared, found.summary["walk_m"]), "jpeg")
    return render(
        "compare.html",
        summary=found.summary,
        charts=maps,
        rows=list(found.compared.table.itertuples()),
        probe=found.compared.probe.size,
        next_step=next_step,
    )
