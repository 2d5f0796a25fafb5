"""scikit-learn's splitters, as each row's role in each fold."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.errors import DataWarning, InputError
from oddsmith.estimators.warning import warn_caller
from oddsmith.fitting import Chunk, MemorySource
from oddsmith.fitting.problem import Problem
from oddsmith.notes import listing
from oddsmith.partitions import TEST, TRAIN
from oddsmith.selection.folds import refuse_too_many_roles
from oddsmith.tuning.choices import FOLDS


@dataclass(frozen=True)
class Splits:
    """A splitter's folds of some rows in memory."""

    chunk: Chunk
    roles: Array
    is_unseen: Array
    """For each row and fold, whether it is scored by a fit that saw no row of its class."""

    @classmethod
    def of(cls, chunk: Chunk, roles: Array) -> "Splits":
        is_unseen = _of_unseen_classes(roles, chunk)
        if isinstance(chunk.targets, Coded) and is_unseen.any():
            unseen = listing(list(chunk.targets.take(np.flatnonzero(is_unseen.any(axis=1))).totals()))
            text = f"Some folds have no training row of {unseen}, so those rows are always wrong there."
            warn_caller(text, DataWarning)
        return cls(chunk, roles, is_unseen)

    @property
    def source(self) -> MemorySource:
        """Rows of an unseen class are as wrong at one λ as at another, so no loss is worked out for them."""
        return MemorySource(replace(self.chunk, roles=self.roles * ~self.is_unseen))

    @property
    def is_scored(self) -> Array:
        return np.asarray((self.roles == TEST) & (self.chunk.row_weights > 0)[:, None])

    def weights(self, problem: Problem) -> Array:
        """Of the rows, with those of their classes."""
        classes, weights = problem.classes, self.chunk.row_weights
        if classes is None or classes.weights is None or not isinstance(self.chunk.targets, Coded):
            return weights
        return np.asarray(weights * classes.weights[classes.encode(self.chunk.targets)])

    def unseen_shares(self, problem: Problem) -> Array:
        """Of each fold's held-out weight."""
        if not self.is_unseen.any():
            return np.zeros(self.roles.shape[1])
        weights = self.weights(problem)
        return np.asarray(np.nan_to_num(weights @ self.is_unseen / (weights @ self.is_scored)))


def splitter_of(cv: Any, chunk: Chunk, seed: int) -> Any:
    """A number means the folds that it does in scikit-learn, as far as the rows allow them."""
    if cv is not None and not isinstance(cv, Integral):
        return check_cv(cv)
    count = FOLDS if cv is None else int(cv)
    order = {"shuffle": True, "random_state": seed} if cv is None else {}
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


def _of_unseen_classes(roles: Array, chunk: Chunk) -> Array:
    """For each row and fold, whether the row is scored there by a fit that saw no row of its class."""
    if not isinstance(chunk.targets, Coded):
        return np.zeros(roles.shape, bool)
    codes, weights = chunk.targets.codes, chunk.row_weights
    is_unseen = np.array([np.bincount(codes, weights * (fold == TRAIN)) == 0 for fold in roles.T]).T
    return np.asarray(is_unseen[codes] & (roles == TEST) & (weights > 0)[:, None])
