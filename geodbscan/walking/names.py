"""Say where a place is, by its street, the streets on either side and a landmark.

The street is the nearest one where a taxi can stop. It is followed both ways, by the straightest
segment of the same name at each vertex, until it meets a road with another name. Of the landmarks
that reach the place, the one is chosen that has the highest

    size / (1 + (distance / (0.4 * reach))²)
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points, chord_to_m, chord_within
from geodbscan.walking.network import Network

#: The columns that a name is made from, besides `side`.
NAME_PARTS = ("street", "cross_street", "other_cross_street", "landmark")
#: A place is on a street if it is this near.
_ON_STREET_M = 60.0
#: A cross street helps to find a place if it is within a long block.
_BLOCK_M = 400.0
#: A landmark explains half as much of the demand at this share of its reach.
_HALF_AT = 0.4


@dataclass(frozen=True)
class PlaceNamer:
    """Finds the parts of places' names.

    Attributes
    ----------
    network
        The streets, or None to name places by landmarks alone.
    landmarks
        As in `Lines.landmarks`. It may have no rows.
    """

    network: Network | None
    landmarks: pd.DataFrame

    def parts(self, points: Points) -> pd.DataFrame:
        """A row for each point, with the columns `NAME_PARTS`. A part that is not known is ""."""
        streets = _streets(self.network, points) if self.network else [("", "", "")] * points.size
        pairs = zip(streets, self._landmarks(points), strict=True)
        rows = [(*street_names, landmark) for street_names, landmark in pairs]
        return pd.DataFrame(rows, columns=list(NAME_PARTS), dtype="str")

    def _landmarks(self, points: Points) -> Iterator[str]:
        """For each point, the name of the landmark that best explains its demand, or ""."""
        table = self.landmarks
        known = Points.of(table).vectors()
        names, size, reach_m = (table[name].to_numpy() for name in ("name", "size", "reach_m"))
        vectors = points.vectors()
        around = KDTree(known).query_ball_point(
            vectors, chord_within(reach_m.max(initial=0)), return_sorted=True
        )
        for vector, near in zip(vectors, around, strict=True):
            share = chord_to_m(np.linalg.norm(known[near] - vector, axis=1)) / reach_m[near]
            pull = np.where(share <= 1, size[near] / (1 + (share / _HALF_AT) ** 2), 0)
            yield names[near[pull.argmax()]] if pull.any() else ""


def _streets(network: Network, points: Points) -> Iterator[tuple[str, str, str]]:
    """Each point's street, its nearer cross street, and that on its other side, or "" for each."""
    segments, along_m, _ = network.snap(points, _ON_STREET_M, stopping=True)
    for segment, from_a_m, xy in zip(segments, along_m, network.plane.to_xy(points), strict=True):
        if segment < 0:
            yield "", "", ""
            continue
        a, b = network.ends[segment]
        behind = _next_street(network, segment, a, from_a_m)
        ahead = _next_street(network, segment, b, network.length_m[segment] - from_a_m)
        crossing = [name for _, name in sorted(filter(None, (behind, ahead)))]
        # A lane with no name thus goes by the street that it leads off.
        names = _distinct([network.names[segment], *crossing])
        if len(names) < 2:
            # A forecourt, or a street that ends at a roundabout, meets no second name.
            names = _distinct(names + _streets_around(network, xy))[:2]
        street, nearer, other = [*names, "", "", ""][:3]
        yield street, nearer, other


def _distinct(names: list[str]) -> list[str]:
    """The names that are not empty, each once, in their order."""
    return list(dict.fromkeys(filter(None, names)))


def _streets_around(network: Network, xy: Floats) -> list[str]:
    """The names of the roads within a block of a point of the plane, the nearest first."""
    _, near = network.segments_in(xy[None] - _BLOCK_M, xy[None] + _BLOCK_M)
    near = near[network.is_road[near]]
    lines = shapely.linestrings(network.xy[network.ends[near]])
    order = np.argsort(shapely.distance(lines, shapely.points(xy)), kind="stable")
    return list(network.names[near[order]])


def _next_street(
    network: Network, segment: int, vertex: int, walked_m: float
) -> tuple[float, str] | None:
    """The distance to the first other street beyond one end of a segment, and that street's name.

    `vertex` is that end, and `walked_m` the distance to it. None if the street ends first, or
    meets no other within a block.
    """
    street = network.names[segment]
    while walked_m < _BLOCK_M:
        onward = network.roads_at(vertex)
        onward = onward[onward != segment]
        others = set(network.names[onward]) - {street, ""}
        if others:
            return walked_m, min(others)
        onward = onward[network.names[onward] == street]
        if not len(onward):
            return None
        # A segment's far end is the sum of its two ends, less the near one.
        back = network.xy[network.ends[segment].sum() - vertex] - network.xy[vertex]
        ahead = network.xy[network.ends[onward].sum(axis=1) - vertex] - network.xy[vertex]
        segment = onward[np.argmin(ahead @ back / network.length_m[onward])]  # the straightest
        vertex = network.ends[segment].sum() - vertex
        walked_m += network.length_m[segment]
    return None


def compose_name(parts: Mapping[Any, Any]) -> str:
    """Put the parts of a name together.

    Parameters
    ----------
    parts
        The `NAME_PARTS` and `side`, any of which may be missing or empty.

    Returns
    -------
    str
        Such as "7th Avenue, east side, between West 31st and West 32nd Streets, by Penn Station".
        It is "" if there is no street.
    """
    street, nearer, other, landmark, side = (
        parts.get(name) or "" for name in (*NAME_PARTS, "side")
    )
    if not street:
        return ""
    phrases = [street]
    if side:
        phrases.append(f"{side} side")
    if other:
        phrases.append(f"between {_both(nearer, other)}")
    elif nearer:
        phrases.append(f"near {nearer}")
    if landmark:
        phrases.append(f"by {landmark}")
    return ", ".join(phrases)


def _both(*streets: str) -> str:
    """Two streets in order, with 9th before 10th, and a shared "Street" said only once."""
    first, second = sorted(streets, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name))
    a, _, kind = first.rpartition(" ")
    b, _, other_kind = second.rpartition(" ")
    is_shared = a and b and kind == other_kind and kind in ("Street", "Avenue", "Road")
    return f"{a} and {b} {kind}s" if is_shared else f"{first} and {second}"
