"""When the served trips come: by date, by hour, and at the weekly peak."""
