"""Each page, from the findings that it shows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from geodbscan.evaluation.bays import queueing
from geodbscan.evaluation.by_district import OUTSIDE
from geodbscan.evaluation.time.privacy import LEAST_RECORDS
from geodbscan.hotspots.part_time import PARTS
from geodbscan.plans.differences import Differences
from geodbscan.plans.results import ComparisonData, HotspotData, PlanData, TuningData
from geodbscan.plans.summary import DiffSummary
from geodbscan.report import diff_rows, privacy
from geodbscan.report.charts import plan_charts
from geodbscan.report.hotspot_rows import ShownHotspots, shown_hotspots
from geodbscan.report.maps.basemap import Basemap
from geodbscan.report.maps.framing import hotspot_view, plan_view
from geodbscan.report.maps.live.trying_changes import trial_data
from geodbscan.report.maps.still.hotspot_scene import hotspot_still
from geodbscan.report.maps.still.plan_scene import plan_still
from geodbscan.report.stand_rows import shown_stands
from geodbscan.report.station_rows import shown_stations
from geodbscan.report.templates import render
from geodbscan.report.text import decision, hotspot_text
from geodbscan.validation import holdout
from geodbscan.walking.model import is_served

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from geodbscan.report.charts.figures import Chart
    from geodbscan.report.maps.live.webmap import LiveMap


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
    from geodbscan.report.maps.live.plan_map import plan_map

    shown = shown_stations(found)
    trial = trial_data(found, shown.times)
    map_html, map_script = plan_map(found, shown, basemap, trial=trial).page_parts()
    return render(
        "plan.html",
        summary=privacy.page_summary(found),
        named_periods=len(found.summary["periods"] or ()),
        proposal=decision.proposal(found.summary),
        shares=decision.shares(found.summary),
        answers=decision.answers(found),
        commands=commands,
        map_html=map_html,
        map_script=map_script,
        has_sheets=bool(found.tables.sites and len(found.tables.sites.table)),
        trial=trial,
        charts=plan_charts.plan_charts(found),
        shown=shown,
        closed=shown.closed,
        stands=shown_stands(found, shown.times),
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


def plan_folium(found: PlanData, basemap: Basemap, color_by: str) -> "LiveMap":
    """A plan's live map, for a notebook."""
    from geodbscan.report.maps.live.plan_map import plan_map

    return plan_map(found, shown_stations(found), basemap, color_by)


def plan_picture(found: PlanData) -> "Figure":
    """A plan's still map, as a matplotlib figure."""
    from geodbscan.report.maps.still import picture

    still = plan_still(found, shown_stations(found), plan_view(found))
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
    map_html, map_script = diff_folium(found, basemap).page_parts()
    return render(
        "diff.html",
        summary=found.summary,
        map_html=map_html,
        map_script=map_script,
        stations=diff_rows.shown_stations(found),
        has_districts=found.districts is not None,
        districts=diff_rows.changed_districts(found),
        cell_m=round(found.dots.cell_m),
    )


def diff_folium(found: Differences, basemap: Basemap) -> "LiveMap":
    """A diff's live map."""
    from geodbscan.report.maps.live.diff_map import diff_map

    return diff_map(found, basemap)


def diff_card(summary: DiffSummary) -> str:
    """What a notebook shows for a diff."""
    return render("diff-card.html", summary=summary)


def hotspot_page(found: HotspotData, basemap: Basemap) -> str:
    """hotspots.html."""
    from geodbscan.report.maps.live.hotspot_map import hotspot_map

    shown = shown_hotspots(found)
    map_html, map_script = hotspot_map(found, shown, basemap).page_parts()
    return render(
        "hotspots.html",
        summary=found.summary,
        findings=_findings(found, shown),
        shown=shown,
        map_html=map_html,
        map_script=map_script,
        week_parts=PARTS,
        least_count=LEAST_RECORDS,
    )


def _findings(found: HotspotData, shown: ShownHotspots) -> list[tuple[str, str, str]]:
    rows = shown.hotspots, shown.part_time, shown.events, shown.venues
    return hotspot_text.findings(found.summary, *rows)


def hotspot_lines(found: HotspotData) -> list[str]:
    """What a terminal says of some hotspots: the sentences that their page leads with."""
    findings = _findings(found, shown_hotspots(found))
    return [hotspot_text.answer(found.summary), *(sentences for _, sentences, _ in findings)]


def hotspot_card(found: HotspotData) -> str:
    """What a notebook shows for some hotspots."""
    findings = _findings(found, shown_hotspots(found))
    return render("hotspot-card.html", summary=found.summary, findings=findings)


def hotspot_folium(found: HotspotData, basemap: Basemap, color_by: str | None) -> "LiveMap":
    """The live map of some hotspots, for a notebook."""
    from geodbscan.report.maps.live.hotspot_map import hotspot_map

    return hotspot_map(found, shown_hotspots(found), basemap, color_by)


def hotspot_picture(found: HotspotData) -> "Figure":
    """The still map of some hotspots, as a matplotlib figure."""
    from geodbscan.report.charts import figures
    from geodbscan.report.maps.still import picture

    still = hotspot_still(found, shown_hotspots(found), hotspot_view(found))
    with figures.styled():
        return picture.draw_still(still, found.summary["credits"])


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
