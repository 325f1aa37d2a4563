"""Test a plan on unseen trips, against other methods, and without each constraint."""
