"""Files to typed frames, and frames to files.

A reader (delimited, workbook, parquet) gives batches. The evidence of their cells is added up, decisions
turn it into a type for each column, and conversion applies the types. Tables in memory (reading), streamed
tables (parts) and workers on a cluster (`gather`, `learn_schema`, `read_frames`) all take these same steps.
"""
