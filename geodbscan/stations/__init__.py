"""The station table: its columns, reading it, changing it by hand, and its names."""
