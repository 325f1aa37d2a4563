"""The fleet's page, and what a notebook shows."""

from typing import TYPE_CHECKING

from geodbscan.fleet import sheet
from geodbscan.fleet.expected_calls import BASES
from geodbscan.fleet.waits import SQUARE_M
from geodbscan.plans.fleet_results import FleetData, FleetSummary
from geodbscan.report.fleet import rows
from geodbscan.report.fleet.charts import fleet_charts
from geodbscan.report.maps.basemap import Basemap
from geodbscan.report.templates import render

if TYPE_CHECKING:
    from geodbscan.report.maps.live.webmap import LiveMap


def fleet_page(found: FleetData, basemap: Basemap) -> str:
    """fleet.html."""
    from geodbscan.report.fleet.still_map import fleet_still

    shown = rows.shown_fleet(found)
    map_html, map_script = fleet_folium(found, basemap, shown).page_parts()
    return render(
        "fleet.html",
        summary=found.summary,
        shown=shown,
        charts=fleet_charts(found),
        map_html=map_html,
        map_script=map_script,
        balance_map=fleet_still(found, shown, "balance") if shown.squares else None,
        is_borrowed=(found.cars["learnt_from"] != BASES[0]).any(),
        square_m=SQUARE_M,
        least_rows=rows.LEAST_SQUARE_ROWS,
        cover_s=sheet.COVER_S,
        cover_share=sheet.COVER_SHARE,
    )


def fleet_folium(
    found: FleetData, basemap: Basemap, shown: rows.ShownFleet | None = None
) -> "LiveMap":
    """A fleet's live map."""
    from geodbscan.report.fleet.live_map import fleet_map

    return fleet_map(found, shown or rows.shown_fleet(found), basemap)


def fleet_card(summary: FleetSummary) -> str:
    """What a notebook shows for a fleet."""
    return render("fleet-card.html", summary=summary)
