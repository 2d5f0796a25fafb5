"""Rows that do not live in this process's memory: Dask collections and GPU arrays.

Every fit and prediction asks here first, so nothing is imported until such rows are met.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Array, beside, is_device_array, namespace
from oddsmith.columns.coded import Coded
from oddsmith.columns.column import Columns
from oddsmith.columns.frames import through_narwhals
from oddsmith.columns.inputs import as_inputs
from oddsmith.columns.tables import read_inputs
from oddsmith.errors import InputError
from oddsmith.fitting import Chunk, MemorySource, Source, Spec
from oddsmith.model import Model
from oddsmith.partitions import Batch
from oddsmith.partitions.device import device_tiles
from oddsmith.sources.counting import usable_rows
from oddsmith.sources.per_row import per_row_numbers
from oddsmith.terms.bad_cells import refuse_bad_cells


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "ndim")


def is_elsewhere(data: Any) -> bool:
    return type(data) is not np.ndarray and (is_dask(data) or is_device_array(data))


def source_elsewhere(
    X: Any, y: Any, task: str, weights: Any, offsets: Any, groups: Any, model: Model | None = None
) -> Source | None:
    """None if X is in this process's memory. With a `model`, the rows are read as its own were."""
    if type(X) is np.ndarray:
        return None
    if is_dask(X):
        from oddsmith.sources.dask_collections import source_of
        from oddsmith.sources.dask_partitions import Fitted

        return source_of(
            task,
            (X, y, weights, offsets, groups),
            Fitted(model.encoding.names, model.columns) if model else None,
        )
    return MemorySource(Chunk.of(X, y, task, weights, offsets, groups)) if is_device_array(X) else None


def offset_for(model: Model, X: Any, offset: Any) -> Any:
    """The offset that was given, or else the column of X that the model was fitted with."""
    if offset is not None or model.columns.offset is None:
        return offset
    name, column = model.columns.offset
    frame = X if hasattr(X, "iloc") else through_narwhals(X)
    if name not in getattr(frame, "columns", ()):
        raise InputError(f"The model adds column {name!r} to each score. Include it, or pass offset.")
    if is_dask(X):
        return X[name]
    return read_inputs(Columns({0: column}), as_inputs(X, (name,)), []).as_columns()[0]


def apply_elsewhere(model: Model, finish: Callable[[Model, Array], Array], X: Any, offset: Any) -> Any:
    """`finish` of the scores, where X is: lazily for Dask, or on its device. None if X is in memory."""
    if is_dask(X):
        from oddsmith.estimators.lazy import apply_lazily

        return apply_lazily(model, finish, X, offset)
    return _apply_on_device(model, finish, X, offset) if is_device_array(X) else None


def _apply_on_device(model: Model, finish: Callable[[Model, Array], Array], X: Any, offset: Any) -> Any:
    xp, inputs = namespace(X), as_inputs(X)
    block, theta, results = model.encoding.block(inputs), model.theta, []
    offsets = None if offset is None else per_row_numbers(offset, "offset", inputs)
    for tile in device_tiles(Batch(block, np.empty(block.n_rows), offsets=offsets), theta.shape[1]):
        scores = tile.block.times_here(theta[1:]) + beside(theta[0], X)
        if tile.offsets is not None:
            scores += beside(tile.offsets, X)
        if not xp.all(xp.isfinite(scores)):
            refuse_bad_cells(model.encoding, inputs)
            raise InputError("A score is not finite. Check X and the offsets for infinite or huge values.")
        results.append(finish(model, scores))
    return results[0] if len(results) == 1 else namespace(results[0]).concat(results)


def score_elsewhere(model: Model, X: Any, y: Any, weights: Any) -> float | None:
    """Accuracy, or R² averaged over the targets, from sums formed where X is. None if X is in memory."""
    task = model.spec.task
    source = source_elsewhere(X, y, task, weights, None, None, model)
    if source is None:
        return None
    # It refuses a missing target.
    source = source.mapped(partial(usable_rows, spec=Spec(task, missing="impute")))
    if task == "classification":
        weight, right = source.total(partial(_right_answers, model))
        return float(right / weight)
    totals, means, squares, errors = map(np.array, zip(*source.total(partial(_errors, model)), strict=True))
    overall = totals @ means / totals.sum()
    total_squares, error = squares.sum(axis=0) + totals @ (means - overall) ** 2, errors.sum(axis=0)
    # As in scikit-learn, a constant target scores 1 if it is predicted exactly, and otherwise 0.
    return float(1 - np.divide(error, total_squares, out=np.sign(error), where=total_squares > 0).mean())


def _right_answers(model: Model, chunk: Chunk) -> tuple[float, float]:
    assert isinstance(chunk.targets, Coded)
    weights, wanted = chunk.row_weights, model.codes_of(chunk.targets)
    return weights.sum(), weights @ (model.apply(model.class_codes, chunk.inputs, []) == wanted)


def _errors(model: Model, chunk: Chunk) -> list[tuple[float, Array, Array, Array]]:
    """The chunk's weight, and for each target its mean, and the squares about that and about the fit."""
    targets, weights = np.asarray(chunk.targets), chunk.row_weights
    mean = weights @ targets / (weights.sum() or 1.0)
    residuals = targets - model.apply(model.predictions, chunk.inputs, [])
    return [(weights.sum(), mean, weights @ (targets - mean) ** 2, weights @ residuals**2)]
