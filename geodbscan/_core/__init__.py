"""Metres and unit vectors, exact sums, kernels, threads, and data in parts."""
