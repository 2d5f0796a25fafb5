"""Exact leave-one-out for linear models. One eigendecomposition serves many λ.

A row with leverage h and error e has the error e / (1 - h) when it is left out.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian, Objective, scores_of
from oddsmith.partitions import Batch, InMemory, collect
from oddsmith.selection.leave_one_out import Removal, triangle_of
from oddsmith.selection.path import at_strength
from oddsmith.selection.trials import Trial, stacked
from oddsmith.solvers import Settings, solve

# A decomposition made at one λ stays accurate for λ up to this many times greater.
_REACH = 1e9
# A search may yet go this much lower.
_HEADROOM = 1e3
_SLAB_ENTRIES = 4_000_000


def _expected_by(units: Sequence[Objective]) -> Callable[[Array], Array]:
    """From a batch's targets to the scores that would fit them exactly, as (rows, outputs)."""
    return partial(units[0].family.expected, outputs=np.array([unit.output for unit in units]))


def _sums(
    removal: Removal, batch: Batch, expected: Array, errors: Array, kept: Array, keeps_scores: bool
) -> Any:
    """`kept` is 1 - h, for the weight that leaves."""
    left_out = errors / kept[:, None]
    scores = [expected + left_out] if keeps_scores else []
    return removal.sums(batch, np.square(left_out), np.square(errors), *scores)


class _Spectrum(NamedTuple):
    """H(λ)⁻¹ = V diag(1 / (1 + (λ - strength) values)) V', in the Hessian's centred coordinates."""

    strength: float
    theta: Array
    vectors: Array
    values: Array

    def reaches(self, strength: float) -> bool:
        return self.strength <= strength <= 2 * _REACH * self.strength


class TallRidge:
    """Works on the terms' Gram matrix. `units` holds each target's objective at λ = 1."""

    def __init__(self, units: list[Objective], removal: Removal, keeps_scores: bool) -> None:
        self.units, self.removal, self.keeps_scores = units, removal, keeps_scores
        self._last: _Spectrum | None = None

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        trials: list[Trial] = []
        while rest := strengths[len(trials) :]:
            if self._last is None or not self._last.reaches(rest[0]):
                self._last = self._spectrum(max(rest[0] / _REACH, rest[-1] / _HEADROOM))
            trials += self._trials(self._last, [*takewhile(self._last.reaches, rest)])
        return trials

    def _spectrum(self, strength: float) -> _Spectrum:
        objectives = [at_strength(unit, strength) for unit in self.units]
        solutions, free = solve(objectives, Settings()), objectives[0].free
        # The curvature is the same everywhere, so the solver's factor is the one that is needed.
        factor = solutions[0].factor or triangle_of(Hessian.at(objectives[0], solutions[0].theta))
        half = factor.half_solve(np.eye(free.sum()))
        values, rotation = np.linalg.eigh(half * self.units[0].penalty.l2[free, 0] @ half.T)
        vectors = np.zeros((len(free), len(values)))
        vectors[free] = half.T @ rotation
        return _Spectrum(strength, stacked(solutions), vectors, values.clip(min=0))

    def _trials(self, spectrum: _Spectrum, strengths: Sequence[float]) -> list[Trial]:
        design, extras = self.units[0].design, np.array(strengths) - spectrum.strength
        shrinks = 1 / (1 + spectrum.values[:, None] * extras)
        gradient = spectrum.vectors.T @ (self.units[0].penalty.l2 * spectrum.theta)
        steps = spectrum.vectors @ ((shrinks * extras).T[:, :, None] * gradient)
        steps[:, 0] -= design.centre @ steps[:, 1:]
        thetas = list(spectrum.theta - steps)
        vectors, centre, removal, keep = spectrum.vectors, design.centre, self.removal, self.keeps_scores
        expected_of = _expected_by(self.units)

        def errors(batch: Batch) -> tuple[Any, ...]:
            rotated = batch.block.shifted(centre).times(vectors[1:])
            rotated += vectors[0]
            leverages = shrinks.T @ np.square(rotated, out=rotated).T * removal.weights(batch)[0]
            by_strength = np.hsplit(scores_of(batch, np.hstack(thetas)), len(thetas))
            pairs = zip(by_strength, np.maximum(1 - leverages, 1e-14), strict=True)
            y = expected_of(batch.targets)
            return tuple(_sums(removal, batch, y, scores - y, kept, keep) for scores, kept in pairs)

        sums = design.dataset.total(errors, width=(len(shrinks) + len(thetas) * thetas[0].shape[1]) // 4 + 1)
        return [*map(removal.trial, strengths, thetas, sums)]


class WideRidge:
    """Works on the rows' Gram matrix, for more terms than rows. Every term must be penalised."""

    def __init__(self, units: list[Objective], removal: Removal, keeps_scores: bool) -> None:
        unit, expected_of = units[0], _expected_by(units)
        self.removal, self.keeps_scores, has_intercept = removal, keeps_scores, int(unit.free[0])
        self.variances = np.where(unit.free[1:, None], 1 / unit.penalty.l2[1:], 0.0)
        self.rows = collect(unit.dataset, lambda batch: batch)
        weights = np.concatenate([each.weights_in(None) for each in self.rows.parts])
        self.expected = targets = np.vstack([expected_of(each.targets) for each in self.rows.parts])
        if offsets := [each.offsets for each in self.rows.parts if each.offsets is not None]:
            targets = targets - np.vstack(offsets)
        shares = has_intercept * weights / weights.sum()
        self.roots, self.means = np.sqrt(weights), shares @ targets
        self.term_means = self._t_times(shares[:, None])[:, 0]
        # The intercept fits its own direction fully at every λ, so only the others are decomposed.
        others = np.linalg.qr(self.roots[:, None], "complete")[0][:, has_intercept:]
        weighted = others * self.roots[:, None]
        values, rotation = np.linalg.eigh(weighted.T @ _kernel(self.rows, self.variances) @ weighted)
        self.values, self.vectors = values.clip(min=1e-16 * values.max(initial=0)), others @ rotation
        self.projected = self.vectors.T @ (self.roots[:, None] * (targets - self.means))

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        return [self._trial(strength) for strength in strengths]

    def _t_times(self, residuals: Array) -> Array:
        return self.rows.total(lambda batch: batch.block.t_times(residuals[batch.span]))

    def _trial(self, strength: float) -> Trial:
        penalty = max(strength, 1e-14 * self.values.max(initial=1e-200))
        duals = self.vectors @ (self.projected / (self.values + penalty)[:, None])
        coefficients = self.variances * self._t_times(duals * self.roots[:, None])
        theta = np.vstack([self.means - self.term_means @ coefficients, coefficients])
        errors = -penalty * duals / np.where(self.roots > 0, self.roots, 1.0)[:, None]
        unfitted = np.square(self.vectors) @ (penalty / (self.values + penalty))

        def sums(batch: Batch) -> Any:
            share = self.removal.weights(batch)[0] / np.maximum(batch.weights_in(None), 1e-300)
            kept = 1 - share + share * unfitted[batch.span]
            rows = batch.span
            return _sums(self.removal, batch, self.expected[rows], errors[rows], kept, self.keeps_scores)

        return self.removal.trial(strength, theta, self.rows.total(sums))


def _kernel(rows: InMemory[Batch], variances: Array) -> Array:
    """X diag(variances) X', writing out only a slab of X at a time."""
    step, columns = max(1, _SLAB_ENTRIES // rows.n_terms), []
    for part in rows.parts:
        for start in range(0, part.block.n_rows, step):
            slab = part.block.rows(start, min(start + step, part.block.n_rows)).dense().T * variances
            columns.append(np.vstack(rows.total(partial(_times, matrix=slab))))
    return np.hstack(columns)


def _times(batch: Batch, matrix: Array) -> list[Array]:
    return [batch.block.times(matrix)]
