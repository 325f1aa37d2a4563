"""Lengths of time, in the units in which times are held."""

HOUR_S = 3600
DAY_S = 24 * HOUR_S
MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
SECOND_US = 1_000_000
HOUR_US = HOUR_S * SECOND_US
DAY_US = 24 * HOUR_US
