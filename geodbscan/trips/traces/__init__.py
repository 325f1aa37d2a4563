"""Find the pickups in GPS traces, where each row is one ping of one vehicle.

`trace_detection` tells traces from pickups, and `trace_columns` reads their columns. `by_vehicle`
brings each vehicle's pings together, and `trace_pickups` finds the pickups among them.
"""
