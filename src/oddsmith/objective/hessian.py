"""The objective's second derivative at one point, from all rows or from a sample.

It is kept in centred coordinates, whose intercept is that of the terms less `design.centre`.
`design.centred` carries a gradient into them, and `design.uncentred` carries a step back.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective.curvature_sample import sampler
from oddsmith.objective.curved_rows import BatchMap, centred_batch, curvature_at, curvature_of
from oddsmith.objective.gathered import Gathered
from oddsmith.objective.gram import GramRoot, GramSums, interleaved, triangular_root
from oddsmith.objective.objective import Objective, Point
from oddsmith.partitions import Batch, Dataset, collect

Parts = Callable[[Batch], Iterator[Array]]
"""Row weights for each of the loss's contrasts."""

# QR takes in rows by pieces of about this many entries.
_QR_ENTRIES = 250_000
# A sample this many times the size of its source would hold nearly every row.
_OVERDRAWN = 1.5
_SINGLE_ROUNDING, _ROUNDING_PER_ROW = 1e-5, 2e-16


@dataclass
class Hessian:
    objective: Objective
    theta: Array
    rows: Dataset
    curve: BatchMap | None
    """Gives a batch of `rows` its weights and curvature. None where they have those, and are centred."""
    single: bool = False
    complete: bool = True
    """Whether no row was left out."""

    gathered: Gathered | None = None
    """The rows with their curvature, where they are few and have one score each."""

    @classmethod
    def exact(cls, objective: Objective, point: Point, single: bool = False) -> "Hessian":
        design, family, curve = objective.design, objective.family, curvature_at(objective, point)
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
        if pilot and design.pilot_rows:
            source, point, thin = design.pilot_rows, point._replace(scores=None), np.empty(0, np.intp)
            if size >= _OVERDRAWN * source.n_rows:
                return replace(cls.exact(objective, point, single), rows=source, complete=False)
        else:
            source, thin = design.dataset, design.thin_terms
        rows = collect(source, sampler(objective, point, size, single, thin), size / source.n_rows)
        return cls(objective, point.theta, rows, None, single, complete=False)

    @property
    def rounding(self) -> float:
        """The share of its diagonal by which `matrix` may be off. Sums of like numbers all round one way."""
        return _SINGLE_ROUNDING if self.single else _ROUNDING_PER_ROW * self.rows.n_rows

    @property
    def curved(self) -> BatchMap:
        """Makes a batch of `rows` ready for sums: with its curvature, centred, and in the right precision."""
        curve, centre, single = self.curve, self.objective.design.centre, self.single
        return _unchanged if curve is None else lambda batch: centred_batch(curve(batch), centre, single)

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

        def sums(batch: Batch) -> tuple[GramSums, ...]:
            batch = curved(batch)
            block = batch.block if terms is None else batch.block.columns(terms)
            if is_coupled:
                return (GramSums.of_sets(block, batch.weights, family, curvature_of(batch)),)
            return tuple(GramSums.of(block, weights) for weights in parts(batch))

        size = self.rows.n_terms if terms is None else len(terms)
        width = 1 + size // 8 if is_coupled else family.width  # coupled rows make copies of all their terms
        return tuple(total.bordered() for total in self.rows.total(sums, width=width, result_size=size**2))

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
        matrix = interleaved(family, grams) if family.width > 1 else grams[0]
        penalty, size = self.objective.penalty, family.basis.shape[1]
        l2 = self.objective.unknowns(penalty.l2) if family.width == 1 else penalty.l2[free, 0].repeat(size)
        matrix.flat[:: len(matrix) + 1] += l2
        if penalty.blocks:
            penalty.add_blocks(matrix, np.flatnonzero(free).repeat(size), np.arange(len(matrix)) % size)
        return matrix

    def triangle(self, parts: Parts | None = None) -> Array:
        """R with R'R = `matrix()`, by QR of the rows themselves, which keeps twice the digits."""
        if self.objective.family.couples_rows and parts is None:
            return triangular_root(self.matrix())
        curved, parts, free = self.curved, parts or self._parts(), self.objective.free
        contrasts = self.objective.family.contrasts @ self.objective.family.basis
        size = int(free.sum())
        step = max(_QR_ENTRIES // len(free), 4 * size)

        def reduced(batch: Batch) -> tuple[GramRoot, ...]:
            triangles = (GramRoot(np.zeros((0, size))),) * len(contrasts)
            for span in batch.spans([*range(0, batch.n_rows, step), batch.n_rows]):
                piece = curved(batch.rows(*span))
                terms = np.column_stack([np.ones(piece.block.n_rows), piece.block.dense()])[:, free]
                triangles = tuple(
                    triangle + GramRoot((terms * np.sqrt(weights)[:, None])[weights > 0])
                    for triangle, weights in zip(triangles, parts(piece), strict=True)
                )
            return triangles

        # Each contrast's rows are reduced in the terms alone, which are far fewer than the unknowns.
        found = self.rows.total(reduced, result_size=size**2)
        whole = GramRoot(np.kron(self.objective.penalty.root(free), np.eye(contrasts.shape[1])))
        for triangle, contrast in zip(found, contrasts, strict=True):
            whole += GramRoot(np.kron(triangle.rows, contrast[None]))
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
            weights = family.diagonal(curvature_of(batch)).astype(np.float64, copy=False)
            if batch.weights is not None:
                weights = weights * batch.weights[:, None]
            return weights.sum(axis=0), *batch.block.power_sums(weights)

        total, first, second = self.rows.total(sums, width=family.width, result_size=self.theta.size)
        total = np.maximum(total, 1e-300)
        mean = first / total if self.objective.free[0] else np.zeros_like(first)
        return total, mean, np.maximum(second - mean * first, 1e-7 * second)


def _unchanged(batch: Batch) -> Batch:
    return batch
