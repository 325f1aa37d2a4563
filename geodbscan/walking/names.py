"""Say where a place is, by its street, the streets on either side and a landmark."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points, chord_to_m, chord_within
from geodbscan.walking.network import Network

#: The columns that a name is made from, besides `side`.
PARTS = ("street", "cross_street", "other_cross_street", "landmark")
#: A place is on a street if it is this near, and a cross street helps if it is within a long block.
_ON_STREET_M, _BLOCK_M = 60.0, 400.0
#: A landmark explains half as much of the demand at this share of its reach.
_HALF_AT = 0.4


@dataclass(frozen=True)
class Namer:
    network: Network | None
    #: `lat`, `lon`, `name`, `size` and `reach_m`.
    landmarks: pd.DataFrame

    def parts(self, points: Points) -> pd.DataFrame:
        """The `PARTS` of each point's name, as text that may be empty."""
        streets = self._streets(points) if self.network else [("", "", "")] * points.size
        rows = [
            (*own, landmark) for own, landmark in zip(streets, self._landmarks(points), strict=True)
        ]
        return pd.DataFrame(rows, columns=list(PARTS), dtype="str")

    def _landmarks(self, points: Points) -> Iterator[str]:
        """The one that is likeliest to explain the demand: large, and near."""
        table = self.landmarks
        known = Points.of(table).vectors()
        names, size, reach_m = (table[name].to_numpy() for name in ("name", "size", "reach_m"))
        vectors = points.vectors()
        around = KDTree(known).query_ball_point(
            vectors, chord_within(reach_m.max(initial=0)), return_sorted=True
        )
        for vector, near in zip(vectors, around, strict=True):
            share = chord_to_m(np.linalg.norm(known[near] - vector, axis=1)) / reach_m[near]
            pull = size[near] / (1 + (share / _HALF_AT) ** 2) * (share <= 1)
            yield names[near[pull.argmax()]] if pull.any() else ""

    @cached_property
    def _roads_at(self) -> Any:
        """Sparse, vertices by segments: the roads that end at each."""
        assert self.network
        roads = np.flatnonzero(self.network.is_road)
        shape = len(self.network.xy), len(self.network.ends)
        return csr_array(
            (np.ones(2 * len(roads)), (self.network.ends[roads].ravel(), np.repeat(roads, 2))),
            shape,
        )

    def _streets(self, points: Points) -> Iterator[tuple[str, str, str]]:
        """Each point's street, its nearer cross street, and that on its other side."""
        network = self.network
        assert network
        segments, along_m, _ = network.snap(points, _ON_STREET_M, stopping=True)
        places = segments.tolist(), along_m.tolist(), network.plane.to_xy(points)
        for segment, own_m, xy in zip(*places, strict=True):
            if segment < 0:
                yield "", "", ""
                continue
            ways = zip(
                network.ends[segment], (own_m, network.length_m[segment] - own_m), strict=True
            )
            found = sorted(filter(None, (self._next_street(segment, *way) for way in ways)))
            names = [network.names[segment], *(name for _, name in found)]
            if len(set(names) - {""}) < 2:
                # A forecourt, or a street that ends at a roundabout, meets no second name.
                names = [*dict.fromkeys(filter(None, names + self._streets_around(xy)))][:2]
            # A lane with no name goes by the street that it leads off.
            street, nearer, other, *_ = *dict.fromkeys(filter(None, names)), "", "", ""
            yield street, nearer, other

    def _streets_around(self, xy: Floats) -> list[str]:
        """The names of the roads within a block of a point of the plane, the nearest first."""
        network = self.network
        assert network
        _, near = network.segments_in(xy[None] - _BLOCK_M, xy[None] + _BLOCK_M)
        near = near[network.is_road[near]]
        lines = shapely.linestrings(network.xy[network.ends[near]])
        order = np.argsort(shapely.distance(lines, shapely.points(xy)), kind="stable")
        return list(network.names[near[order]])

    def _next_street(self, segment: int, vertex: int, walked_m: float) -> tuple[float, str] | None:
        """The first other street that is met by going on from one end of a segment, and how far."""
        network = self.network
        assert network
        own, roads = network.names[segment], self._roads_at
        while walked_m < _BLOCK_M:
            onward = roads.indices[roads.indptr[vertex] : roads.indptr[vertex + 1]]
            onward = onward[onward != segment]
            if others := sorted(set(network.names[onward]) - {own, ""}):
                return walked_m, others[0]
            if not len(onward := onward[network.names[onward] == own]):
                return None
            back = network.xy[network.ends[segment].sum() - vertex] - network.xy[vertex]
            ahead = network.xy[network.ends[onward].sum(axis=1) - vertex] - network.xy[vertex]
            segment = onward[np.argmin(ahead @ back / network.length_m[onward])]  # the straightest
            vertex, walked_m = (
                network.ends[segment].sum() - vertex,
                walked_m + network.length_m[segment],
            )
        return None


def compose(parts: Mapping[Any, Any]) -> str:
    """Such as "7th Avenue, east side, between West 31st and West 32nd Streets, by Penn Station"."""
    street, nearer, other, landmark, side = (parts.get(name) or "" for name in (*PARTS, "side"))
    if not street:
        return landmark and f"By {landmark}"
    block = f"between {_both(nearer, other)}" if other else nearer and f"near {nearer}"
    return ", ".join(
        filter(None, (street, side and f"{side} side", block, landmark and f"by {landmark}"))
    )


def _both(*streets: str) -> str:
    """Two streets in order, with 9th before 10th."""
    first, second = sorted(streets, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name))
    (a, _, kind), (b, _, other_kind) = first.rpartition(" "), second.rpartition(" ")
    is_shared = a and b and kind == other_kind and kind in ("Street", "Avenue", "Road")
    return f"{a} and {b} {kind}s" if is_shared else f"{first} and {second}"
