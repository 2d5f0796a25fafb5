"""`oddsmith.fit_each`: a model for each of many columns."""

from typing import Any, Literal

import numpy as np

from oddsmith.columns.frames import as_array, series_cells
from oddsmith.columns.inputs import Inputs, as_inputs, of_columns
from oddsmith.errors import InputError
from oddsmith.estimators.warning import warn
from oddsmith.files.target import likely_task
from oddsmith.fitting import Chunk, Spec
from oddsmith.fitting.each import fit
from oddsmith.inference.screening import Screening
from oddsmith.sources.per_row import check_length, index_notes


def fit_each(
    X: Any,
    y: Any,
    adjust: Any = None,
    *,
    positive: Any = None,
    task: Literal["classification", "regression"] | None = None,
) -> Screening:
    """Fit one model with no penalty for each column of X, as in a screen of features or genes.

    Parameters
    ----------
    X : array, sparse matrix or data frame
        The columns to try. A missing cell leaves its row out of that column's model only.
    y : array or series
        Two classes, or a measurement, which gets linear regression.
    adjust : array, series or data frame, optional
        Covariates that every model has too. Text columns are categories. A row that lacks one of them, or
        its target, is left out of every model.
    positive : label, optional
        Fit this label against all the others.
    task : {"classification", "regression"}, optional
        By default it is told from y, as `oddsmith.fit` does.

    Returns
    -------
    Screening
        Its arrays `coef`, `se`, `p`, `q`, `rows` and `status` run over the columns of X. A column that is
        constant or separates the classes has NaN figures, and its `status` says which.

    Examples
    --------
    >>> X = [[0, 5, 0], [1, 5, 0], [0, 5, 0], [1, 5, 1], [0, 5, 1], [1, 5, 1]]
    >>> fit_each(X, [0, 0, 0, 1, 1, 1]).status.tolist()
    ['ok', 'constant', 'separated']
    """
    inputs = as_inputs(X)
    # A constant column is dropped as dependent, which leaves the intercept alone.
    covariates = _as_table(np.zeros(inputs.n_rows) if adjust is None else adjust)
    check_length("adjust", covariates.n_rows, inputs.n_rows)
    cells = _one_column(y)
    task = task or ("classification" if positive is not None else likely_task(series_cells(cells))[0])
    spec = Spec(task, positive=positive, target=str(getattr(y, "name", None) or "y"))
    warn(index_notes(X, y=y, adjust=adjust))
    return fit.fit_each(inputs, Chunk.of(covariates, cells, task), spec)


def _with_shape(data: Any) -> Any:
    return data if hasattr(data, "shape") else as_array(data)


def _one_column(y: Any) -> Any:
    y = _with_shape(y)
    if not y.shape or y.shape[1:] not in ((), (1,)):
        raise InputError(f"y must have one value for each row, but its shape is {y.shape}.")
    return y if len(y.shape) == 1 else as_array(y).ravel()


def _as_table(data: Any) -> Inputs:
    """One covariate may come as a series or a flat list."""
    data = _with_shape(data)
    if not data.shape:
        raise InputError('adjust takes the covariates themselves, such as data[["age", "sex"]].')
    if len(data.shape) > 1:
        return as_inputs(data)
    return of_columns(len(data), [series_cells(data)], (str(getattr(data, "name", None) or "adjust"),))
