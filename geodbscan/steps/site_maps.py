"""Gather what the sheet for a site visit shows around each new station."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points
from geodbscan.evaluation.evaluate import Evaluation
from geodbscan.plans.results import SITE_COLUMNS, SITE_HALF_WIDTH_M, Shapes
from geodbscan.siting.fallbacks import next_best
from geodbscan.siting.site import Placement
from geodbscan.stations.naming import place_names
from geodbscan.steps.request import Request
from geodbscan.steps.runs import Run
from geodbscan.walking.kerbs import LEAST_KERB_M, Kerbs
from geodbscan.walking.network import Network

#: A folder of more sheets than this is nobody's site visit.
MOST_SHEETS = 300
#: A street file has no widths, so a kerb is drawn a lane and a half from the middle line.
_KERB_OFFSET_M = 5.0


def kerb_lines(kerbs: Kerbs, measured: Evaluation) -> Shapes:
    """A line for each new station's kerb, as long as its bays if it has been sized."""
    assert measured.sides is not None
    sides, table = measured.sides, measured.table.loc[measured.sides.index]
    lengths_m = _kerb_m(table)
    lines = [
        shapely.linestrings(*kerbs.line(step, hand, length_m, _KERB_OFFSET_M)[::-1])
        for step, hand, length_m in zip(sides["step"], sides["hand"], lengths_m, strict=True)
    ]
    columns = table[["station", "name", "side"]].assign(kerb_m=lengths_m, free_m=sides["free_m"])
    columns = columns.join(sides[["this_side", "other_side"]])
    return Shapes(columns.reset_index(drop=True), np.array(lines, object))


def _kerb_m(stations: pd.DataFrame) -> Floats:
    """The kerb that each station takes: that of its bays, or the least if it is not sized."""
    sized_m = stations.reindex(columns=["kerb_m"])["kerb_m"].to_numpy(float)
    return np.asarray(np.fmax(sized_m, LEAST_KERB_M))


def site_maps(run: Run, request: Request, placement: Placement, measured: Evaluation) -> Shapes:
    """The streets, marks and next-best places around each new station, as in sites.geojson."""
    kerbs, marks, table = request.rules.kerbs, request.marks, measured.table
    assert kerbs is not None
    assert marks is not None
    network, stations = kerbs.network, placement.stations.points
    new = np.flatnonzero(~table["existing"])[:MOST_SHEETS]
    mark_xy = network.plane.to_xy(Points.of(marks))
    rows: list[dict[str, Any]] = []
    for number, centre in zip(
        table["station"][new], network.plane.to_xy(stations.take(new)), strict=True
    ):
        near = marks[(np.abs(mark_xy - centre) <= SITE_HALF_WIDTH_M).all(axis=1)]
        shown = [
            {"kind": kind, "shape": shapely.multipoints(own[["lon", "lat"]])}
            for kind, own in near.groupby("kind")
        ]
        rows += [{"station": number, **one} for one in (*_streets(network, centre), *shown)]
    # Whoever gives candidates has ruled out every other place.
    sited = placement.sited if request.settings.has("candidates") else None
    others = next_best(
        run.sample.spots,
        measured.score.trips,
        request.rules,
        stations,
        dict(zip(new, _kerb_m(table)[new], strict=True)),
        sited.candidates.points if sited else None,
    )
    places = Points.of(others)
    others = others.assign(
        station=table["station"].to_numpy()[others["row"].to_numpy(int)],
        kind="fallback",
        name=place_names(places, request.measures.namer, None),
        shape=shapely.points(places.lon, places.lat),
    )
    found = pd.DataFrame([*rows, *others.to_dict("records")], columns=[*SITE_COLUMNS, "shape"])
    shapes = shapely.transform(found.pop("shape").to_numpy(), lambda xy: xy.round(6))
    return Shapes(found.fillna({"name": ""}).astype(SITE_COLUMNS), shapes)


def _streets(network: Network, centre: Any) -> list[dict[str, Any]]:
    """The roads and the open paths around a point of the plane: one shape for each name."""
    low, high = centre - SITE_HALF_WIDTH_M, centre + SITE_HALF_WIDTH_M
    _, near = network.segments_in(low[None], high[None])
    near = near[network.is_road[near] | (network.can_enter[near] & ~network.across_square[near])]
    kinds = np.where(network.is_road[near], "road", "path")
    names = np.where(network.is_road[near], network.names[near], "")
    found = []
    for (kind, name), own in pd.Series(near).groupby([kinds, names]):
        lines = shapely.line_merge(shapely.multilinestrings(network.xy[network.ends[own]]))
        lines = shapely.simplify(shapely.clip_by_rect(lines, *low, *high), 0.5)
        if not lines.is_empty:
            shape = shapely.transform(
                lines, lambda xy: np.column_stack(network.plane.to_points(xy)[::-1])
            )
            found.append({"kind": kind, "name": name, "shape": shape})
    return found
