"""The world's towns of over 15,000 people, from GeoNames (CC BY 4.0). See data/make_towns.py."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.csv
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import Points, chord_to_m, chord_within

#: Even in the largest cities, the usual trip is this near to the middle of a listed town.
IN_TOWN_M = 12_000
#: Farther than this from every town is open country, or the sea.
REMOTE_M = 25_000
#: A town farther off than this is no help in saying where something is.
_NAMING_M = 50_000
#: Within about this distance, a town's size says more than its nearness.
_CENTRE_M = 5_000


class _Towns(NamedTuple):
    table: Any
    tree: Any


@cache
def _towns() -> _Towns:
    table = pyarrow.csv.read_csv(Path(__file__).with_name("towns.csv.gz"))
    points = Points(table["lat"].to_numpy(), table["lon"].to_numpy())
    return _Towns(table, KDTree(points.vectors(), balanced_tree=False, compact_nodes=False))


def to_town_m(points: Points) -> Floats:
    """How far each point is from the nearest town: infinitely, if it is not on the globe."""
    found = np.full(points.size, np.inf)
    valid = (np.abs(points.lat) <= 90) & (np.abs(points.lon) <= 180)
    found[valid] = chord_to_m(_towns().tree.query(points.take(valid).vectors())[0])
    return found


def town_near(point: Points) -> str | None:
    """The town that people would say one point is near, such as "Paris, France", if any."""
    (table, tree), vector = _towns(), point.vectors()[0]
    if not (near := sorted(tree.query_ball_point(vector, chord_within(_NAMING_M)))):
        return None
    apart_m = chord_to_m(np.linalg.norm(tree.data[near] - vector, axis=1))
    town = near[np.argmax(table["thousands"].to_numpy()[near] / (apart_m + _CENTRE_M) ** 2)]
    return f"{table['name'][town]}, {table['country'][town]}"
