"""Gather what the sheet for a site visit shows around each new station."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Floats, Ints
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.evaluation.evaluate import Evaluation
from geodbscan.plans.results import SITE_COLUMNS, SITE_HALF_WIDTH_M, Shapes
from geodbscan.siting.fallbacks import next_best
from geodbscan.stations.naming import place_names
from geodbscan.study.assembly.parts import Chosen, Measured
from geodbscan.study.preparing import Prepared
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


def site_maps(prepared: Prepared, chosen: Chosen, measured: Measured) -> Shapes:
    """The streets, marks and next-best places around each new station, as in sites.geojson."""
    kerbs, marks = prepared.walks.kerbs, prepared.walks.marks
    assert kerbs is not None
    assert marks is not None
    table, plane = measured.evaluation.table, kerbs.network.plane
    new = np.flatnonzero(~table["existing"])[:MOST_SHEETS]
    centres = plane.to_xy(chosen.stations.points.take(new))
    mark_xy = plane.to_xy(Points.of(marks))
    rows: list[dict[str, Any]] = []
    for number, centre in zip(table["station"][new], centres, strict=True):
        rows += [{"station": number, **street} for street in _streets(kerbs.network, centre)]
        near = marks[(np.abs(mark_xy - centre) <= SITE_HALF_WIDTH_M).all(axis=1)]
        for kind, of_kind in near.groupby("kind"):
            shape = shapely.multipoints(of_kind[["lon", "lat"]])
            rows.append({"station": number, "kind": kind, "shape": shape})
    rows += _fallbacks(prepared, chosen, measured, new).to_dict("records")
    features = pd.DataFrame(rows, columns=[*SITE_COLUMNS, "shape"])
    shapes = shapely.transform(features.pop("shape").to_numpy(), lambda xy: xy.round(6))
    return Shapes(features.fillna({"name": ""}).astype(SITE_COLUMNS), shapes)


def _fallbacks(prepared: Prepared, chosen: Chosen, measured: Measured, new: Ints) -> pd.DataFrame:
    """The next-best places for the stations in these rows of the table."""
    table, candidates = measured.evaluation.table, chosen.selection.candidates
    # Whoever gives candidates has ruled out every other place.
    only_among = candidates if prepared.request.settings.has("candidates") else None
    others = next_best(
        measured.demand.sample.spots,
        measured.evaluation.score.trips,
        prepared.problem.rules(NO_POINTS),
        chosen.stations.points,
        dict(zip(new, _kerb_m(table)[new], strict=True)),
        only_among.points if only_among else None,
    )
    places = Points.of(others)
    # These places are on real kerbs, however little is known of where the trips are.
    of_kerbs = replace(measured.evaluation.gazetteer, is_rough=False)
    return others.assign(
        station=table["station"].to_numpy()[others["row"].to_numpy(int)],
        kind="fallback",
        name=place_names(places, of_kerbs, table),
        shape=shapely.points(places.lon, places.lat),
    )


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
