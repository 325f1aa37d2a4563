"""Gather what the sheet for a site visit shows around each new station."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points
from geodbscan.evaluation.evaluate import Evaluation
from geodbscan.plans.results import SITE_COLUMNS, SITE_HALF_WIDTH_M, Shapes
from geodbscan.study.assembly.fallback_table import fallback_table
from geodbscan.study.assembly.parts import Chosen, Measured
from geodbscan.study.preparing import Prepared
from geodbscan.walking.kerbs import LEAST_KERB_M, Kerbs
from geodbscan.walking.network import Network

#: A folder of more sheets than this is nobody's site visit.
MOST_SHEETS = 300
#: A street file has no widths, so a kerb is drawn a lane and a half from the middle line.
_KERB_OFFSET_M = 5.0
#: To fill a sheet's wider map, roads reach from its middle by this share of the span of the site
#: and its next-best places, and by this margin more.
_WIDER_SHARE, _WIDER_MARGIN_M = 0.6, 60.0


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
    fallbacks = fallback_table(
        prepared, chosen, measured, dict(zip(new, _kerb_m(table)[new], strict=True))
    )
    fallback_xy = plane.to_xy(Points.of(fallbacks))
    for number, centre in zip(table["station"][new], centres, strict=True):
        own_xy = fallback_xy[(fallbacks["station"] == number).to_numpy()]
        streets = _streets(kerbs.network, centre, own_xy)
        rows += [{"station": number, **street} for street in streets]
        near = marks[(np.abs(mark_xy - centre) <= SITE_HALF_WIDTH_M).all(axis=1)]
        for kind, of_kind in near.groupby("kind"):
            shape = shapely.multipoints(of_kind[["lon", "lat"]])
            rows.append({"station": number, "kind": kind, "shape": shape})
    places = shapely.points(fallbacks[["lon", "lat"]].to_numpy(float))
    rows += fallbacks.assign(kind="fallback", shape=places).to_dict("records")
    features = pd.DataFrame(rows, columns=[*SITE_COLUMNS, "shape"])
    shapes = shapely.transform(features.pop("shape").to_numpy(), lambda xy: xy.round(6))
    texts = [name for name, kind in SITE_COLUMNS.items() if kind == "str"]
    features[texts] = features[texts].astype("str").fillna("")
    return Shapes(features.astype(SITE_COLUMNS), shapes)


def _streets(network: Network, centre: Floats, fallback_xy: Floats) -> list[dict[str, Any]]:
    """The open paths around a site, and the roads as far as its next-best places.

    The positions are on the network's plane. There is one shape for each kind and name.
    """
    close = np.array([centre - SITE_HALF_WIDTH_M, centre + SITE_HALF_WIDTH_M])
    places = np.vstack([centre, fallback_xy])
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    half_m = _WIDER_SHARE * np.ptp(places, axis=0).max() + _WIDER_MARGIN_M
    wider = np.array([np.minimum(close[0], middle - half_m), np.maximum(close[1], middle + half_m)])
    boxes = {"path": close, "road": wider}
    _, near = network.segments_in(wider[:1], wider[1:])
    near = near[network.is_road[near] | (network.can_enter[near] & ~network.across_square[near])]
    kinds = np.where(network.is_road[near], "road", "path")
    names = np.where(network.is_road[near], network.names[near], "")
    found = []
    for (kind, name), own in pd.Series(near).groupby([kinds, names]):
        lines = shapely.line_merge(shapely.multilinestrings(network.xy[network.ends[own]]))
        lines = shapely.simplify(shapely.clip_by_rect(lines, *boxes[kind].ravel()), 0.5)
        if not lines.is_empty:
            shape = shapely.transform(
                lines, lambda xy: np.column_stack(network.plane.to_points(xy)[::-1])
            )
            found.append({"kind": kind, "name": name, "shape": shape})
    return found
