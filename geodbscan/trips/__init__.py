"""From tables to one clean table of trips, in which each bad row is marked with its reason."""
