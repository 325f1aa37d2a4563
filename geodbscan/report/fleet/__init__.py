"""fleet.html, with its map, its charts and the rows of its tables."""
