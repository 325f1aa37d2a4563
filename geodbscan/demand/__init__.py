"""Trips as places with counts: their parts, samples, zones, routines and events."""
