"""Find the columns of time, read them, and measure the time that the trips cover."""
