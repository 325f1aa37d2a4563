"""Every kind of constraint, in the order in which they are applied and reported."""

from geodbscan.siting.constraints.capacity import CapacityConstraint
from geodbscan.siting.constraints.constraint import Asked, Constraint
from geodbscan.siting.constraints.districts import DistrictShare, DistrictStations
from geodbscan.siting.constraints.must_serve import MustServe
from geodbscan.siting.constraints.places import Exclusions, Spacing
from geodbscan.siting.constraints.trip_weights import DistrictPriority, PeriodWeights

KINDS: list[type[Constraint]] = [
    DistrictStations,
    DistrictShare,
    DistrictPriority,
    PeriodWeights,
    MustServe,
    CapacityConstraint,
    Spacing,
    Exclusions,
]


def asked_constraints(asked: Asked) -> tuple[Constraint, ...]:
    """The constraints that the user's options ask for."""
    constraints = (kind.from_options(asked) for kind in KINDS)
    return tuple(constraint for constraint in constraints if constraint is not None)


def describe(keyword: str) -> str:
    """What a reader calls the constraint that has this key in a summary's `without`."""
    return next((kind.description for kind in KINDS if kind.keyword == keyword), keyword)
