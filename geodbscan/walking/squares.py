"""Lines around and across an open square, so that it can be walked in any direction.

Points are set on a grid inside the square, along its edge and at its entrances. Each is joined to
those near it, and the joins that leave the square or cross a hole in it are dropped.
"""

from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from geodbscan._core.arrays import Floats
from geodbscan._core.sphere import METRES_PER_DEGREE

#: A square is filled with a grid of points this far apart, which is about the error of GPS.
_STEP_M = 20.0
#: Points this many steps apart are joined. That takes in a knight's move, which keeps a walk over
#: the grid within 3% of the straight line.
_JOINED_STEPS = 2.3
#: The grid is made coarser where a square's bounding box would hold more points than this.
_MOST_POINTS = 2500
#: A line may stray this far outside the square, so that rounding does not drop one along its edge.
_EDGE_M = 0.05


def lines_over(square: Any, entrances: Floats) -> tuple[Any, Any]:
    """Make the lines along which a square can be walked.

    Parameters
    ----------
    square
        A shapely polygon in degrees, which may have holes.
    entrances
        Rows of longitude and latitude where other lines meet it. The mesh passes through them.

    Returns
    -------
    outline, mesh
        Arrays of shapely lines in degrees: the polygon's rings, and the lines across it.
    """
    m_per_degree = METRES_PER_DEGREE * np.array([np.cos(np.radians(square.centroid.y)), 1])
    flat = shapely.transform(square, lambda degrees: degrees * m_per_degree)
    west, south, east, north = flat.bounds
    step_m = max(_STEP_M, np.sqrt((east - west) * (north - south) / _MOST_POINTS))
    outline = shapely.segmentize(shapely.get_rings(flat), step_m)
    edge = shapely.get_coordinates(outline)
    # A curved edge has many vertices, and one to each step is enough.
    edge = edge[np.unique(edge // step_m, axis=0, return_index=True)[1]]
    axes = np.arange(west + step_m / 2, east, step_m), np.arange(south + step_m / 2, north, step_m)
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    points = np.vstack([entrances * m_per_degree, edge, grid[shapely.contains_xy(flat, *grid.T)]])
    points = np.unique(points, axis=0)
    pairs = KDTree(points).query_pairs(_JOINED_STEPS * step_m, output_type="ndarray")
    mesh = shapely.linestrings(points[pairs])
    room = flat.buffer(_EDGE_M)
    shapely.prepare(room)
    mesh = mesh[shapely.covers(room, mesh)]
    outline = shapely.transform(outline, lambda xy: xy / m_per_degree)
    return outline, shapely.transform(mesh, lambda xy: xy / m_per_degree)
