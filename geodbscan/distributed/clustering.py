"""Exact DBSCAN tile by tile.

1. Each tile gets a *halo* from each neighbour: that tile's spots within twice eps of its own box.
2. It is clustered with its halos. The core flags are then exact for its own spots, and for all
   that are within eps of those. Farther out a core may be missed but never invented, so every link
   that a tile finds is real.
3. A core in a halo has two labels: one from this tile, and one from the tile that owns it. Labels
   that share a core in this way are one hotspot, found as a connected component.
"""

from functools import partial
from itertools import pairwise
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
#: A halo is sought in runs of so many spots. Each run lies close together, so most can be skipped.
_RUN_SPOTS = 1 << 16


class _Halo(NamedTuple):
    """The spots that one tile lends to a neighbour, and their rows in the tile that owns them."""

    rows: Ints
    spots: Spots


class _TileClusters(NamedTuple):
    """The clusters that one tile finds. Their labels mean nothing in any other tile.

    Attributes
    ----------
    clusters
        For the tile's own spots.
    label_count
        The number of labels used, in the halos too.
    halo_cores
        For each halo: its cores' rows in the tile that owns them, and their labels in this one.
    """

    clusters: Clusters
    label_count: int
    halo_cores: list[tuple[Ints, Ints]]


def cluster_tiles(tiles: ClusterParts, label: Labeller, eps_m: float) -> ClusterParts:
    """Cluster spots that are held in tiles, with the same result as in one process.

    Parameters
    ----------
    tiles
        Each is the `Spots` of one area.
    label
        Clusters the spots of one tile and its halos. It may join only those within `eps_m`.

    Returns
    -------
    ClusterParts
        The same tiles with `core`, and with `hotspot` numbered across them all, or -1.

    Raises
    ------
    InputError
        If a tile and its halos are too large for a worker's memory.
    """
    boxes = list(tiles.each(_box, _STEP))
    widened = [box.widened(2 * eps_m) for box in boxes]
    # For each halo: the tile that borrows it, and the tile that lends it.
    meets = np.array([box.meets(*np.array(boxes).T) for box in widened])
    np.fill_diagonal(meets, False)
    borrowers, lenders = (indices.tolist() for indices in np.nonzero(meets))

    halos = tiles.only(lenders).submitted(_halo, [tuple(widened[i]) for i in borrowers], priority=0)
    ends = np.cumsum(meets.sum(axis=1))
    halos_by_tile = [halos[start:stop] for start, stop in pairwise([0, *ends])]
    task = partial(_cluster, label, eps_m, most_task_spots(tiles.client))
    clustered = tiles.mapped(task, _STEP, halos_by_tile)
    del halos, halos_by_tile  # The workers can free them now.

    numbers = _join_labels(clustered, borrowers, lenders)
    return tiles.mapped(_relabel, _STEP, clustered.futures, numbers)


def most_task_spots(client: Any) -> float:
    """How many spots one task may cluster on the smallest worker. Infinite if none has a limit."""
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    thread_bytes = [w["memory_limit"] / w["nthreads"] for w in workers if w["memory_limit"]]
    return float(min(thread_bytes, default=np.inf) / _BYTES_PER_SPOT)


def _join_labels(clustered: ClusterParts, borrowers: list[int], lenders: list[int]) -> list[Ints]:
    """For each tile, the hotspot that each of its labels is part of, and then -1 for outliers.

    `borrowers` and `lenders` name the two tiles of each halo, in the order of the borrowers.
    """
    # The labels of all tiles are the nodes of one graph. These are the first node of each tile.
    first = np.append(0, np.cumsum(list(clustered.each(_label_count, _STEP))))
    halo_numbers = np.arange(len(borrowers)) - np.searchsorted(borrowers, borrowers)
    halo_cores = clustered.only(borrowers).submitted(_halo_cores, halo_numbers.tolist())
    links = clustered.only(lenders).submitted(_links, halo_cores)
    edges = [np.empty((0, 2), np.int64)]
    for link, borrower, lender in zip(links, borrowers, lenders, strict=True):
        edges.append(result(link) + first[[borrower, lender]])
    a, b = np.concatenate(edges).T
    _, hotspot = connected_components(coo_array((np.ones(len(a)), (a, b)), (first[-1], first[-1])))
    return [np.append(numbers, -1).astype(np.int32) for numbers in np.split(hotspot, first[1:-1])]


# The functions below run on the workers, each on one tile.


def _box(spots: Spots) -> Box:
    return box_around(spots.points)


def _halo(spots: Spots, box: tuple[float, ...]) -> _Halo:
    """Those of a tile's spots that lie in another tile's widened box."""
    widened = Box(*box)
    pieces = [np.empty(0, np.intp)]
    for run in slices(spots.points.size, _RUN_SPOTS):
        points = spots.points.take(run)
        if widened.meets(*box_around(points)):
            pieces.append(run.start + np.flatnonzero(widened.meets(*points)))
    rows = np.concatenate(pieces).astype(np.int32)
    counted = spots.counted[rows]
    return _Halo(rows, Spots(spots.points.take(rows), counted, counted))


def _cluster(
    label: Labeller, eps_m: float, most_spots: float, tile: Spots, halos: list[_Halo]
) -> _TileClusters:
    """Cluster one tile with its halos, if they have no more than `most_spots`."""
    parts = [tile, *(halo.spots for halo in halos)]
    ends = np.cumsum([part.points.size for part in parts])
    if ends[-1] > most_spots:
        raise InputError(
            f"With --eps {distance_text(eps_m)}, a tile and its halo hold {ends[-1]:,} positions, "
            "too many for a worker's memory. Use a smaller --eps, or give the workers more."
        )
    counted = np.concatenate([part.counted for part in parts])
    spots = Spots(join_points(*(part.points for part in parts)), counted, counted)
    clusters = label(spots, ONE_THREAD)
    tile_labels, *halo_labels = np.split(clusters.labels, ends[:-1])
    tile_core, *halo_core = np.split(clusters.core, ends[:-1])
    halo_cores = [
        (halo.rows[core], labels[core])
        for halo, labels, core in zip(halos, halo_labels, halo_core, strict=True)
    ]
    label_count = int(clusters.labels.max(initial=-1)) + 1
    return _TileClusters(Clusters(tile_labels.copy(), tile_core.copy()), label_count, halo_cores)


def _label_count(tile: _TileClusters) -> int:
    return tile.label_count


def _halo_cores(borrower: _TileClusters, halo: int) -> tuple[Ints, Ints]:
    return borrower.halo_cores[halo]


def _links(lender: _TileClusters, halo_cores: tuple[Ints, Ints]) -> Ints:
    """The distinct pairs of a borrower's label and a lender's that share a core, as two columns."""
    rows, labels = halo_cores
    pairs = np.unique((labels.astype(np.int64) << 32) | lender.clusters.labels[rows])
    return np.column_stack(np.divmod(pairs, 1 << 32))


def _relabel(spots: Spots, tile: _TileClusters, numbers: Ints) -> Spots:
    return spots._replace(hotspot=numbers[tile.clusters.labels], core=tile.clusters.core)
