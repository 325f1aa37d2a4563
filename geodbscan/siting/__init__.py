"""Make a station table: from centroids, by search, or from a file."""
