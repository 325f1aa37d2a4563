"""Find the columns of position, and the rows whose positions cannot be right."""
