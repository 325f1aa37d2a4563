"""The next-best places of a plan's new stations, each with its name, its kerb and a verdict."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import NO_POINTS, Points
from geodbscan.errors import InputError
from geodbscan.evaluation.bays.queueing import BAY_M
from geodbscan.evaluation.sides import choose_sides
from geodbscan.inputs.geography.places import Places
from geodbscan.siting.constraints.capacity import CapacityConstraint
from geodbscan.siting.constraints.must_serve import MustServe, required_places
from geodbscan.siting.constraints.places import Exclusions, Spacing
from geodbscan.siting.fallback_verdicts import HowSited, verdict
from geodbscan.siting.fallbacks import next_best
from geodbscan.stations.naming import place_names
from geodbscan.stations.table import Stations
from geodbscan.study.assembly.parts import Chosen, Measured
from geodbscan.study.preparing import Prepared

#: The places keep to the first three of these, and the last depends on how full the stations are.
_SETTLED_HERE = (Exclusions, Spacing, MustServe, CapacityConstraint)


def fallback_table(
    prepared: Prepared, chosen: Chosen, measured: Measured, kerb_m: Mapping[int, float]
) -> pd.DataFrame:
    """Find and describe the next-best places.

    Parameters
    ----------
    prepared, chosen, measured
        The plan, which must be on streets.
    kerb_m
        The rows of the stations to find places for, and the length of kerb that each takes.

    Returns
    -------
    DataFrame
        With `lat`, `lon`, and the columns of sites.geojson other than `kind`.
    """
    candidates, goal = chosen.selection.candidates, measured.measures.goal
    # Whoever gives candidates has ruled out every other place.
    only_among = candidates if prepared.request.settings.has("candidates") else None
    table = next_best(
        measured.demand.sample,
        measured.evaluation.score.trips,
        goal,
        prepared.problem.rules(NO_POINTS),
        chosen.stations.points,
        kerb_m,
        only_among.points if only_among else None,
        required_places(prepared.problem.constraints),
    )
    rows, places = table["row"].to_numpy(int), Points.of(table)
    table["station"] = chosen.stations.numbers[rows]
    # These places are on real kerbs, however little is known of where the trips are.
    of_kerbs = replace(measured.evaluation.gazetteer, is_rough=False)
    table["name"] = place_names(places, of_kerbs, measured.evaluation.table)
    table = table.join(_kerbs(measured, places, np.array([kerb_m[row] for row in rows])))

    chosen_places = set(zip(*chosen.selection.new.points, strict=True))
    is_chosen = [place in chosen_places for place in zip(*chosen.stations.points, strict=True)]
    allowed_for = _allowed_for(prepared, measured)
    verdicts = []
    for row, place in zip(rows, table.to_dict("records"), strict=True):
        how = HowSited(goal, is_chosen[row], chosen.goal is not None, allowed_for, kerb_m[row])
        verdicts.append(verdict(place, how))
    return table.join(pd.DataFrame(verdicts, columns=["verdict", "why"]))


def _kerbs(measured: Measured, places: Points, kerb_m: Floats) -> pd.DataFrame:
    """The `side`, `free_m` and `this_side` that a station at each place would have."""
    kerbs = measured.measures.kerbs
    assert kerbs is not None
    stations = Stations.at(Places.unnamed(places))

    def sides(traffic: str | None) -> pd.DataFrame:
        found = choose_sides(measured.demand.demand, kerbs, stations, kerb_m, traffic)
        return found[["side", "free_m", "this_side"]]

    try:
        return sides(measured.measures.traffic)
    except InputError:
        # The side that traffic keeps to is in doubt. That must not stop a plan whose own stations
        # do not depend on it, so what does depend on it is left blank.
        if_left = sides("left")
        return if_left.where(if_left == sides("right"))


def _allowed_for(prepared: Prepared, measured: Measured) -> list[str]:
    """In words, what siting allowed for that neither limits the places nor is in their figures."""
    table = measured.evaluation.table
    constraints = prepared.problem.constraints
    others = [one for one in constraints if not isinstance(one, _SETTLED_HERE)]
    words = [one.description for one in others]
    # A station can have been sited to relieve another only if that one has no bay to spare.
    if "bays" in table and _has_full_station(measured):
        words.append("the taxis that overflow from full stations")
    if "phase" in table and table["phase"].nunique() > 1:
        words.append("the order of the phases")
    return words


def _has_full_station(measured: Measured) -> bool:
    """Whether any station has all the bays that its kerb or the user's limits allow."""
    table, measures = measured.evaluation.table, measured.measures
    assert measures.sizing is not None
    assert measures.kerbs is not None
    given = table.reindex(columns=["max_bays"])["max_bays"].to_numpy(float, na_value=np.nan)
    on_kerb = measures.kerbs.room_m(Points.of(table)) // BAY_M
    return bool((table["bays"] >= np.fmin(measures.sizing.limits(given), on_kerb)).any())
