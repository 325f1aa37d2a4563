"""Any supported file as batches of columns, and what those columns' names and cells mean."""
