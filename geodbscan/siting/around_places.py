"""Sites for the places that must have a station, whether or not anyone was picked up there."""

import numpy as np
from scipy.spatial import KDTree

from geodbscan._core.arrays import Flags
from geodbscan._core.sphere import (
    EARTH_RADIUS_M,
    Points,
    chord_within,
    distance_m,
    from_vectors,
    join_points,
    local_axes,
)
from geodbscan.evaluation.required_places import RequiredPlaces
from geodbscan.siting.constraints.rules import Rules

#: Sites lie on rings around a place, at these shares of its limit, with so many on each.
_RINGS, _SITES_A_RING = (0.25, 0.5, 0.75, 0.99), 16


def sites_around(places: RequiredPlaces, rules: Rules) -> Points:
    """Find sites that the rules allow, and that serve any of the places.

    Each place offers its own spot, and the spots between it and places that could share its
    station. Without streets nothing says that a taxi can stop anywhere else, so the ground around
    it is offered only where its own spot may not do.

    Returns
    -------
    Each site once, by position. With streets they are on free kerbs.
    """
    own, is_allowed = rules.place_given(places.points, places.within_m.max())
    between, has_neighbour = _between(places)
    needs_choice = ~is_allowed | has_neighbour | bool(rules.kerbs or rules.spacing_m)
    others, are_allowed = rules.place(join_points(between, _rings(places.take(needs_choice))))
    sites = join_points(own.take(is_allowed), others.take(are_allowed))
    sites = sites.take(np.unique(sites.lat + 1j * sites.lon, return_index=True)[1])
    sites = sites.take(rules.clear_of_fixed(sites))
    return sites.take(np.unique(places.walks(rules.walking, sites).station))


def _between(places: RequiredPlaces) -> tuple[Points, Flags]:
    """A spot within the limits of each two places that have one, and which places those are."""
    points, within_m, vectors = places.points, places.within_m, places.points.vectors()
    pairs = KDTree(vectors).query_pairs(chord_within(2 * within_m.max()), output_type="ndarray")
    one, other = pairs.T
    both_m = within_m[one] + within_m[other]
    one, other = pairs[distance_m(points.take(one), points.take(other)) <= both_m].T
    spots = vectors[one] * within_m[other, None] + vectors[other] * within_m[one, None]
    return from_vectors(spots), np.isin(np.arange(places.size), [one, other])


def _rings(places: RequiredPlaces) -> Points:
    angles = np.linspace(0, 2 * np.pi, _SITES_A_RING, endpoint=False)
    offsets = np.concatenate([ring * np.c_[np.cos(angles), np.sin(angles)] for ring in _RINGS])
    east_and_north = local_axes(places.points)[:, :2]
    steps = offsets @ east_and_north * (places.within_m / EARTH_RADIUS_M)[:, None, None]
    return from_vectors((places.points.vectors()[:, None] + steps).reshape(-1, 3))
