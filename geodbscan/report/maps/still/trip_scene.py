"""The still map of some trips alone."""

import numpy as np

from geodbscan._core.sphere import NO_POINTS
from geodbscan.evaluation.overview import Dots
from geodbscan.report import style
from geodbscan.report.maps.framing import view_of
from geodbscan.report.maps.still.scene import Still, colour_entry, fitted_scene


def trip_still(dots: Dots, walk_m: float) -> Still:
    """Where the pickups are. The walking distance sets the margin."""
    scene = fitted_scene(view_of(dots, NO_POINTS, walk_m))
    scene.add_dots(dots.points, dots.trips, np.zeros_like(dots.trips), [style.INK], dots.cell_m)
    scene.add_scale()
    return Still(scene, [], "Where pickups are", ([colour_entry("Pickups", style.INK)], []), [])
