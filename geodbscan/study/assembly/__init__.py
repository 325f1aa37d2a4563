"""Put what was sited and measured together as a plan: its tables and its summary."""
