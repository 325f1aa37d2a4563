"""The loaded city, and the stages that make a plan from it. Start reading at `planning.py`."""
