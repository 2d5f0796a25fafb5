"""Notes as Python's warnings."""

import warnings
from collections.abc import Iterable

import sklearn.exceptions

from oddsmith import errors
from oddsmith.notes import Note


class ConvergenceWarning(errors.ConvergenceWarning, sklearn.exceptions.ConvergenceWarning):  # type: ignore[misc]
    """Caught by a filter for either package's warning."""


def warn(notes: Iterable[Note], stacklevel: int = 4) -> None:
    for note in notes:
        if note.kind != "decision":
            category = ConvergenceWarning if note.kind == "convergence" else errors.DataWarning
            warnings.warn(note.text, category, stacklevel=stacklevel)
