"""Files to typed frames, and frames to files.

Bytes come from `sources`, `folders` and `compression`, and `formats` tells what they hold. A `Reader`
(`delimited`, `workbook`, `parquet` or `loaded`) gives their rows in batches, less those that `layout` finds
not to be data. `survey` has each column decided from the evidence of its cells, and `converter` applies
the decisions. `training` takes these steps for a fit, and `new_files` for a model that is already fitted.
"""
