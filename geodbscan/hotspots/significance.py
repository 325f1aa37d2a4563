"""Tell a real concentration of trips from a clump that chance made.

Any scatter has clumps, and they are not there in the next month's trips. So the trips in a disc
around a centre are set against those in a ring around the disc. The centre stands out if an even
density would almost never put so many in a disc, even with every trip's position tried as a centre.
In the middle of a busy district the ring is as full as the disc, so a centre also stands out if it
is as surely busier than the town's quiet parts. Either way it must be surely busier than the town
as a whole, or the middle of a small or narrow town would stand out against the fields around it.
"""

import math

import numpy as np
from scipy.spatial import KDTree
from scipy.special import betainc, gammainc

from geodbscan._core.arrays import Flags, Floats, weighted_quantile
from geodbscan._core.compiled import kernel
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
#: Density is measured to this many neighbours, which is good to about a quarter.
_NEIGHBOURS = 16
#: It is measured from this many positions.
_PROBES = 2000
#: The measured density of the quiet parts is multiplied by this. By chance and at its edges, even
#: the quietest tenth of an even scatter seems only half as dense as it is.
_OVER_QUIET = 2.5
#: The town's mean density is multiplied by this. It too is measured low, since trips at the edge
#: have neighbours on one side only.
_OVER_MEAN = 1.3
#: A ball of trips that looks smaller than this from a centre, in radians, is counted at its middle.
_SMALL_ANGLE = 0.1


class SignificanceTest:
    """Tests whether the trips around some centres are more than chance would put there.

    Parameters
    ----------
    sample
        Its `counted` column must be in records and not in weighted trips, since only records are
        evidence.
    walk_m
        The walking distance. The discs' radii run from a sixteenth of it to the whole.
    """

    def __init__(self, sample: Spots, walk_m: float) -> None:
        self._tree = build_tree(sample.points, sample.counted, ONE_THREAD)
        self._radii_m = _RADII * walk_m
        quiet, mean = _densities(sample, walk_m)
        disc_m2 = np.pi * self._radii_m[_DISC] ** 2
        # The trips that each disc would hold in a quiet part of town, and in an even town.
        self._quiet_trips = _OVER_QUIET * quiet * disc_m2
        self._even_trips = _OVER_MEAN * mean * disc_m2
        self._allowed_chance = _FALSE_ALARMS / max(int(np.count_nonzero(sample.counted)), 1)

    def radius_m(self, centres: Points, leniency: float = 1.0) -> Floats:
        """Find the smallest disc in which each centre stands out.

        Parameters
        ----------
        leniency
            Multiplies the chance of a false alarm that is allowed.

        Returns
        -------
        Floats
            The disc's radius for each centre, or infinity if it stands out in none.
        """
        over_ring, over_quiet, over_even = self._chances(centres)
        chance = np.maximum(np.minimum(over_ring, over_quiet), over_even)
        return self._smallest_m(chance < self._allowed_chance * leniency)

    def are_peaks(self, centres: Points) -> Flags:
        """Which centres, given from the busiest down, stand out from their own surroundings.

        It is not enough to lie in a busy district, or to have a busier centre in the disc.
        """
        over_ring, _, over_even = self._chances(centres)
        radius_m = self._smallest_m(np.maximum(over_ring, over_even) < self._allowed_chance)
        vectors, is_peak = centres.vectors(), np.isfinite(radius_m)
        peaks = np.flatnonzero(is_peak)
        in_disc = KDTree(vectors).query_ball_point(vectors[peaks], radius_m[peaks] / EARTH_RADIUS_M)
        is_peak[peaks] = [min(near) == peak for peak, near in zip(peaks, in_disc, strict=True)]
        return np.asarray(is_peak)

    def _smallest_m(self, stands_out: Flags) -> Floats:
        return np.asarray(np.where(stands_out, self._radii_m[_DISC], np.inf).min(axis=1))

    def _chances(self, centres: Points) -> tuple[Floats, Floats, Floats]:
        """By centre and disc: the chance of its trips, given its ring, quiet parts and the town."""
        trips = np.zeros((centres.size, len(_RADII), _SECTORS))
        _count_around(self._tree, local_axes(centres), self._radii_m / EARTH_RADIUS_M, trips)
        within = trips.cumsum(axis=1)
        # One trip does not count, since a hotspot is found where there is a trip.
        disc = np.maximum(within.sum(axis=2)[:, _DISC] - 1, 1e-9)
        ring_sectors = np.sort(within[:, _RING] - within[:, _DISC])
        ring = ring_sectors[..., _SECTORS // 2 :].sum(axis=2)
        # The area of that busier half of the ring, as a multiple of the disc's.
        ring_area = ((_RADII[_RING] / _RADII[_DISC]) ** 2 - 1) / 2
        # The binomial chance that so many of the disc's and the ring's trips fall in the disc.
        over_ring = betainc(disc, ring + 1, 1 / (1 + ring_area))
        over_ring[disc * ring_area <= ring * _LEAST_CONTRAST] = 1
        # The Poisson chances of so many in a quiet part of town, and in an even town.
        return over_ring, gammainc(disc, self._quiet_trips), gammainc(disc, self._even_trips)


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
    quiet = math.inf
    if neighbours == _NEIGHBOURS:
        quiet = float(weighted_quantile(density, probes.trips, _QUIET_SHARE))
    trips = int(spots.trips.sum())
    town_m2 = trips * np.average(1 / density, weights=probes.trips)
    mean = trips / max(float(town_m2), np.pi * walk_m**2)
    return quiet, mean


@kernel
def _count_around(tree: BallTree, axes: Floats, radii: Floats, trips: Floats) -> None:
    """Add the tree's weights to `trips`, whose axes are the centre, the ring and the sector.

    `axes` are east, north and up at each centre, and the radii are chords of the unit sphere.
    """
    # Taken out of the tree here, the arrays need no counting of references in the loops.
    ball, after, start, stop, total = tree.ball, tree.after, tree.start, tree.stop, tree.total
    point_x, point_y, point_z, point_weight = tree.x, tree.y, tree.z, tree.weight
    for centre in range(len(axes)):
        east_x, east_y = axes[centre, 0, 0], axes[centre, 0, 1]  # East is level, so it has no z.
        north_x, north_y, north_z = axes[centre, 1, 0], axes[centre, 1, 1], axes[centre, 1, 2]
        x, y, z = axes[centre, 2, 0], axes[centre, 2, 1], axes[centre, 2, 2]
        node = 0
        while node < len(after):
            apart = math.sqrt(to_centre_squared(ball, node, x, y, z))
            if apart - ball[node, 3] > radii[-1]:
                node = after[node]
                continue
            as_one = ball[node, 3] <= _SMALL_ANGLE * apart
            if not as_one and after[node] != node + 1:
                node += 1
                continue
            first = start[node]
            for i in range(first, first + 1 if as_one else stop[node]):
                if as_one:
                    dx, dy, dz = ball[node, 0] - x, ball[node, 1] - y, ball[node, 2] - z
                    weight = total[node]
                else:
                    dx, dy, dz = point_x[i] - x, point_y[i] - y, point_z[i] - z
                    weight = point_weight[i]
                chord_squared = dx * dx + dy * dy + dz * dz
                ring = 0
                while ring < len(radii) and chord_squared > radii[ring] * radii[ring]:
                    ring += 1
                if ring < len(radii):
                    east = dx * east_x + dy * east_y
                    north = dx * north_x + dy * north_y + dz * north_z
                    # Three tests give the three bits of the sector's number.
                    sector = 4 * (north < 0) + 2 * (east < 0) + (abs(east) < abs(north))
                    trips[centre, ring, sector] += weight
            node = after[node]
