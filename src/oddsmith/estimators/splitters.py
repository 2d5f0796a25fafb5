"""scikit-learn's splitters, as each row's role in each fold."""

import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.errors import InputError
from oddsmith.fitting import Chunk
from oddsmith.partitions import TEST, TRAIN
from oddsmith.selection.folds import refuse_too_many_roles
from oddsmith.tuning.choices import FOLDS


def splitter_of(cv: Any, chunk: Chunk, seed: int) -> Any:
    """A number means the folds that it does in scikit-learn, as far as the rows allow them."""
    if cv is not None and not isinstance(cv, Integral):
        return check_cv(cv)
    count, order = (FOLDS, {"shuffle": True, "random_state": seed}) if cv is None else (int(cv), {})
    if chunk.groups is not None:
        return GroupKFold(_possible(count, len(np.unique(chunk.groups))))
    if isinstance(chunk.targets, Coded):
        return StratifiedKFold(_possible(count, int(np.bincount(chunk.targets.codes).max())), **order)
    return KFold(_possible(count, chunk.inputs.n_rows), **order)


def _possible(wanted: int, units: int) -> int:
    if units < 2:
        raise InputError(
            "Cross-validation needs two rows of a class, or two groups, but there is 1 sample of each."
        )
    return min(wanted, units)


def roles_of(splitter: Any, chunk: Chunk, X: Any, y: Any, metadata: Mapping[str, Any]) -> Array:
    """Each row's role in each of the splitter's folds. `metadata`, such as groups, goes to the splitter."""
    rows, columns = chunk.inputs.n_rows, list[Array]()
    X = X if hasattr(X, "shape") else np.empty((rows, 0))
    # Splitters that stratify cannot read every kind of label, and need only tell them apart.
    y = chunk.targets.codes if isinstance(chunk.targets, Coded) else np.asarray(y)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")  # we name it, if a fold lacks it
        for train, test in splitter.split(X, y, **metadata):
            refuse_too_many_roles(rows, len(columns) + 1)
            columns.append(_column(rows, np.asarray(train), np.asarray(test)))
    if not columns:
        raise InputError("cv gave no folds. A generator is used up by one fit: pass a list or a splitter.")
    roles = np.array(columns).T
    present = roles if chunk.weights is None else roles[chunk.weights > 0]
    if not ((present == TRAIN).any(axis=0).all() and (present == TEST).any()):
        raise InputError(
            "Every fold needs rows to train on, and some fold rows to score, with weights above zero."
        )
    return roles


def _column(rows: int, train: Array, test: Array) -> Array:
    roles, listed = np.zeros(rows, np.uint8), 0
    for role, chosen in ((TRAIN, train), (TEST, test)):
        roles[chosen if len(chosen) else slice(0)] = role
        listed += int(chosen.sum()) if chosen.dtype == bool else len(chosen)
    if np.count_nonzero(roles) != listed:
        raise InputError(
            "A fold of cv lists a row twice, or both trains and scores on it. Each row may have one role."
        )
    return roles


def of_unseen_classes(roles: Array, chunk: Chunk) -> Array:
    """For each row and fold, whether the row is scored there by a fit that saw no row of its class."""
    if not isinstance(chunk.targets, Coded):
        return np.zeros(roles.shape, bool)
    codes, weights = chunk.targets.codes, chunk.row_weights
    is_unseen = np.array([np.bincount(codes, weights * (fold == TRAIN)) == 0 for fold in roles.T]).T
    return np.asarray(is_unseen[codes] & (roles == TEST) & (weights > 0)[:, None])
