"""Finding the cell to blame, once a sum over the rows has turned out not to be finite."""

import numpy as np

from oddsmith.blocks import DeviceBlock, SparseBlock
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.terms.encoding import Encoding

_LARGEST_VALUE = 1e150


def refuse_bad_cells(encoding: Encoding, inputs: Inputs) -> None:
    """Raise an error that names the first such cell, if there is one."""
    if isinstance(inputs.matrix, DeviceBlock):
        inputs.matrix.refuse_bad_cells(encoding.name, inputs.place)
    if isinstance(inputs.matrix, SparseBlock):
        entries = inputs.matrix.to_scipy().tocoo()
        for at in np.flatnonzero(~np.isfinite(entries.data))[:1]:
            raise InputError(
                f"Column {encoding.name(entries.col[at])!r} has a missing or infinite value (NaN or inf) in "
                f"{inputs.place(int(entries.row[at]))}. A sparse matrix must hold finite numbers only."
            )
    if not inputs.as_columns():
        return
    cells, degree = encoding.cells(inputs), max(getattr(term, "degree", 1) for term in encoding.terms)
    for column in encoding.numbers:
        values = cells.numbers(column)
        if np.isnan(values).any() and not encoding.takes_missing(column):
            raise cells.missing_cell(column, int(np.isnan(values).argmax()))
        for row in np.flatnonzero(np.abs(values) > _LARGEST_VALUE ** (1 / degree))[:1]:
            what = "an infinite value" if np.isinf(values[row]) else "a value too large to square"
            raise InputError(
                f"Column {cells.name(column)!r} has {what} ({values[row]:g}) in {inputs.place(int(row))}. "
                "Correct it, or leave the row out."
            )
