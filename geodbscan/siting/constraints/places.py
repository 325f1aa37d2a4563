"""Constraints on where a new station may stand."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import shapely

from geodbscan._core.arrays import Flags
from geodbscan._core.sphere import Points
from geodbscan.demand.nearness import Nearness
from geodbscan.inputs.geography.layers import Polygons, layer_name, read_polygons
from geodbscan.siting.constraints.constraint import Asked, Constraint, PlanInputs
from geodbscan.siting.constraints.rules import Rules

#: An outline gets a corner this often, so that the middle of a long edge counts as near too.
_CORNER_STEP_DEGREES = 0.1


@dataclass(frozen=True)
class Exclusions(Constraint):
    """No new station stands in any of some polygons."""

    keyword = "exclude"
    description = "the excluded areas"
    objection: ClassVar[str] = "in an area that --exclude closes"

    polygons: Polygons
    file: str

    @classmethod
    def from_options(cls, asked: Asked) -> Self | None:
        layer = asked.options["exclude"]
        if layer is None:
            return None
        return cls(asked.read(read_polygons, layer, "--exclude"), layer_name(layer))

    def for_trips(self, inputs: PlanInputs) -> Self:
        outlines = shapely.segmentize(self.polygons.shapes, _CORNER_STEP_DEGREES)
        lon, lat = shapely.get_coordinates(outlines).T
        to_outline = Nearness.to_any(Points(lat, lon), "an area")

        def in_or_near(points: Points) -> Flags:
            return np.asarray(to_outline.holds_for(points) | self.polygons.hold(points))

        nearness = Nearness(in_or_near, to_outline.words)
        nearness.require(inputs.demand, inputs.sample, self.file, "--exclude")
        return self

    def restrict(self, rules: Rules) -> Rules:
        return replace(rules, closed=(*rules.closed, self))

    def allows(self, sites: Points) -> Flags:
        """Which of the sites lie outside every polygon."""
        return ~self.polygons.hold(sites)


@dataclass(frozen=True)
class Spacing(Constraint):
    """Each new station is at least a given walk from every other station."""

    keyword = "spacing_m"
    description = "the spacing"

    spacing_m: float

    @classmethod
    def from_options(cls, asked: Asked) -> Self | None:
        spacing_m = asked.options["spacing_m"]
        return cls(spacing_m) if spacing_m else None

    def restrict(self, rules: Rules) -> Rules:
        return replace(rules, spacing_m=self.spacing_m)
