"""Each kind of file as batches of columns: delimited text, JSON, Parquet, Excel and GIS layers."""
