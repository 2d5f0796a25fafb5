"""The objective's second derivative at one point, from all rows or from a sample.

It is kept in centred coordinates, whose intercept is that of the terms less `design.centre`.
`design.centred` carries a gradient into them, and `design.uncentred` carries a step back.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.families import Family
from oddsmith.objective.curved_rows import Change, centred_rows, chooser, curvature_of, curver
from oddsmith.objective.gathered import Gathered
from oddsmith.objective.objective import Objective, Point
from oddsmith.partitions import Batch, Dataset, collect

Parts = Callable[[Batch], Iterator[Array]]
"""Row weights for each of the loss's contrasts."""

_DENSE_ENTRIES = 2_000_000


def bordered_gram(block: Block, weights: Array) -> Array:
    """[1 X]' diag(weights) [1 X]."""
    return bordered(*_gram_sums(block, weights))


def _gram_sums(block: Block, weights: Array) -> tuple[float, Array, Array]:
    return weights.sum(), block.t_times(weights[:, None])[:, 0], block.gram(weights)


def _coupled_sums(family: Family, batch: Batch, block: Block) -> tuple[float, Array, Array]:
    terms = np.empty(
        (block.n_rows, 1 + block.n_terms), order="F"
    )  # so that each operation runs down a column
    terms[:, 0], terms[:, 1:] = 1.0, block.dense()
    product = family.hessian_times(curvature_of(batch), terms)
    gram = terms.T @ (product if batch.weights is None else product * batch.weights[:, None])
    return gram[0, 0], gram[0, 1:], gram[1:, 1:]


def bordered(corner: float, edge: Array, inner: Array) -> Array:
    gram = np.empty((len(edge) + 1, len(edge) + 1))
    gram[0, 0], gram[0, 1:], gram[1:, 0], gram[1:, 1:] = corner, edge, edge, inner
    return gram


@dataclass
class Hessian:
    objective: Objective
    theta: Array
    rows: Dataset
    curve: Change | None
    """Gives a batch of `rows` its weights and curvature. None where they have those, and are centred."""
    single: bool = False
    complete: bool = True
    """Whether no row was left out."""

    gathered: Gathered | None = None
    """The rows with their curvature, where they are few and have one score each."""

    @classmethod
    def exact(cls, objective: Objective, point: Point, single: bool = False) -> "Hessian":
        design, family, curve = objective.design, objective.family, curver(objective, point)
        hessian, gathered = cls(objective, point.theta, design.dataset, curve, single), design.gathered
        if gathered and not (single or design.is_off_centre or family.width > 1 or family.couples_rows):
            hessian.gathered = Gathered(gathered.columns, curve(gathered.batch))
        return hessian

    @classmethod
    def at(cls, objective: Objective, theta: Array) -> "Hessian":
        """The exact one at theta."""
        gathered = None if objective.family.quadratic else objective.design.gathered
        return cls.exact(objective, Point(theta, 0.0, theta, gathered and gathered.scores(theta)))

    @classmethod
    def sampled(cls, objective: Objective, point: Point, size: int, single: bool, pilot: bool) -> "Hessian":
        """From about `size` rows of the dataset or its pilot, drawn in proportion to their curvature."""
        design = objective.design
        source = design.pilot_rows if pilot and design.pilot_rows else design.dataset
        point = point._replace(scores=None) if pilot else point
        if pilot and size >= 1.5 * source.n_rows:  # nearly every row would be drawn, so copy none
            return replace(cls.exact(objective, point, single), rows=source, complete=False)
        choose = chooser(objective, point.theta, curver(objective, point), size, single, pilot)
        rows = collect(source, choose, size / source.n_rows)
        return cls(objective, point.theta, rows, None, single, complete=False)

    @property
    def curved(self) -> Change:
        """Makes a batch of `rows` ready for sums: with its curvature, centred, and in the right precision."""
        curve, centre, single = self.curve, self.objective.design.centre, self.single
        return _unchanged if curve is None else lambda batch: centred_rows(curve(batch), centre, single)

    def kept(self) -> "Hessian":
        """The same Hessian, with each row's curvature worked out once for many products."""
        if self.curve is None:
            return self
        rows = collect(self.rows, self.curved, 0.0) if self.rows.resident else self.rows.mapped(self.curved)
        rows.count = self.rows.count
        return Hessian(self.objective, self.theta, rows, None, self.single, self.complete)

    def grams(self, parts: Parts | None = None, terms: Array | None = None) -> tuple[Array, ...]:
        """The bordered Gram matrix of the terms (by default all) for each of the family's contrasts."""
        if self.gathered and parts is None and terms is None:
            self.rows.count.passes += 1
            batch = self.gathered.batch
            curvature = curvature_of(batch)[:, 0]
            return (self.gathered.gram(curvature if batch.weights is None else curvature * batch.weights),)
        objective = self.objective
        if not (objective.family.quadratic and self.rows is objective.dataset) or parts or terms is not None:
            return self._summed_grams(parts, terms)
        known, key = objective.design.constant_grams, (objective.fold, self.single)
        if key not in known:
            (known[key],) = self._summed_grams(parts, terms)
        return (known[key].copy(),)

    def _summed_grams(self, parts: Parts | None, terms: Array | None) -> tuple[Array, ...]:
        family, curved = self.objective.family, self.curved
        is_coupled, parts = family.couples_rows and parts is None, parts or self._parts()

        def sums(batch: Batch) -> tuple[tuple[float, Array, Array], ...]:
            batch = curved(batch)
            block = batch.block if terms is None else batch.block.columns(terms)
            if is_coupled:
                return (_coupled_sums(family, batch, block),)
            return tuple(_gram_sums(block, weights) for weights in parts(batch))

        size = self.rows.n_terms if terms is None else len(terms)
        width = 1 + size // 8 if is_coupled else family.width
        return tuple(bordered(*total) for total in self.rows.total(sums, width=width, result_size=size**2))

    def average_gram(self, terms: Array | None) -> Array:
        """The bordered Gram matrix under the curvature of an average score."""
        family = self.objective.family

        def parts(batch: Batch) -> Iterator[Array]:
            yield batch.weights_in(None) * family.diagonal(curvature_of(batch)).mean(axis=1)

        return self.grams(parts, terms)[0]

    def _parts(self) -> Parts:
        # The function must not hold `self`, which would send the dataset along to a cluster's workers.
        family = self.objective.family
        return lambda batch: (
            part * batch.weights_in(None) for part in family.contrast_weights(curvature_of(batch))
        )

    def matrix(self, parts: Parts | None = None) -> Array:
        """The Hessian in the free terms and the loss's basis, term by term."""
        family, free = self.objective.family, self.objective.free
        grams = self.grams(parts)
        if not self.objective.is_all_free:
            grams = tuple(gram.compress(free, 0).compress(free, 1) for gram in grams)
        matrix = grams[0]
        if family.width > 1:
            contrasts = family.contrasts @ family.basis
            blocks = np.tensordot(np.array(grams), contrasts[:, :, None] * contrasts[:, None, :], (0, 0))
            matrix = blocks.transpose(0, 2, 1, 3).reshape([len(matrix) * family.basis.shape[1]] * 2)
        penalty, size = self.objective.penalty, family.basis.shape[1]
        l2 = self.objective.unknowns(penalty.l2) if family.width == 1 else penalty.l2[free, 0].repeat(size)
        matrix.flat[:: len(matrix) + 1] += l2
        if penalty.blocks:
            penalty.add_blocks(matrix, np.flatnonzero(free).repeat(size), np.arange(len(matrix)) % size)
        return matrix

    def triangle(self, parts: Parts | None = None) -> Array:
        """R with R'R = `matrix()`, by QR of the rows themselves, which keeps twice the digits."""
        if self.objective.family.couples_rows and parts is None:
            return _root(self.matrix())
        curved, parts, free = self.curved, parts or self._parts(), self.objective.free
        contrasts = self.objective.family.contrasts @ self.objective.family.basis
        size = int(free.sum())
        step = max(_DENSE_ENTRIES // len(free) // 8, 4 * size)

        def reduced(batch: Batch) -> tuple[_Triangle, ...]:
            triangles = (_Triangle(np.zeros((0, size))),) * len(contrasts)
            for span in batch.spans([*range(0, batch.n_rows, step), batch.n_rows]):
                piece = curved(batch.rows(*span))
                terms = np.column_stack([np.ones(piece.block.n_rows), piece.block.dense()])[:, free]
                triangles = tuple(
                    triangle + _Triangle((terms * np.sqrt(weights)[:, None])[weights > 0])
                    for triangle, weights in zip(triangles, parts(piece), strict=True)
                )
            return triangles

        # Each contrast's rows are reduced in the terms alone, which are far fewer than the unknowns.
        found = self.rows.total(reduced, result_size=size**2)
        whole = _Triangle(np.kron(self.objective.penalty.root(free), np.eye(contrasts.shape[1])))
        for triangle, contrast in zip(found, contrasts, strict=True):
            whole += _Triangle(np.kron(triangle.rows, contrast[None]))
        return whole.rows

    def times(self, step: Array) -> Array:
        """The Hessian times a step in all terms and scores. Call `kept` first."""
        family = self.objective.family

        def sums(batch: Batch) -> tuple[Array, Array]:
            change = batch.block.times(step[1:])
            change += step[0]
            product = family.hessian_times(curvature_of(batch), change)
            if batch.weights is not None:
                product *= batch.weights[:, None]
            return product.sum(axis=0), batch.block.t_times(product)

        intercept, terms = self.rows.total(sums, width=family.width, result_size=step.size)
        product = self.objective.penalty.times(step)
        product[0] = intercept
        product[1:] += terms
        return product

    def weighted_moments(self) -> tuple[Array, Array, Array]:
        """For each score, the total curvature, and each term's mean and centred sum of squares under it."""
        family, curved = self.objective.family, self.curved

        def sums(batch: Batch) -> tuple[Array, Array, Array]:
            batch = curved(batch)
            weights = family.diagonal(curvature_of(batch)) * batch.weights_in(None)[:, None].astype(
                np.float64
            )
            return weights.sum(axis=0), *batch.block.power_sums(weights)

        total, first, second = self.rows.total(sums, width=family.width, result_size=self.theta.size)
        total = np.maximum(total, 1e-300)
        mean = first / total if self.objective.free[0] else np.zeros_like(first)
        return total, mean, np.maximum(second - mean * first, 1e-7 * second)


def _root(matrix: Array) -> Array:
    """A triangular R with R'R = the matrix, which may be singular."""
    lengths = np.sqrt(matrix.diagonal().clip(1e-300))
    values, vectors = np.linalg.eigh(matrix / lengths / lengths[:, None])
    return np.asarray(np.linalg.qr((vectors * np.sqrt(values.clip(1e-16))).T * lengths, mode="r"))


class _Triangle:
    """Rows that stand for their own Gram matrix. Adding two stacks them and reduces them by QR."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    def __add__(self, other: "_Triangle") -> "_Triangle":
        return _Triangle(np.asarray(np.linalg.qr(np.vstack([self.rows, other.rows]), mode="r")))


def _unchanged(batch: Batch) -> Batch:
    return batch
