"""The second step: the hotspots, first bare and then through time."""

from collections.abc import Iterator
from functools import partial

from geodbscan.app.views import charts
from geodbscan.app.views.answers import Answer, Asked
from geodbscan.app.work.desk import Desk
from geodbscan.app.work.draft import Draft
from geodbscan.options.declared import FindHotspotsOptions, options_of
from geodbscan.report.hotspot_rows import shown_hotspots
from geodbscan.report.maps.framing import hotspot_view
from geodbscan.report.maps.live.hotspot_map import hotspot_parts
from geodbscan.report.maps.live.sketch_maps import hotspot_sketch_parts
from geodbscan.report.maps.still.hotspot_scene import hotspot_still
from geodbscan.report.text import hotspot_text
from geodbscan.study.hotspots_in_time import study_hotspots
from geodbscan.study.sketching import sketch_hotspots
from geodbscan.trips.times_chosen import trips_by_time


def explore_step(desk: Desk, draft: Draft, asked: Asked) -> Iterator[Answer]:
    """Find the hotspots as `Study.hotspots` does, which names them after any streets."""
    analysis, wanted = desk.analysis, draft.only([*options_of(FindHotspotsOptions), "streets"])
    city = analysis.city(wanted)
    # The charts come first, since they are the way to widen a filter that leaves no trips.
    yield Answer({"charts": charts.time_charts(city.memory.call(trips_by_time, city.trips))})
    sketch = None if analysis.known("hotspots", wanted) else analysis.ask(sketch_hotspots, wanted)
    if sketch:
        in_hotspots = sketch.hotspots["trips"].sum() / city.trips.counts.trips
        yield Answer(
            {
                "parameters": (sketch.eps_m, sketch.min_samples),
                "totals": (len(sketch.hotspots), in_hotspots),
            },
            partial(hotspot_sketch_parts, sketch.hotspots, sketch.dots, sketch.walk_m),
            is_first=True,
        )
    found = analysis.recall("hotspots", wanted, lambda: analysis.ask(study_hotspots, wanted))
    summary, shown = found.summary, shown_hotspots(found)
    rows = shown.hotspots, shown.part_time, shown.events, shown.venues
    yield Answer(
        {
            "parameters": (summary["eps_m"], summary["min_samples"]),
            "totals": (summary["hotspots"], 1 - (summary["outliers"] or 0) / summary["trips"]),
            "summary": summary,
            "shown": shown,
            "findings": hotspot_text.findings(summary, *rows),
        },
        partial(hotspot_parts, found, shown, "hotspot"),
        lambda: hotspot_still(found, shown, hotspot_view(found)),
    )
