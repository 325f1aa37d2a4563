"""A plan as data: its summary, saving, opening, and differences."""
