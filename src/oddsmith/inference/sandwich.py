"""Robust and clustered errors: H⁻¹ (Σ s s') H⁻¹, where s is the gradient of one row, or of one cluster.

In whitened coordinates H is the identity, and the sum in the middle is the whole covariance.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.inference.information import Information, score_changes, side_by_side
from oddsmith.objective import scores_of
from oddsmith.objective.gram import bordered_gram
from oddsmith.partitions import Batch, Dataset

CLUSTER_SUMS_AT_ONCE = 4_000_000
"""Where clusters times coefficients is more, each pass takes a share of the clusters."""
# A batch returns no more than its own rows, so its size need not grow with the clusters.
_LARGEST_BATCH_RESULT = 100_000

PerRow = Callable[[Batch], Array]


def row_weights(batch: Batch, class_weights: Array | None = None) -> Array:
    """A row weight repeats its row, but a class weight stretches its gradient, and so counts twice."""
    return batch.weights_in(None) * (1.0 if class_weights is None else class_weights[batch.targets])


def groups_of(rows: Any) -> Array:
    if rows.groups is None:
        raise InputError("Clustered errors need each row's cluster. Pass cluster=... (--cluster COL).")
    return np.asarray(rows.groups)


def robust_covariance(information: Information, theta: Array, weights: PerRow) -> Array:
    """HC0, where `weights` multiply the s s' of each row, or of each set of rows."""
    objective = information.objective
    dataset, family, centre = objective.dataset, objective.family, objective.design.centre
    derivatives = partial(_loss_derivatives, theta=theta, family=family, output=objective.output)

    if family.width == 1 and not (information.by_qr or family.couples_rows):
        # A plain Gram matrix, which sparse and coded rows form without being written out.
        gram = dataset.total(
            lambda batch: bordered_gram(
                batch.block.shifted(centre), weights(batch) * derivatives(batch)[:, 0] ** 2
            ),
            result_size=dataset.n_terms**2,
        )
        return np.asarray(
            information.half @ gram[np.ix_(objective.free, objective.free)] @ information.half.T
        )
    gradients, size = _row_gradients(information, theta), information.size

    def products(batch: Batch) -> Array:
        rows = gradients(batch) * np.sqrt(weights(batch))[:, None]
        if batch.sets is not None:
            rows = np.add.reduceat(rows, np.flatnonzero(np.append(True, np.diff(batch.sets) != 0)))
        return np.asarray(rows.T @ rows)

    return dataset.total(products, width=size * family.width // 2 + 1, result_size=size**2)


def clustered_covariance(
    information: Information,
    theta: Array,
    clusters: Array,
    keys: PerRow = groups_of,
    weights: PerRow = row_weights,
) -> Array:
    """Before any small-sample correction. `clusters` are the rows' distinct `keys`, sorted."""
    objective, size = information.objective, information.size
    sums_of = partial(_cluster_sums, gradients=_row_gradients(information, theta), keys=keys, weights=weights)
    covariance = np.zeros((size, size))
    shares = np.array_split(clusters, min(len(clusters), len(clusters) * size // CLUSTER_SUMS_AT_ONCE + 1))
    for share in shares:
        _, sums = objective.dataset.total(
            partial(sums_of, first=share[0], last=share[-1], size=size),
            width=size * objective.family.width // (2 * len(shares)) + 1,
            result_size=min(len(share) * size, _LARGEST_BATCH_RESULT),
        ).merged()
        covariance += sums.T @ sums
    return covariance


def cluster_keys(dataset: Dataset) -> Array:
    """The sorted keys of the clusters that have any weight."""
    keys, _ = dataset.total(_keys).merged()
    require_two_clusters(keys)
    return keys


def require_two_clusters(keys: Array) -> None:
    if len(keys) < 2:
        raise InputError("Clustered errors need at least two clusters, but every row is in the same one.")


def square_root(covariance: Array) -> Array:
    """L with L'L = `covariance`, which is singular where there are fewer clusters than coefficients."""
    try:
        return np.linalg.cholesky(covariance).T
    except np.linalg.LinAlgError:
        variances, directions = np.linalg.eigh(covariance)
        return np.asarray((directions * np.sqrt(np.maximum(variances, 0))).T)


def _loss_derivatives(batch: Batch, theta: Array, family: Family, output: int) -> Array:
    """Of each row's unweighted loss, in its scores."""
    expected = family.expected(batch.targets, np.array([output]))
    return family.value_and_gradient(scores_of(batch, theta), expected)[1]


def _row_gradients(information: Information, theta: Array) -> PerRow:
    """A function that gives each row's unweighted gradient, whitened."""
    family, output = information.objective.family, information.objective.output
    steps = side_by_side(information.steps())

    def gradients(batch: Batch) -> Array:
        changes = score_changes(batch.block, steps, family.width)
        return np.asarray(np.einsum("kjn,nk->nj", changes, _loss_derivatives(batch, theta, family, output)))

    return gradients


class _ByCluster:
    """A sum for each cluster met so far. A cluster's rows may lie in any number of batches."""

    def __init__(self, pieces: list[tuple[Array, Array]]) -> None:
        self.pieces = pieces

    def __add__(self, other: "_ByCluster") -> "_ByCluster":
        joined = _ByCluster(self.pieces + other.pieces)
        # Merging only when the size has doubled keeps the work in proportion to the rows.
        has_doubled = sum(len(keys) for keys, _ in joined.pieces) > 2 * len(joined.pieces[0][0])
        return _ByCluster([joined.merged()]) if has_doubled else joined

    def merged(self) -> tuple[Array, Array]:
        from scipy.sparse import csc_array

        keys, sums = (np.concatenate(parts) for parts in zip(*self.pieces, strict=True))
        distinct, codes = np.unique(keys, return_inverse=True)
        rows = len(keys)
        membership = csc_array((np.ones(rows), codes, np.arange(rows + 1)), (len(distinct), rows))
        return distinct, membership @ sums


def _keys(batch: Batch) -> _ByCluster:
    keys = np.unique(groups_of(batch)[batch.weights_in(None) > 0])
    return _ByCluster([(keys, np.empty((len(keys), 0)))])


def _cluster_sums(
    batch: Batch, gradients: PerRow, keys: PerRow, weights: PerRow, first: int, last: int, size: int
) -> _ByCluster:
    own = keys(batch)
    rows = np.flatnonzero((first <= own) & (own <= last))
    if not len(rows):
        return _ByCluster([(own[:0], np.empty((0, size)))])
    if len(rows) < batch.block.n_rows:
        batch = batch.take(rows)
    if first == last:
        return _ByCluster([(own[rows[:1]], weights(batch)[None] @ gradients(batch))])
    by_row = _ByCluster([(own[rows], gradients(batch) * weights(batch)[:, None])])
    return _ByCluster([by_row.merged()])
