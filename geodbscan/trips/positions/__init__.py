"""Find the columns of position, and the rows whose positions cannot be right.

`position_columns` and `zone_columns` choose the columns. `misplaced` refuses a table that is wrong
as a whole. `strays` rejects single rows, and `slips` tells it which a known mistake explains.
"""
