"""Notes as Python's warnings."""

import inspect
import warnings
from collections.abc import Iterable

import sklearn.exceptions

from oddsmith import errors
from oddsmith.notes import Note


class ConvergenceWarning(errors.ConvergenceWarning, sklearn.exceptions.ConvergenceWarning):  # type: ignore[misc]
    """Caught by a filter for either package's warning."""


def warn_caller(text: str, category: type[Warning]) -> None:
    """Warn at the line that called into this package, however deep the warning arose."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("oddsmith.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


def warn(notes: Iterable[Note]) -> None:
    for note in notes:
        if note.kind != "decision":
            category = ConvergenceWarning if note.kind == "convergence" else errors.DataWarning
            warn_caller(note.text, category)
