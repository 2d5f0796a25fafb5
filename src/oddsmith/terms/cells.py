"""Some rows, as terms read them."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import DenseBlock
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.columns.tables import as_numbers
from oddsmith.errors import InputError
from oddsmith.notes import Note

MissingPolicy = Literal["error", "impute", "drop"]


def column_name(names: tuple[str, ...] | None, column: int) -> str:
    return f"x{column + 1}" if names is None else names[column]


@dataclass(slots=True)
class Cells:
    inputs: Inputs
    names: tuple[str, ...] | None = None
    """The model's names for the columns."""
    missing: MissingPolicy = "error"
    notes: list[Note] = field(default_factory=list)
    """What had to be guessed is added here."""
    _missing_counts: dict[int, int] = field(default_factory=dict, init=False)
    _noted: set[Note] = field(default_factory=set, init=False)

    @property
    def n_rows(self) -> int:
        return self.inputs.n_rows

    def name(self, column: int) -> str:
        return column_name(self.names, column)

    def _column(self, column: int) -> Array | Coded:
        matrix = self.inputs.matrix
        if matrix is None:
            return self.inputs.columns[column]
        if isinstance(matrix, DenseBlock):
            return matrix.source[:, column]
        return matrix.columns(np.array([column])).dense()[:, 0]

    def numbers(self, column: int) -> Array:
        """As floats, with NaN for a missing cell. It may be the user's own array, and must not be changed."""
        return as_numbers(self._column(column), self.name(column), self.inputs).astype(np.float64, copy=False)

    def count_missing(self, column: int) -> int:
        """Of a number column, which is searched only once however many terms ask."""
        if column not in self._missing_counts:
            self._missing_counts[column] = int(np.count_nonzero(np.isnan(self.numbers(column))))
        return self._missing_counts[column]

    def note_once(self, note: Note) -> None:
        """Several terms may read one column, and its cells must be counted only once."""
        if note not in self._noted:
            self._noted.add(note)
            self.notes.append(note)

    def coded(self, column: int) -> Coded:
        cells = self._column(column)
        return cells if isinstance(cells, Coded) else Coded.of(cells)

    def missing_cell(self, column: int, row: int) -> InputError:
        return InputError(
            f"Column {self.name(column)!r} has a missing value (NaN) in {self.inputs.place(row)}. "
            'Fill it in, or fit with missing="impute" (--missing impute).'
        )
