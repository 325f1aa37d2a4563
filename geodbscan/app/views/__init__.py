"""What each step of the app shows."""
