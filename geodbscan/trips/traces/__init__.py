"""Find the pickups in GPS traces, where each row is one ping of one vehicle."""
