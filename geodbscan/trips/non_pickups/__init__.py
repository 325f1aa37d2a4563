"""Notice rows that are no pickups: drop-offs, empty legs, cancellations, refunds and copies."""
