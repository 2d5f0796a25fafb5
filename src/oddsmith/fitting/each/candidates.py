"""The columns that take turns in the model, as numbers, a few at a time."""

from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock, SparseBlock
from oddsmith.columns.coded import Coded, Values
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.levels import level_names
from oddsmith.columns.tables import typed
from oddsmith.errors import InputError
from oddsmith.terms.factor import levels_in_order
from oddsmith.terms.term import level_label


class Candidates:
    """Of the chosen `rows`, in their order. A category of two levels is 1 for its second."""

    def __init__(self, inputs: Inputs, rows: Array) -> None:
        self.inputs, self.rows = typed(inputs), rows
        self.names = [inputs.name(at) for at in range(inputs.n_columns)]
        self.terms = list(self.names)
        self.categories: dict[int, Coded] = {}
        """Those of more levels, which have no one coefficient."""
        self._columns = [self._as_numbers(*each) for each in enumerate(self.inputs.columns)]
        matrix = self.inputs.matrix
        if not isinstance(matrix, DenseBlock | SparseBlock | None):
            raise InputError("fit_each needs X in this computer's memory. Pass an array or a data frame.")
        self._matrix: Any = None
        if matrix is not None:
            self._matrix = matrix.source if isinstance(matrix, DenseBlock) else matrix.to_scipy().tocsc()

    def _as_numbers(self, position: int, cells: Values) -> Array:
        if not isinstance(cells, Coded):
            return cells
        name, cells = self.names[position], cells._replace(values=level_names(cells.values))
        found = [level for level in cells.take(self.rows).totals() if level is not None]
        levels = levels_in_order(name, found, cells.values if cells.ordered else (), None)
        if len(levels) > 2:
            self.categories[position] = cells.take(self.rows)
        elif len(levels) == 2:
            self.terms[position] = level_label(name, levels[1])
        codes = {level: code for code, level in enumerate(levels)}
        return np.array([codes.get(level, np.nan) for level in cells.values], float).take(cells.codes)

    def values(self, span: slice) -> Array:
        """A new array of (columns, rows), with NaN for a missing cell."""
        if self._matrix is None:
            return np.array([each[self.rows] for each in self._columns[span]], float)
        part = self._matrix[:, span]
        part = part if isinstance(part, np.ndarray) else part.toarray()
        return np.array(part[self.rows].T, float, order="C")

    def cells(self, position: int) -> Values:
        return self.categories.get(position) or self.values(slice(position, position + 1))[0]
