"""Measure a station table against demand, wherever the table came from."""
