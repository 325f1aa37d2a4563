"""The stretches of kerb where a rank could be built.

Streets where a taxi can stop are followed in short steps. A step is free on a side unless it is
near a junction or something else to keep clear of, or that side is a median or bans stopping.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags, Floats, Ints, run_starts
from geodbscan._core.sphere import Points
from geodbscan.errors import InputError
from geodbscan.walking.kerb_rules import CLOSES_KERB, LEFT, RIGHT, KerbRule, turned
from geodbscan.walking.medians import faces_median
from geodbscan.walking.network import Network

#: Half a bay, so that a stretch is measured to within that.
STEP_M = 2.5
#: A rank holds two cars at least.
LEAST_KERB_M = 10.0
#: A site moves this far for a kerb with no lane beside it: past a bus stop, or round a corner.
_TO_CLEAR_KERB_M = 30.0
#: Metres to keep clear, each way along the street, of what the street file has mapped.
CLEARANCES_M = {"crossing": 10.0, "signals": 20.0, "bus_stop": 15.0, "hydrant": 5.0}
#: These stand beside the street and close one kerb. The others close both.
_ON_ONE_SIDE = ("bus_stop", "hydrant")
#: A mark belongs to a street within half a wide avenue and its pavement, and is beside its middle
#: line if it is more than half a lane off.
_MARK_M, _BESIDE_M = 20.0, 1.5


@dataclass(frozen=True)
class Kerbs:
    """Steps along the middle of streets, street after street, in metres on the network's plane."""

    network: Network
    xy: Floats
    #: The unit vector along the street at each step.
    along: Floats
    #: By step and side: where its free stretch starts and stops, as steps. Equal if it is not free.
    start: Ints
    stop: Ints
    #: By step: 1 if cars go only in the direction `along`, -1 if only against it, and else 0.
    one_way: Ints
    #: `KerbRule` flags by step, by the side that traffic keeps to, and by side of the street.
    rules: Any

    @cached_property
    def _sites(self) -> tuple[Ints, Any]:
        """The steps with room for the least rank around them on some side, and a tree of them."""
        steps = np.flatnonzero(self.has_room(np.arange(len(self.xy))).any(axis=1))
        return steps, KDTree(self.xy[steps])

    @cached_property
    def _clear_steps(self) -> Ints:
        """By step, the nearest one where a rank has no `KerbRule` against it, or else itself."""
        from scipy.ndimage import maximum_filter1d

        steps, _ = self._sites
        half = round(LEAST_KERB_M / STEP_M / 2)
        has_rule = maximum_filter1d(self.rules, 2 * half + 1, axis=0)[steps] > 0
        # A clear side is needed whichever side traffic keeps to, since that may not be known.
        is_clear = (self.has_room(steps)[:, None] & ~has_rule).any(axis=2).all(axis=1)
        clear, others = steps[is_clear], steps[~is_clear]
        found = np.arange(len(self.xy))
        if len(others):
            tree = KDTree(self.xy[clear], balanced_tree=False)
            apart_m, nearest = tree.query(self.xy[others], distance_upper_bound=_TO_CLEAR_KERB_M)
            found[others[np.isfinite(apart_m)]] = clear[nearest[np.isfinite(apart_m)]]
        return found

    def has_room(self, steps: Ints) -> Flags:
        """By side, whether the least rank fits with its middle at each of these steps."""
        half, at = round(LEAST_KERB_M / STEP_M / 2), steps[:, None]
        return np.asarray((self.start[steps] <= at - half) & (self.stop[steps] > at + half))

    def nearest(self, points: Points, limit_m: float) -> Ints:
        """The nearest step to each point where a rank can stand, or -1 if none is within reach."""
        steps, tree = self._sites
        found = tree.query(self.network.plane.to_xy(points), distance_upper_bound=limit_m)[1]
        return np.asarray(np.append(steps, -1)[found])

    def stand(self, points: Points, limit_m: float) -> tuple[Points, Flags]:
        """The nearest place to each point where a rank can be built, and which points have one."""
        step = self.nearest(points, limit_m)
        return self._positions(self.xy[step]), step >= 0

    def stand_clear(self, points: Points, limit_m: float) -> tuple[Points, Flags]:
        """The same, but a little farther on where that gives a kerb with no lane beside it."""
        step = self.nearest(points, limit_m)
        return self._positions(self.xy[self._clear_steps[step]]), step >= 0

    def around(self, points: Points, limit_m: float, apart_m: float) -> Points:
        """Places for a rank within `limit_m` of any point, about `apart_m` from one to the next.

        Each end of a free stretch is among them, since that is the nearest to its junction.
        """
        steps, _ = self._sites
        is_end = (np.diff(steps, prepend=-2) > 1) | (np.diff(steps, append=len(self.xy) + 1) > 1)
        xy = self.xy[steps[is_end | (steps % round(apart_m / STEP_M) == 0)]]
        gap_m = KDTree(self.network.plane.to_xy(points)).query(xy, distance_upper_bound=limit_m)[0]
        return self._positions(xy[np.isfinite(gap_m)])

    def _positions(self, xy: Floats) -> Points:
        lat, lon = self.network.plane.to_points(xy)
        return Points(lat.round(8), lon.round(8))

    def room_m(self, sites: Points) -> Floats:
        """The longer of the two free stretches at each site, or NaN if it is on none."""
        step = self.under(sites)
        return np.where(step >= 0, self.free_m(step).max(axis=1), np.nan)

    def under(self, stations: Points) -> Ints:
        """The step that each station stands on, or -1 for one that is on no free kerb."""
        return self.nearest(stations, STEP_M)

    def free_m(self, steps: Ints) -> Floats:
        """By side, the length of the free stretch at each step, or 0 where no rank fits."""
        length_m = (self.stop[steps] - self.start[steps] - 1) * STEP_M
        return np.asarray(length_m * self.has_room(steps))

    def _rank(self, step: int, side: int, length_m: float) -> slice:
        """The steps of so much kerb, as nearly around one step as its free stretch allows."""
        start, stop = self.start[step, side], self.stop[step, side]
        count = max(min(int(np.ceil(length_m / STEP_M - 1e-9)) + 1, stop - start), 1)
        first = int(np.clip(step - count // 2, start, stop - count)) if stop > start else step
        return slice(first, first + count)

    def rules_along(self, steps: Ints, lengths_m: Floats) -> Any:
        """Like `rules`, with all that holds anywhere along a rank of this length at each step."""
        found = np.zeros((len(steps), 2, 2), np.uint8)
        for row, (step, length_m) in enumerate(zip(steps, lengths_m, strict=True)):
            for side in (LEFT, RIGHT):
                rank = self._rank(step, side, length_m)
                found[row, :, side] = np.bitwise_or.reduce(self.rules[rank, :, side])
        return found

    def line(self, step: int, side: int, length_m: float, offset_m: float) -> Points:
        """The kerb of a rank of this length at a step, drawn `offset_m` from the middle line."""
        rank = self._rank(step, side, length_m)
        xy, along = self.xy[rank], self.along[rank]
        return self.network.plane.to_points(xy + outward(along, side) * offset_m)


def outward(along: Floats, side: int | Ints) -> Floats:
    """Unit vectors from the middle of a street towards one of its sides."""
    return np.asarray(
        along[:, ::-1] * [1, -1] * np.reshape(np.where(side == RIGHT, 1, -1), (-1, 1))
    )


class _Steps(NamedTuple):
    xy: Floats
    along: Floats
    street: Ints
    segment: Ints
    #: Whether `along` points to the segment's first end.
    is_reversed: Flags


def find_kerbs(
    network: Network, marks: pd.DataFrame, setback_m: float, clearances_m: dict[str, float]
) -> Kerbs:
    """`marks` have a `lat`, a `lon` and a `kind`, which is a key of `clearances_m`."""
    steps = _follow(network)
    from_junction_m = KDTree(network.xy[junctions(network)]).query(steps.xy)[0]
    medians = faces_median(network, steps.segment, steps.xy) * np.uint8(KerbRule.MEDIAN)
    rules = turned(network.kerb_rules[steps.segment] | medians[:, None], steps.is_reversed)
    # What closes a kerb is the same whichever side traffic keeps to.
    free = (from_junction_m >= setback_m)[:, None] & (rules[:, RIGHT] & CLOSES_KERB == 0)
    _close_at_marks(
        free,
        steps,
        network.plane.to_xy(Points.of(marks)),
        marks["kind"],
        clearances_m,
    )
    start, stop = np.zeros((2, *free.shape), np.int64)
    for side in (LEFT, RIGHT):
        first = np.flatnonzero(run_starts(steps.street, free[:, side]))
        lengths = np.diff(first, append=len(free))
        start[:, side] = np.repeat(first, lengths)
        stop[:, side] = start[:, side] + np.repeat(lengths, lengths) * free[:, side]
    one_way = network.one_way[steps.segment] * np.where(steps.is_reversed, -1, 1)
    kerbs = Kerbs(network, steps.xy, steps.along, start, stop, one_way, rules)
    if not kerbs.has_room(np.arange(len(free))).any():
        raise InputError(
            "No street has a free kerb for two cars where stopping is allowed. Lower --setback or "
            "--clearance, or give --streets a file with more streets."
        )
    return kerbs


def junctions(network: Network) -> Ints:
    """The vertices where three stretches of road meet, or two with different names."""
    ends, names = network.ends[network.is_road], network.names[network.is_road]
    meetings = pd.DataFrame({"vertex": ends.ravel(), "name": np.repeat(names, 2)})
    named = meetings[meetings["name"] != ""].drop_duplicates()
    roads, streets = (
        np.bincount(t["vertex"], minlength=len(network.xy)) for t in (meetings, named)
    )
    return np.flatnonzero((roads >= 3) | (streets >= 2))


def _follow(network: Network) -> _Steps:
    """Even steps along each unbroken run of street where a taxi can stop."""
    segments = shapely.linestrings(network.xy[network.ends[network.can_stop]])
    runs = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(segments)))
    corners, run = shapely.get_coordinates(runs, return_index=True)
    lengths_m, legs = shapely.length(runs), np.diff(corners, axis=0)
    # All runs are laid end to end, a metre apart, so that one interpolation serves them all.
    at_m = np.append(0, np.cumsum(np.where(np.diff(run) == 0, np.hypot(*legs.T), 1)))
    counts = (lengths_m // STEP_M).astype(np.int64)
    street = np.repeat(np.arange(len(runs)), counts)
    first_m = at_m[run_starts(run)] + (lengths_m - (counts - 1) * STEP_M) / 2
    steps_m = (
        first_m[street] + (np.arange(len(street)) - (np.cumsum(counts) - counts)[street]) * STEP_M
    )
    xy = np.column_stack([np.interp(steps_m, at_m, axis) for axis in corners.T])
    leg = np.searchsorted(at_m, steps_m, "right") - 1
    along = legs[leg] / np.hypot(*legs[leg].T)[:, None]
    segment = network.segment_between(corners[:-1], corners[1:])[leg]
    is_reversed = (corners[leg] != network.xy[network.ends[segment, 0]]).any(axis=1)
    return _Steps(xy, along, street, segment, is_reversed)


def _close_at_marks(
    free: Flags, steps: _Steps, xy: Floats, kinds: pd.Series, clearances_m: dict[str, float]
) -> None:
    """Clear `free` along the street of each mark, on its side or on both."""
    tree = KDTree(steps.xy)
    apart_m, step = tree.query(xy, distance_upper_bound=_MARK_M)
    near = np.isfinite(apart_m)
    xy, step, kinds = xy[near], step[near], kinds[near]
    off = xy - steps.xy[step]
    to_right_m = (off * outward(steps.along[step], RIGHT)).sum(axis=1)
    is_beside = kinds.isin(_ON_ONE_SIDE).to_numpy() & (np.abs(to_right_m) > _BESIDE_M)
    # The point of the street that is abreast of the mark, which lies between two steps.
    feet = steps.xy[step] + steps.along[step] * (off * steps.along[step]).sum(axis=1, keepdims=True)
    around = tree.query_ball_point(feet, kinds.map(clearances_m).to_numpy(float))
    mark = np.repeat(np.arange(len(feet)), [len(found) for found in around])
    closed = np.fromiter((one for found in around for one in found), np.int64, len(mark))
    is_right = ((xy[mark] - steps.xy[closed]) * outward(steps.along[closed], RIGHT)).sum(axis=1) > 0
    free[closed[~is_beside[mark] | is_right], RIGHT] = False
    free[closed[~is_beside[mark] | ~is_right], LEFT] = False
