"""The world's towns of over 15,000 people, from GeoNames (CC BY 4.0). See data/make_towns.py.

A point is said to be near the town within 50 km that has the highest

    population / (distance + 5 km)²

so a large city wins over one of its own districts whose middle is a little nearer.
"""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.csv
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints
from geodbscan._core.sphere import Points, cell_centres, cell_ids, chord_to_m, chord_within

#: Even in the largest cities, the usual trip is this near to the middle of a listed town.
IN_TOWN_M = 12_000
#: Farther than this from every town is open country, or the sea.
REMOTE_M = 25_000
#: A town farther off than this is no help in saying where something is.
_NAMING_M = 50_000
#: Within about this distance, a town's size says more than its nearness.
_CENTRE_M = 5_000
#: How many of the nearest towns are compared. A large city's districts are listed as towns too, so
#: many may be nearer than the city itself.
_TOWNS_COMPARED = 200
#: Hardly ever do more towns than this have the same rounded position.
_AT_ONE_POSITION = 4
#: Points in a cell this wide share one look-up.
_SAME_TOWN_M = 1000
#: Borders are not known, so a point may be in the country of any town that is within twice the
#: distance of the nearest, and this much more.
_BORDER_M = 20_000
_KEEPS_LEFT = """Anguilla, Antigua and Barbuda, Australia, Bahamas, Bangladesh, Barbados, Bermuda,
    Bhutan, Botswana, British Virgin Islands, Brunei, Cayman Islands, Cook Islands, Cyprus,
    Dominica, Eswatini, Falkland Islands, Fiji, Grenada, Guernsey, Guyana, Hong Kong, India,
    Indonesia, Ireland, Isle of Man, Jamaica, Japan, Jersey, Kenya, Kiribati, Lesotho, Macao,
    Malawi, Malaysia, Maldives, Malta, Mauritius, Montserrat, Mozambique, Namibia, Nauru, Nepal,
    New Zealand, Pakistan, Papua New Guinea, Saint Kitts and Nevis, Saint Lucia,
    Saint Vincent and the Grenadines, Samoa, Seychelles, Singapore, Solomon Islands, South Africa,
    Sri Lanka, Suriname, Tanzania, Thailand, Timor Leste, Tonga, Trinidad and Tobago,
    Turks and Caicos Islands, Tuvalu, U.S. Virgin Islands, Uganda, United Kingdom, Zambia,
    Zimbabwe"""


class _Towns(NamedTuple):
    table: Any
    tree: Any


@cache
def _towns() -> _Towns:
    table = pyarrow.csv.read_csv(Path(__file__).with_name("towns.csv.gz"))
    points = Points.of(table)
    return _Towns(table, KDTree(points.vectors(), balanced_tree=False, compact_nodes=False))


def to_town_m(points: Points) -> Floats:
    """The metres from each point to the nearest town, or infinity for a point off the globe."""
    distance_m = np.full(points.size, np.inf)
    valid = (np.abs(points.lat) <= 90) & (np.abs(points.lon) <= 180)
    distance_m[valid] = chord_to_m(_towns().tree.query(points.take(valid).vectors())[0])
    return distance_m


def _towns_near(points: Points) -> Ints:
    """The row of the town that people would say each point is near, or -1."""
    table, tree = _towns()
    chords, near = tree.query(
        points.vectors(), _TOWNS_COMPARED, distance_upper_bound=chord_within(_NAMING_M)
    )
    thousands = np.append(table["thousands"].to_numpy(), 0)[near]
    best = np.argmax(thousands / (chord_to_m(chords) + _CENTRE_M) ** 2, axis=1)
    town = near[np.arange(points.size), best]
    return np.where(town < tree.n, town, -1)


def towns_near(points: Points) -> list[str]:
    """For each point, a town such as "Paris, France", or "" if none is near."""
    ids, cell = np.unique(cell_ids(points, _SAME_TOWN_M), return_inverse=True)
    table, rows = _towns().table, _towns_near(cell_centres(ids, _SAME_TOWN_M))
    names = [f"{table['name'][row]}, {table['country'][row]}" if row >= 0 else "" for row in rows]
    return [names[i] for i in cell]


def town_near(point: Points) -> str | None:
    """The name that `towns_near` gives a single point, or None if no town is near."""
    return towns_near(point)[0] or None


def town_names() -> list[str]:
    """The name of every listed town, without its country."""
    return list(_towns().table["name"].to_pylist())


def nearest_towns(points: Points) -> tuple[list[str], Points]:
    """The name and the middle of the listed town or neighbourhood that is nearest each point.

    The middles are rounded to about 1 km, so several may be the same. The smallest place is then
    taken, since it says most.
    """
    table, tree = _towns()
    chords, near = tree.query(points.vectors(), _AT_ONE_POSITION)
    thousands = table["thousands"].to_numpy()[near]
    first = np.lexsort((near, thousands, chords))[:, 0]
    towns = table.take(near[np.arange(points.size), first])
    return towns["name"].to_pylist(), Points.of(towns)


def keeps_left(points: Points) -> tuple[Flags, Flags]:
    """Find the side of the road that traffic keeps to at each point.

    Returns
    -------
    is_left : Flags
        Whether it keeps left in the nearest town.
    is_sure : Flags
        Whether all the towns around agree. Near a border they may not.
    """
    table, tree = _towns()
    left = [name.strip() for name in _KEEPS_LEFT.split(",")]
    is_left = table["country"].to_pandas().isin(left).to_numpy()
    vectors = points.vectors()
    chords, nearest = tree.query(vectors)

    around = tree.query_ball_point(vectors, 2 * chords + chord_within(_BORDER_M))
    return is_left[nearest], np.array([len(set(is_left[towns])) == 1 for towns in around], bool)
