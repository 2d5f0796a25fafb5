"""Files to typed frames, and frames to files.

Bytes come from `sources`, `folders` and `compression`, and `formats` tells what they hold. A reader
(`delimited`, `workbook`, `parquet` or `loaded`) gives their rows in batches, less those that `layout`,
`footers` and `summaries` find not to be data. `schema` has each column decided from the evidence of its
cells. Tables in memory (`reading`), streamed tables (`parts`) and workers on a cluster take these same steps.
"""
