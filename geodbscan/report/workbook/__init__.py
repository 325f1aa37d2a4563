"""plan.xlsx: a plan's summary and tables, for a spreadsheet."""
