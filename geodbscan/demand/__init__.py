"""From files to one clean table of trips."""
