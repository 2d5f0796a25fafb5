"""How the rows of some files have moved from a model's training rows."""

from collections.abc import Iterable
from typing import Any

from oddsmith.diagnostics.drift import Drift
from oddsmith.files.applying import open_new
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.readers.options import ReadOptions
from oddsmith.readers.sources import Input


def drift_of_files(
    model: Model, paths: Input | Iterable[Input], read: ReadOptions, label: Any, memory: int | None = None
) -> tuple[dict[str, Any], list[Note]]:
    """The figures, and the notes on how the files were read."""
    drift = Drift(model)
    files = open_new(model, paths, read, memory=memory)
    for rows in files.rows():
        drift.add(model.read(rows.inputs, []))
    return drift.figures(label), files.notes
