"""Tell a real concentration of trips from a clump that chance made.

Any scatter has clumps, and they are not there in the next month's trips. So the trips in a disc
around a centre are set against those in a ring around the disc, as in Kulldorff's spatial scan
statistic. The centre stands out if an even density would almost never put so many in a disc,
even with every trip's position tried as a centre. In the middle of a busy district the ring is as
full as the disc, so a centre also stands out if it is as surely busier than the town's quiet parts.
Either way it must be surely busier than the town as a whole, or the middle of a small or narrow
town would stand out against the fields around it.
"""

import math

import numpy as np
from scipy.spatial import KDTree
from scipy.special import betainc, gammainc

from geodbscan._core.arrays import Floats, weighted_quantile
from geodbscan._core.compiled import lean_kernel
from geodbscan._core.sphere import EARTH_RADIUS_M, Points, chord_to_m, local_axes
from geodbscan._core.workers import ONE_THREAD
from geodbscan.demand.sampling import evenly_thinned
from geodbscan.demand.spots import Spots
from geodbscan.hotspots.dbscan.tree import BallTree, build_tree, to_centre_squared

#: Radii in walks, each twice the last: from a single door to the surrounding district.
_RADII = 2.0 ** np.arange(-4, 3)
#: Each disc with each ring that is at least four times as wide, so the ring has trips to measure.
_DISC, _RING = np.triu_indices(len(_RADII), 2)
#: Only the busier half of a ring's sectors count, or every shore and edge of town would stand out.
_SECTORS = 8
#: The chance that some place in an even scatter passes, for one size of disc and ring.
_FALSE_ALARMS = 0.02
#: Among millions of trips the slightest rise is certain. A disc must be this many times as dense.
_LEAST_CONTRAST = 1.2
#: The quiet parts of town are where the tenth of the trips with the fewest neighbours lie.
_QUIET_SHARE = 0.1
#: Their density is measured to this many neighbours, from this many trips: good to about a quarter.
_NEIGHBOURS, _PROBES = 16, 2000
#: By chance and at its edges, an even scatter's quietest tenth seems half as dense as it is.
_OVER_QUIET = 2.5
#: Its mean density seems lower too, since trips at the edge have neighbours on one side only.
_OVER_MEAN = 1.3
#: A ball of trips that looks smaller than this from a centre, in radians, is counted at its middle.
_SMALL_ANGLE = 0.1


class SignificanceTest:
    """Tests centres against the trips that count in a sample."""

    def __init__(self, sample: Spots, walk_m: float) -> None:
        """The sample counts records, since only those are evidence."""
        self._tree = build_tree(sample.points, sample.counted, ONE_THREAD)
        self._radii_m = _RADII * walk_m
        quiet, mean = _densities(sample, walk_m)
        disc_m2 = np.pi * self._radii_m[_DISC] ** 2
        self._ordinary, self._even = _OVER_QUIET * quiet * disc_m2, _OVER_MEAN * mean * disc_m2
        self._chance = _FALSE_ALARMS / max(int(np.count_nonzero(sample.counted)), 1)

    def radius_m(self, centres: Points, leniency: float = 1.0) -> Floats:
        """The smallest disc in which each centre stands out, or infinity if there is none.

        `leniency` multiplies the chance of a false alarm that is allowed.
        """
        trips = np.zeros((centres.size, len(_RADII), _SECTORS))
        _count_around(self._tree, local_axes(centres), self._radii_m / EARTH_RADIUS_M, trips)
        within = trips.cumsum(axis=1)
        # One trip does not count, since a hotspot is found where there is a trip.
        disc = np.maximum(within.sum(axis=2)[:, _DISC] - 1, 1e-9)
        ring = np.sort(within[:, _RING] - within[:, _DISC])[..., _SECTORS // 2 :].sum(axis=2)
        ring_area = ((_RADII[_RING] / _RADII[_DISC]) ** 2 - 1) / 2  # in discs
        # The binomial chance of at least so many of the two's trips falling in the disc.
        chance = betainc(disc, ring + 1, 1 / (1 + ring_area))
        chance[disc * ring_area <= ring * _LEAST_CONTRAST] = 1
        # And the Poisson chances of as many, were this an ordinary place or the town even.
        chance = np.minimum(chance, gammainc(disc, self._ordinary))
        stands_out = np.maximum(chance, gammainc(disc, self._even)) < self._chance * leniency
        return np.asarray(np.where(stands_out, self._radii_m[_DISC], np.inf).min(axis=1))


def _densities(sample: Spots, walk_m: float) -> tuple[float, float]:
    """Trips a square metre in the quiet parts of town, and over all the area that has trips.

    The first is infinite if there are too few trips to tell. The area counts as one station's reach
    at least, so that a town of a few ranks and nothing else is not taken for even.
    """
    spots = sample.cut(sample.counted)
    neighbours = min(_NEIGHBOURS, spots.points.size // 4)
    if neighbours < 2:
        return math.inf, 0.0
    probes = evenly_thinned(spots, _PROBES).spots
    tree = KDTree(spots.points.vectors(), balanced_tree=False)
    chords, near = tree.query(probes.points.vectors(), neighbours + 1)
    disc_m2 = np.pi * np.maximum(chord_to_m(chords[:, -1]), 1) ** 2
    density = spots.trips[near[:, 1:]].sum(axis=1) / disc_m2
    quiet = weighted_quantile(density, probes.trips, _QUIET_SHARE)
    trips = int(spots.trips.sum())
    town_m2 = trips * np.average(1 / density, weights=probes.trips)
    mean = trips / max(float(town_m2), np.pi * walk_m**2)
    return float(quiet) if neighbours == _NEIGHBOURS else math.inf, mean


@lean_kernel
def _count_around(tree: BallTree, axes: Floats, radii: Floats, trips: Floats) -> None:
    """Add the tree's weights to `trips`: by centre, the first radius to hold them, and sector.

    `axes` are east, north and up at each centre, and the radii are chords of the unit sphere.
    """
    ball, after = tree.ball, tree.after
    for centre in range(len(axes)):
        east, north, up = axes[centre, 0], axes[centre, 1], axes[centre, 2]
        node = 0
        while node < len(after):
            apart = math.sqrt(to_centre_squared(ball, node, up[0], up[1], up[2]))
            as_one = ball[node, 3] <= _SMALL_ANGLE * apart
            if apart - ball[node, 3] <= radii[-1]:
                if not as_one and after[node] != node + 1:
                    node += 1
                    continue
                for i in range(
                    tree.start[node], tree.start[node] + 1 if as_one else tree.stop[node]
                ):
                    x = (ball[node, 0] if as_one else tree.x[i]) - up[0]
                    y = (ball[node, 1] if as_one else tree.y[i]) - up[1]
                    z = (ball[node, 2] if as_one else tree.z[i]) - up[2]
                    across = x * east[0] + y * east[1]
                    along = x * north[0] + y * north[1] + z * north[2]
                    gap, ring = x * x + y * y + z * z, 0
                    while ring < len(radii) and gap > radii[ring] * radii[ring]:
                        ring += 1
                    if ring < len(radii):
                        sector = 4 * (along < 0) + 2 * (across < 0) + (abs(across) < abs(along))
                        trips[centre, ring, sector] += (
                            tree.total[node] if as_one else tree.weight[i]
                        )
            node = after[node]
