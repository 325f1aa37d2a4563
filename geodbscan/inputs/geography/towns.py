"""The world's towns of over 15,000 people, from GeoNames (CC BY 4.0). See data/make_towns.py."""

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
#: A large city's districts are listed too, so the city itself may be only among this many nearest.
_RIVALS = 200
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
    """How far each point is from the nearest town: infinitely, if it is not on the globe."""
    found = np.full(points.size, np.inf)
    valid = (np.abs(points.lat) <= 90) & (np.abs(points.lon) <= 180)
    found[valid] = chord_to_m(_towns().tree.query(points.take(valid).vectors())[0])
    return found


def _towns_near(points: Points) -> Ints:
    """The row of the town that people would say each point is near, or -1."""
    table, tree = _towns()
    chords, near = tree.query(
        points.vectors(), _RIVALS, distance_upper_bound=chord_within(_NAMING_M)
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
    return [names[own] for own in cell]


def town_near(point: Points) -> str | None:
    """The same for one point, or None."""
    return towns_near(point)[0] or None


def keeps_left(points: Points) -> tuple[Flags, Flags]:
    """Whether traffic keeps left in each point's nearest town, and whether those around agree."""
    table, tree = _towns()
    left = [name.strip() for name in _KEEPS_LEFT.split(",")]
    is_left = table["country"].to_pandas().isin(left).to_numpy()
    chords, nearest = tree.query(vectors := points.vectors())
    around = tree.query_ball_point(vectors, 2 * chords + chord_within(_BORDER_M))
    return is_left[nearest], np.array([len(set(is_left[towns])) == 1 for towns in around], bool)
