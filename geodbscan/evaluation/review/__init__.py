"""A verdict on each of the stands that exist. Start reading at `verdicts.py`."""
