"""Find the nearest free car, among cars that come, go and move.

The cars are filed in the leaves of a k-d tree. Its shape is fixed beforehand, from where the rides
are, and only its counts of cars change. The shape affects the speed of a search and never its
answer. Node 1 is the root, and node n has the children 2n and 2n + 1.

Places are in metres east, north and up from the middle of the stations. The straight line between
two of them is the great circle to within a millimetre in 10 km.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from geodbscan._core.arrays import Floats
from geodbscan._core.compiled import inlined, kernel

#: Arrays of the two kinds of record below.
Cars: TypeAlias = Any
Tree: TypeAlias = Any

NO_CAR = NO_STATION = NOT_FILED = -1
CAR = np.dtype(
    [
        # Where it stands, or where the drive that it is on will end.
        ("x", float), ("y", float), ("z", float),
        # Its velocity in metres a second, until it arrives.
        ("vx", float), ("vy", float), ("vz", float), ("arrives_s", float),
        # Its leaf while it is free, and the cars before and after it in that leaf's list.
        ("leaf", np.int32), ("next", np.int32), ("previous", np.int32),
        # The station that it is at or going to, and the last call that it was given.
        ("station", np.int32), ("call", np.int64),
    ],
    align=True,
)  # fmt: skip
_NODE = np.dtype(
    [
        ("west", float), ("east", float), ("south", float), ("north", float),
        # The children part at this x if `splits_x`, and otherwise at this y.
        ("split", float), ("splits_x", bool),
        # The cars under the node, and the first of a leaf's list.
        ("cars", np.int32), ("first", np.int32),
    ],
    align=True,
)  # fmt: skip
#: Smaller leaves are quicker to search, but a deeper tree takes longer to reach them.
_CARS_PER_LEAF = 8
#: The tree is shaped by this many places a leaf, at most.
_PLACES_PER_LEAF = 8


def empty_tree(places: Floats, cars: int) -> Tree:
    """A tree for a fleet of this size, whose leaves have equal shares of these rows of x, y, z."""
    leaves = 2 ** max(math.ceil(math.log2(cars / _CARS_PER_LEAF)), 0)
    tree = np.zeros(2 * leaves, _NODE)
    tree["west"] = tree["south"] = -math.inf
    tree["east"] = tree["north"] = math.inf
    tree["first"] = NO_CAR
    shares = {1: places[:: len(places) // (leaves * _PLACES_PER_LEAF) + 1, :2]}
    for node in range(1, leaves):
        own = shares.pop(node)
        axis = int(np.ptp(own, axis=0).argmax())
        own = own[np.argsort(own[:, axis])]
        middle = len(own) // 2
        split = own[middle, axis]
        tree[2 * node] = tree[2 * node + 1] = tree[node]
        tree[2 * node]["north" if axis else "east"] = split
        tree[2 * node + 1]["south" if axis else "west"] = split
        tree[node]["split"], tree[node]["splits_x"] = split, axis == 0
        shares[2 * node], shares[2 * node + 1] = own[: max(middle, 1)], own[middle:]
    return tree


@inlined
def place_at(car: Any, time_s: float) -> tuple[float, float, float]:
    """Where a free car is at this time."""
    to_go_s = max(car.arrives_s - time_s, 0.0)
    return car.x - car.vx * to_go_s, car.y - car.vy * to_go_s, car.z - car.vz * to_go_s


@inlined
def _child_towards(tree: Tree, node: int, x: float, y: float) -> int:
    return int(2 * node + ((x if tree[node].splits_x else y) >= tree[node].split))


@kernel
def file_car(tree: Tree, cars: Cars, car: int, time_s: float) -> None:
    """Put a car in the leaf where it is at this time."""
    x, y, _ = place_at(cars[car], time_s)
    node = 1
    while node < len(tree) // 2:
        tree[node].cars += 1
        node = _child_towards(tree, node, x, y)
    leaf = tree[node]
    leaf.cars += 1
    cars[car].leaf, cars[car].previous, cars[car].next = node, NO_CAR, leaf.first
    if leaf.first != NO_CAR:
        cars[leaf.first].previous = car
    leaf.first = car


@kernel
def unfile_car(tree: Tree, cars: Cars, car: int) -> None:
    """Take a car out of the tree that it is in."""
    one = cars[car]
    if one.next != NO_CAR:
        cars[one.next].previous = one.previous
    if one.previous != NO_CAR:
        cars[one.previous].next = one.next
    else:
        tree[one.leaf].first = one.next
    node = one.leaf
    while node:
        tree[node].cars -= 1
        node //= 2
    one.leaf = NOT_FILED


@inlined
def leaf_holds(leaf: Any, x: float, y: float) -> bool:
    """Whether a place is inside a leaf."""
    return bool(leaf.west <= x < leaf.east and leaf.south <= y < leaf.north)


@kernel
def nearest_car(
    tree: Tree,
    cars: Cars,
    place: tuple[float, float, float],
    time_s: float,
    drift_m: float,
    best: tuple[float, int],
) -> tuple[float, int]:
    """Find the nearest of a tree's cars to a place. Of equally near cars, the lowest number wins.

    Parameters
    ----------
    place, time_s
        Where and when.
    drift_m
        No car is further than this from where it was filed.
    best
        The distance and the car to beat, or the furthest to look and NO_CAR.

    Returns
    -------
    The distance in metres and the car, or `best` if no car beats it.
    """
    x, y, z = place
    best_m, best_car = best
    # Search the place's own leaf, and then the other child of each node above it.
    own = 1
    while own < len(tree) // 2:
        own = _child_towards(tree, own, x, y)
    top = node = own
    while True:
        box = tree[node]
        dx = max(box.west - x, x - box.east, 0.0)
        dy = max(box.south - y, y - box.north, 0.0)
        if box.cars and dx * dx + dy * dy <= (best_m + drift_m) ** 2:
            if node < len(tree) // 2:
                node = _child_towards(tree, node, x, y)
                continue
            car = box.first
            while car != NO_CAR:
                car_x, car_y, car_z = place_at(cars[car], time_s)
                apart_m = math.sqrt((car_x - x) ** 2 + (car_y - y) ** 2 + (car_z - z) ** 2)
                if apart_m < best_m or (apart_m == best_m and car < best_car):
                    best_m, best_car = apart_m, car
                car = cars[car].next
        # The nearer child is searched first. So climb to a node that is one, and try its sibling.
        while node != top and node != _child_towards(tree, node // 2, x, y):
            node //= 2
        if node != top:
            node ^= 1
            continue
        box = tree[own]
        to_edge_m = min(x - box.west, box.east - x, y - box.south, box.north - y)
        if own == 1 or to_edge_m > best_m + drift_m:
            return best_m, best_car
        top = node = own ^ 1
        own //= 2
