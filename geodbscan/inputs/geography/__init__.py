"""Coordinate systems, and files of points, lines and polygons."""
