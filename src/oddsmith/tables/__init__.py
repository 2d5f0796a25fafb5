"""Files to typed frames, and frames to files.

A reader (delimited, workbook, parquet) gives batches. The evidence of their cells is added up, decisions
turn it into a type for each column, and conversion applies the types. Tables in memory (reading), streamed
tables (parts) and workers on a cluster (`gather`, `learn_schema`, `read_frames`) all take these same steps.
"""

from oddsmith.tables.column_type import ColumnType
from oddsmith.tables.decisions import ColumnSummary, Schema
from oddsmith.tables.evidence import Evidence, gather
from oddsmith.tables.libsvm import SparseTable, is_libsvm, read_libsvm
from oddsmith.tables.options import ReadOptions, Request
from oddsmith.tables.parts import Parts, batch_bytes, estimate_bytes, open_parts
from oddsmith.tables.reading import Table, learn_schema, make_request, read_frames, read_table
from oddsmith.tables.roles import Roles, decide_roles
from oddsmith.tables.sources import Source, expand, open_source, open_sources
from oddsmith.tables.writing import frame_writer, refuse_overwriting

__all__ = [
    "ColumnSummary",
    "ColumnType",
    "Evidence",
    "Parts",
    "ReadOptions",
    "Request",
    "Roles",
    "Schema",
    "Source",
    "SparseTable",
    "Table",
    "batch_bytes",
    "decide_roles",
    "estimate_bytes",
    "expand",
    "frame_writer",
    "gather",
    "is_libsvm",
    "learn_schema",
    "make_request",
    "open_parts",
    "open_source",
    "open_sources",
    "read_frames",
    "read_libsvm",
    "read_table",
    "refuse_overwriting",
]
