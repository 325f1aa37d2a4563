"""What the user requires of the stations. Each constraint is one class: see `constraint.py`."""
