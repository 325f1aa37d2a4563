"""The fourth step: the cars to keep at the plan's stations, and the waits that they give."""

from collections.abc import Iterator
from functools import partial

from geodbscan.app.views import downloads
from geodbscan.app.views.answers import Answer, Asked
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import Draft
from geodbscan.report.fleet.charts import fleet_charts
from geodbscan.report.fleet.live_map import fleet_parts
from geodbscan.report.fleet.rows import shown_fleet
from geodbscan.report.fleet.still_map import fleet_still


def fleet_step(desk: Desk, draft: Draft, asked: Asked) -> Iterator[Answer]:
    """Make the draft's fleet, and offer its files."""
    found = desk.analysis.fleet(draft)
    shown = shown_fleet(found)
    values = {
        "summary": found.summary,
        "charts": fleet_charts(found),
        "files": downloads.FLEET_TITLES,
    }
    yield Answer(values, partial(fleet_parts, found, shown), partial(fleet_still, found, shown))
