"""Exact DBSCAN tile by tile.

Each tile is clustered with a halo of twice eps. That makes the core flags exact for its own spots
and for all that they can reach. Farther out a core may be missed but never invented, so every link
that a tile finds is real. Hotspots that share a core spot are then one hotspot.
"""

from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from geodbscan._core.arrays import Ints
from geodbscan._core.sphere import join_points
from geodbscan._core.units import distance_text
from geodbscan._core.workers import ONE_THREAD, slices
from geodbscan.demand.model import Labeller
from geodbscan.demand.spots import Clusters, Spots
from geodbscan.distributed.futures import result
from geodbscan.distributed.parts import ClusterParts
from geodbscan.distributed.tiles import Box, box_around
from geodbscan.errors import InputError

_STEP = "Finding hotspots"
#: Twice what clustering alone takes, since a worker also holds the tile and its halos.
_BYTES_PER_SPOT = 130
#: So many consecutive spots lie close together, and most such runs are wholly outside a halo.
_RUN_SPOTS = 1 << 16


class _Halo(NamedTuple):
    place: Ints  # in the tile that owns these spots
    spots: Spots


class _Local(NamedTuple):
    own: Clusters
    hotspots: int
    #: For each halo: the cores found in it, by their index in their own tile, and their labels.
    shared: list[tuple[Ints, Ints]]


def _box(spots: Spots) -> Box:
    return box_around(spots.points)


def _halo(spots: Spots, box: tuple[float, ...]) -> _Halo:
    """Those of a tile's spots that lie in another tile's widened box."""
    wide, found = Box(*box), [np.empty(0, np.intp)]
    for run in slices(spots.points.size, _RUN_SPOTS):
        if wide.meets(*box_around(points := spots.points.take(run))):
            found.append(run.start + np.flatnonzero(wide.meets(*points)))
    index = np.concatenate(found).astype(np.int32)
    counted = spots.counted[index]
    return _Halo(index, Spots(spots.points.take(index), counted, counted))


def _cluster(label: Labeller, eps_m: float, most: float, own: Spots, halos: list[_Halo]) -> _Local:
    """Cluster one tile with its halos, if they have no more spots than `most`."""
    parts = [own, *(halo.spots for halo in halos)]
    ends = np.cumsum([part.points.size for part in parts])
    if ends[-1] > most:
        raise InputError(
            f"With --eps {distance_text(eps_m)}, a tile and its halo hold {ends[-1]:,} positions, "
            "too many for a worker's memory. Use a smaller --eps, or give the workers more."
        )
    counted = np.concatenate([part.counted for part in parts])
    spots = Spots(join_points(*(part.points for part in parts)), counted, counted)
    found = label(spots, ONE_THREAD)
    labels, core = np.split(found.labels, ends[:-1]), np.split(found.core, ends[:-1])
    shared = [(h.place[c], own[c]) for h, own, c in zip(halos, labels[1:], core[1:], strict=True)]
    return _Local(
        Clusters(labels[0].copy(), core[0].copy()), found.labels.max(initial=-1) + 1, shared
    )


def _links(owner: _Local, shared: tuple[Ints, Ints]) -> Ints:
    """The pairs of labels, one from each of two tiles, that share a core spot."""
    index, labels = shared
    return np.unique(labels.astype(np.int64) << 32 | owner.own.labels[index])


def _shared(local: _Local, halo: int) -> tuple[Ints, Ints]:
    return local.shared[halo]


def _hotspot_count(local: _Local) -> int:
    return int(local.hotspots)


def _relabel(spots: Spots, local: _Local, numbers: Ints) -> Spots:
    return spots._replace(hotspot=numbers[local.own.labels], core=local.own.core)


def cluster_tiles(tiles: ClusterParts, label: Labeller, eps_m: float) -> ClusterParts:
    """The same tiles, with `core` and with `hotspot` numbered across them all."""
    boxes = list(tiles.each(_box, _STEP))
    wide = [box.widened(2 * eps_m) for box in boxes]
    near = [
        [j for j in np.flatnonzero(box.meets(*np.array(boxes).T)).tolist() if j != i]
        for i, box in enumerate(wide)
    ]
    # Each pair is a tile, a neighbour that gives it a halo, and that halo's place among its own.
    pairs = [(i, j, place) for i, others in enumerate(near) for place, j in enumerate(others)]
    takers, givers, places = ([pair[k] for pair in pairs] for k in range(3))
    halos = iter(tiles.only(givers).submitted(_halo, [tuple(wide[i]) for i in takers], priority=0))
    task = partial(_cluster, label, eps_m, room(tiles.client))
    found = tiles.mapped(task, _STEP, [list(islice(halos, len(others))) for others in near])
    del halos
    first = np.append(0, np.cumsum(list(found.each(_hotspot_count, _STEP))))
    links = found.only(givers).submitted(_links, found.only(takers).submitted(_shared, places))
    edges = [np.empty((0, 2), np.int64)]
    edges += [
        np.column_stack(np.divmod(result(link), 2**32)) + first[[i, j]]
        for link, i, j in zip(links, takers, givers, strict=True)
    ]
    a, b = np.concatenate(edges).T
    _, joined = connected_components(coo_array((np.ones(len(a)), (a, b)), (first[-1], first[-1])))
    numbers = [np.append(own, -1).astype(np.int32) for own in np.split(joined, first[1:-1])]
    return tiles.mapped(_relabel, _STEP, found.futures, numbers)


def room(client: Any) -> float:
    """How many spots one task may cluster."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    shares = [w["memory_limit"] / w["nthreads"] for w in workers if w["memory_limit"]]
    return float(min(shares, default=np.inf) / _BYTES_PER_SPOT)
