"""The stretches of kerb where a rank could be built.

1. The streets where a taxi can stop are joined into unbroken runs, and a point is set every 2.5 m
   along their middle lines. These points are called steps.
2. Each side of each step is free, unless it is too near a junction or a mark (a crossing, signals,
   a bus stop or a hydrant), faces a median, or has a ban on stopping.
3. Consecutive free steps on one side of one run make a free stretch.
4. A rank can stand at a step if its free stretch reaches 5 m each way, which holds two cars.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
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
from geodbscan.walking.network import Network, rounded

#: Half a bay, so that a stretch is measured to within that.
STEP_M = 2.5
#: A rank holds two cars at least.
LEAST_KERB_M = 10.0
#: The steps that the least rank takes up on each side of its middle.
_HALF_RANK_STEPS = round(LEAST_KERB_M / STEP_M / 2)
#: A site moves this far for a kerb with no lane beside it: past a bus stop, or round a corner.
_TO_CLEAR_KERB_M = 30.0
#: Metres to keep clear, each way along the street, of what the street file has mapped.
CLEARANCES_M = {"crossing": 10.0, "signals": 20.0, "bus_stop": 15.0, "hydrant": 5.0}
#: These stand beside the street and close one kerb. The others close both.
_ON_ONE_SIDE = ("bus_stop", "hydrant")
#: A mark belongs to a street if it is this near the middle line: half a wide avenue, with pavement.
_MARK_M = 20.0
#: A mark that is nearer the middle line than half a lane is on neither side, and so closes both.
_BESIDE_M = 1.5


@dataclass(frozen=True)
class Kerbs:
    """The steps along the streets, run after run, with the free kerb on each side of them.

    Sides are indexed by `LEFT` and `RIGHT`, as seen when facing `along`.

    Attributes
    ----------
    network
        The streets.
    xy, along
        Each step's position in metres on the network's plane, and the unit vector along its street.
        Both have shape (steps, 2).
    start, stop
        By step and side: the first step of its free stretch, and the one after the last. They are
        equal if that side is not free.
    one_way
        By step: 1 if cars go only in the direction `along`, -1 if only against it, and else 0.
    rules
        `KerbRule` flags by step, by the side that traffic keeps to, and by side of the street.
    """

    network: Network
    xy: Floats
    along: Floats
    start: Ints
    stop: Ints
    one_way: Ints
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
        has_rule = maximum_filter1d(self.rules, 2 * _HALF_RANK_STEPS + 1, axis=0)[steps] > 0
        # A clear side is needed whichever side traffic keeps to, since that may not be known.
        is_clear = (self.has_room(steps)[:, None] & ~has_rule).any(axis=2).all(axis=1)
        clear, others = steps[is_clear], steps[~is_clear]
        moved_to = np.arange(len(self.xy))
        if len(others):
            tree = KDTree(self.xy[clear], balanced_tree=False)
            apart_m, nearest = tree.query(self.xy[others], distance_upper_bound=_TO_CLEAR_KERB_M)
            moved_to[others[np.isfinite(apart_m)]] = clear[nearest[np.isfinite(apart_m)]]
        return moved_to

    def has_room(self, steps: Ints) -> Flags:
        """Whether the least rank fits with its middle at each of these steps, by step and side."""
        fits_behind = self.start[steps] <= steps[:, None] - _HALF_RANK_STEPS
        fits_ahead = self.stop[steps] > steps[:, None] + _HALF_RANK_STEPS
        return np.asarray(fits_behind & fits_ahead)

    def nearest(self, points: Points, limit_m: float) -> Ints:
        """The nearest step to each point where a rank can stand, or -1 if none is within reach."""
        steps, tree = self._sites
        _, nearest = tree.query(self.network.plane.to_xy(points), distance_upper_bound=limit_m)
        return np.asarray(np.append(steps, -1)[nearest])

    def stand(self, points: Points, limit_m: float) -> tuple[Points, Flags]:
        """Move each point to the nearest place for a rank, with results as in `Walking.stand`."""
        step = self.nearest(points, limit_m)
        return self._positions(self.xy[step]), step >= 0

    def stand_clear(self, points: Points, limit_m: float) -> tuple[Points, Flags]:
        """Like `stand`, but up to 30 m farther on if that avoids a lane or a part-time ban."""
        step = self.nearest(points, limit_m)
        return self._positions(self.xy[self._clear_steps[step]]), step >= 0

    def around(self, points: Points, limit_m: float, apart_m: float) -> Points:
        """List the places for a rank near some points.

        Parameters
        ----------
        points, limit_m
            Only places within this distance of any of the points are listed.
        apart_m
            About how far each place is from the next along its street.

        Returns
        -------
        Points
            They include both ends of every free stretch, which are the nearest to the junctions.
        """
        steps, _ = self._sites
        is_end = (np.diff(steps, prepend=-2) > 1) | (np.diff(steps, append=len(self.xy) + 1) > 1)
        xy = self.xy[steps[is_end | (steps % round(apart_m / STEP_M) == 0)]]
        gap_m = KDTree(self.network.plane.to_xy(points)).query(xy, distance_upper_bound=limit_m)[0]
        return self._positions(xy[np.isfinite(gap_m)])

    def _positions(self, xy: Floats) -> Points:
        return rounded(self.network.plane.to_points(xy))

    def room_m(self, sites: Points) -> Floats:
        """The longer of the two free stretches at each site, or NaN if it is on none."""
        step = self.under(sites)
        return np.where(step >= 0, self.free_m(step).max(axis=1), np.nan)

    def stretches(self, sites: Points) -> Ints:
        """A number for the free stretch that `room_m` measures at each site, or -1 for none."""
        step = self.under(sites)
        side = self.free_m(step).argmax(axis=1)
        return np.where(step >= 0, 2 * self.start[step, side] + side, -1)

    def under(self, stations: Points) -> Ints:
        """The step that each station stands on, or -1 for one that is on no free kerb."""
        return self.nearest(stations, STEP_M)

    def free_m(self, steps: Ints) -> Floats:
        """By side, the length of the free stretch at each step, or 0 where no rank fits."""
        length_m = (self.stop[steps] - self.start[steps] - 1) * STEP_M
        return np.asarray(length_m * self.has_room(steps))

    def _rank(self, step: int, side: int, length_m: float) -> slice:
        """The steps of a rank of this length, as nearly centred on `step` as its stretch allows."""
        start, stop = self.start[step, side], self.stop[step, side]
        if stop == start:  # This side is not free.
            return slice(step, step + 1)
        needed = int(np.ceil(length_m / STEP_M - 1e-9)) + 1  # 1e-9 allows for rounding.
        count = min(needed, stop - start)
        first = int(np.clip(step - count // 2, start, stop - count))
        return slice(first, first + count)

    def rules_along(self, steps: Ints, lengths_m: Floats) -> Any:
        """Gather the rules that hold anywhere along some ranks.

        Parameters
        ----------
        steps, lengths_m
            Each rank's middle step and its length.

        Returns
        -------
        numpy.ndarray
            `KerbRule` flags by rank, by the side that traffic keeps to, and by side of the street.
        """
        rules = np.zeros((len(steps), 2, 2), np.uint8)
        for row, (step, length_m) in enumerate(zip(steps, lengths_m, strict=True)):
            for side in (LEFT, RIGHT):
                rank = self._rank(step, side, length_m)
                rules[row, :, side] = np.bitwise_or.reduce(self.rules[rank, :, side])
        return rules

    def line(self, step: int, side: int, length_m: float, offset_m: float) -> Points:
        """Trace one rank's kerb, for drawing.

        Parameters
        ----------
        step, side, length_m
            The rank's middle step, `LEFT` or `RIGHT`, and its length.
        offset_m
            How far from the street's middle line to draw it.

        Returns
        -------
        Points
            A vertex for each step of the rank.
        """
        rank = self._rank(step, side, length_m)
        xy, along = self.xy[rank], self.along[rank]
        return self.network.plane.to_points(xy + outward(along, side) * offset_m)


def outward(along: Floats, side: int | Ints) -> Floats:
    """Turn directions along streets by a right angle, towards one side.

    Parameters
    ----------
    along
        Unit vectors with shape (n, 2).
    side
        `LEFT` or `RIGHT`: one for all, or one for each.

    Returns
    -------
    Floats
        Unit vectors of the same shape.
    """
    to_right = along[:, ::-1] * [1, -1]
    sign = np.where(side == RIGHT, 1, -1).reshape(-1, 1)
    return np.asarray(to_right * sign)


class _Steps(NamedTuple):
    """By step: `xy` and `along` as in `Kerbs`, and the run of street and segment that it is on."""

    xy: Floats
    along: Floats
    street: Ints
    segment: Ints
    #: Whether `along` points to the segment's first end.
    is_reversed: Flags


def find_kerbs(
    network: Network, marks: pd.DataFrame, setback_m: float, clearances_m: dict[str, float]
) -> Kerbs:
    """Find the free kerb along every street where a taxi can stop.

    Parameters
    ----------
    network
        The streets.
    marks
        What to keep clear of, as in `Lines.marks`.
    setback_m
        How far to keep from the middle of a junction.
    clearances_m
        For each `kind` of mark, how far to keep from it each way along the street.

    Raises
    ------
    InputError
        If there is no room for a rank anywhere.
    """
    steps = _steps_along_streets(network)
    from_junction_m = KDTree(network.xy[_junctions(network)]).query(steps.xy)[0]
    medians = faces_median(network, steps.segment, steps.xy) * np.uint8(KerbRule.MEDIAN)
    rules = turned(network.kerb_rules[steps.segment] | medians[:, None], steps.is_reversed)
    # What closes a kerb is the same whichever side traffic keeps to.
    free = (from_junction_m >= setback_m)[:, None] & (rules[:, RIGHT] & CLOSES_KERB == 0)
    marks_xy = network.plane.to_xy(Points.of(marks))
    _close_at_marks(free, steps, marks_xy, marks["kind"], clearances_m)
    start, stop = np.zeros((2, *free.shape), np.int64)
    for side in (LEFT, RIGHT):
        first = np.flatnonzero(run_starts(steps.street, free[:, side]))
        lengths = np.diff(first, append=len(free))
        start[:, side] = np.repeat(first, lengths)
        stop[:, side] = start[:, side] + np.where(free[:, side], np.repeat(lengths, lengths), 0)
    one_way = network.one_way[steps.segment] * np.where(steps.is_reversed, -1, 1)
    kerbs = Kerbs(network, steps.xy, steps.along, start, stop, one_way, rules)
    if not kerbs.has_room(np.arange(len(free))).any():
        raise InputError(
            "No street has a free kerb for two cars where stopping is allowed. Lower --setback or "
            "--clearance, or give --streets a file with more streets."
        )
    return kerbs


def _junctions(network: Network) -> Ints:
    """The vertices where three stretches of road meet, or two with different names."""
    ends, names = network.ends[network.is_road], network.names[network.is_road]
    meetings = pd.DataFrame({"vertex": ends.ravel(), "name": np.repeat(names, 2)})
    named = meetings[meetings["name"] != ""].drop_duplicates()
    roads = np.bincount(meetings["vertex"], minlength=len(network.xy))
    streets = np.bincount(named["vertex"], minlength=len(network.xy))
    return np.flatnonzero((roads >= 3) | (streets >= 2))


def _steps_along_streets(network: Network) -> _Steps:
    """Even steps along each unbroken run of street where a taxi can stop."""
    segments = shapely.linestrings(network.xy[network.ends[network.can_stop]])
    runs = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(segments)))
    corners, run = shapely.get_coordinates(runs, return_index=True)
    lengths_m = shapely.length(runs)
    legs = np.diff(corners, axis=0)
    # All runs are laid end to end, a metre apart, so that one interpolation serves them all.
    at_m = np.append(0, np.cumsum(np.where(np.diff(run) == 0, np.hypot(*legs.T), 1)))
    counts = (lengths_m // STEP_M).astype(np.int64)
    street = np.repeat(np.arange(len(runs)), counts)
    # The steps are centred on their run, with equal lengths left over at its two ends.
    first_m = at_m[run_starts(run)] + (lengths_m - (counts - 1) * STEP_M) / 2
    number_in_run = np.arange(len(street)) - (np.cumsum(counts) - counts)[street]
    steps_m = first_m[street] + number_in_run * STEP_M
    xy = np.column_stack([np.interp(steps_m, at_m, axis) for axis in corners.T])
    leg = np.searchsorted(at_m, steps_m, "right") - 1
    along = legs[leg] / np.hypot(*legs[leg].T)[:, None]
    segment = network.segment_between(corners[:-1], corners[1:])[leg]
    is_reversed = (corners[leg] != network.xy[network.ends[segment, 0]]).any(axis=1)
    return _Steps(xy, along, street, segment, is_reversed)


def _close_at_marks(
    free: Flags, steps: _Steps, xy: Floats, kinds: pd.Series, clearances_m: dict[str, float]
) -> None:
    """Set `free` to False within each mark's clearance, on the mark's own side or on both."""
    tree = KDTree(steps.xy)
    apart_m, step = tree.query(xy, distance_upper_bound=_MARK_M)
    near = np.isfinite(apart_m)
    xy, step, kinds = xy[near], step[near], kinds[near]
    offset = xy - steps.xy[step]
    to_right_m = (offset * outward(steps.along[step], RIGHT)).sum(axis=1)
    is_beside = kinds.isin(_ON_ONE_SIDE).to_numpy() & (np.abs(to_right_m) > _BESIDE_M)
    # The point of the street that is abreast of the mark, which lies between two steps.
    ahead_m = (offset * steps.along[step]).sum(axis=1, keepdims=True)
    abreast = steps.xy[step] + steps.along[step] * ahead_m
    around = tree.query_ball_point(abreast, kinds.map(clearances_m).to_numpy(float))
    mark = np.repeat(np.arange(len(abreast)), [len(nearby) for nearby in around])
    closed = np.fromiter(chain.from_iterable(around), np.int64, len(mark))
    is_right = ((xy[mark] - steps.xy[closed]) * outward(steps.along[closed], RIGHT)).sum(axis=1) > 0
    free[closed[~is_beside[mark] | is_right], RIGHT] = False
    free[closed[~is_beside[mark] | ~is_right], LEFT] = False
