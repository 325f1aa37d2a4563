"""What the user is working on, how it changes, and where it is kept."""
