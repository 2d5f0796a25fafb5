"""The loss's Hessian in a few coordinates, written out in full."""

from dataclasses import replace
from functools import reduce

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian, Penalty
from oddsmith.objective.curved_rows import curvature_of
from oddsmith.partitions import Batch
from oddsmith.solvers.l1.working_set import WorkingSet

_DENSE_ENTRIES = 400_000
# Sparse rows of a few classes are quicker by a Gram matrix for each pair of classes.
_SPARSENESS, _FEW_CLASSES = 2, 6


class Gram:
    nudge = 1e-12
    """Dependent terms make H singular, so this share of its diagonal is added to it."""

    def __init__(self, matrix: Array) -> None:
        self.matrix = matrix

    @classmethod
    def of(cls, hessian: Hessian, working: WorkingSet) -> "Gram":
        width = hessian.objective.family.width
        is_sparse = hessian.rows.entries_per_row * width * _SPARSENESS < len(working.places)
        is_by_contrasts = width == 1 or (is_sparse and width <= _FEW_CLASSES)
        matrix = _by_contrasts(hessian, working) if is_by_contrasts else _by_softmax(hessian, working)
        hessian.objective.penalty.add_blocks(matrix, working.rows, working.owners[1])
        return cls(matrix)

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def times(self, steps: Array) -> Array:
        """H d, for a step or for each row of several."""
        product: Array = steps @ self.matrix
        return product

    def solve(self, face: Array, ridge: Array, right: Array) -> Array:
        """(H + diag(ridge))⁻¹ b in the coordinates of `face` alone."""
        matrix = self._on_face(face, ridge)
        scale = matrix.diagonal() ** -0.5  # pivoting goes by size, so rows are brought to the same units
        matrix *= scale[:, None]
        solved: Array = np.linalg.solve(matrix, right * scale)
        return solved

    def _on_face(self, face: Array, ridge: Array) -> Array:
        matrix = self.matrix.take(face, 0).take(face, 1)
        matrix.flat[:: len(face) + 1] += ridge
        return matrix

    def learn(self, step: Array, gradient_change: Array) -> None:
        """The BFGS update, which makes H true along the last step."""
        product = self.times(step)
        believed, seen = float(step @ product), float(step @ gradient_change)
        if 1e-3 * believed < seen < 1e3 * believed:
            pair = np.array([gradient_change, product])
            self.matrix = self.matrix + (pair.T / [seen, -believed]) @ pair

    product = times
    """What `sweep` keeps up to date as the step changes."""

    def form(self, step: Array, product: Array) -> float:
        """d'Hd."""
        return float(step @ product)

    def sweep(self, terms: Array, rng: np.random.Generator, trail: Array, product: Array) -> float:
        from oddsmith.blocks.coordinate_descent import sweep_gram

        return float(sweep_gram(self.matrix, terms, rng.permutation(len(product)), trail, product))


class Root:
    """R with R'R = H, by QR of the rows. It keeps twice the digits, for terms that are nearly dependent."""

    nudge = 1e-22

    def __init__(self, hessian: Hessian, working: WorkingSet) -> None:
        objective = hessian.objective
        free, zeros = np.zeros_like(objective.free), np.zeros_like(objective.penalty.l2)
        free[working.rows] = True
        plain = replace(objective, free=free, penalty=Penalty(zeros, zeros, objective.penalty.blocks))
        triangle, basis = replace(hessian, objective=plain).triangle(), objective.family.basis
        by_score = triangle.reshape(len(triangle), -1, basis.shape[1]) @ basis.T
        self.root: Array = by_score[:, (np.cumsum(free) - 1)[working.rows], working.owners[1]]

    def diagonal(self) -> Array:
        return np.asarray(np.square(self.root).sum(axis=0))

    def times(self, steps: Array) -> Array:
        product: Array = steps @ self.root.T @ self.root
        return product

    def solve(self, face: Array, ridge: Array, right: Array) -> Array:
        stacked = np.vstack([self.root[:, face], np.diag(np.sqrt(ridge))])
        scale = 1 / np.linalg.norm(stacked, axis=0)
        upper = np.asarray(np.linalg.qr(stacked * scale, mode="r"))
        # An inverse would leave a residual that can be far larger than the penalty.
        solved: Array = scale * np.linalg.solve(upper, np.linalg.solve(upper.T, scale * right))
        return solved


def _by_contrasts(hessian: Hessian, working: WorkingSet) -> Array:
    family, (columns, scores) = hessian.objective.family, working.owners
    grams = hessian.grams(terms=None if len(working.terms) == hessian.rows.n_terms else working.terms)
    if family.width == 1 and len(grams[0]) == len(columns):
        return grams[0]
    pairs = zip(grams, family.contrasts[:, scores], strict=True)
    parts = (gram[np.ix_(columns, columns)] * np.outer(own, own) for gram, own in pairs)
    return np.asarray(reduce(np.add, parts))


def _by_softmax(hessian: Hessian, working: WorkingSet) -> Array:
    curved, width, size = hessian.curved, hessian.objective.family.width, len(working.places) ** 2 // 4
    return hessian.rows.total(lambda own: _softmax_gram(curved(own), working), width=width, result_size=size)


def _softmax_gram(batch: Batch, working: WorkingSet) -> Array:
    """Each row adds x x' ⊗ (diag(p) - p p'). One product gives every pair of different classes."""
    block, weights, shares = working.columns_of(batch.block), batch.weights_in(None), curvature_of(batch)
    columns, scores = working.owners
    matrix = np.zeros((len(columns), len(columns)))
    members = [np.flatnonzero(scores == score) for score in range(shares.shape[1])]
    within = [np.zeros((len(member), len(member))) for member in members]
    others = 1 - np.eye(len(members))  # summed, they keep the digits that 1 - p would lose
    step = max(_DENSE_ENTRIES // len(columns), 256)
    for start in range(0, block.n_rows, step):
        span = slice(start, min(start + step, block.n_rows))
        terms = np.ones((block.n_terms + 1, span.stop - start))
        terms[1:] = block.rows(start, span.stop).dense().T
        terms *= np.sqrt(weights[span])
        across = np.ascontiguousarray(shares[span].T)
        scaled = terms[columns]
        for member, gram, root in zip(members, within, np.sqrt(across * (others @ across)), strict=True):
            own = scaled[member] * root
            gram += own @ own.T
        scaled *= across[scores]
        matrix -= scaled @ scaled.T
    for member, gram in zip(members, within, strict=True):
        matrix[np.ix_(member, member)] = gram
    return matrix
