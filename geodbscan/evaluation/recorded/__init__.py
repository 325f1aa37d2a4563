"""What the trips recorded about stands: which one each left from, and how long its taxi stood."""
