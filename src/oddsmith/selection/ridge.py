"""Exact leave-one-out for linear models. One eigendecomposition serves many λ.

A row with leverage h and error e has the error e / (1 - h) when it is left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Hessian, scores_of
from oddsmith.partitions import Batch, InMemory, collect
from oddsmith.selection.leave_one_out import Removal, triangle_of
from oddsmith.selection.trials import Penalised, Trial, loss_sums, mean_and_error, stacked
from oddsmith.solvers import Settings, solve

# A decomposition made at one λ stays accurate for λ up to this many times greater.
_REACH = 1e9
# A search may yet go this much lower.
_HEADROOM = 1e3
_SLAB_ENTRIES = 4_000_000


class _Errors(NamedTuple):
    """Sums over rows for one λ."""

    held_out: Array
    training: float
    by_output: Array
    scores: list[Array]

    @classmethod
    def of(cls, batch: Batch, errors: Array, kept: Array, removal: Removal, keep: bool) -> "_Errors":
        """`kept` is 1 - h, for the weight that leaves."""
        weights = removal.weights(batch)[1]
        left_out = errors / kept[:, None]
        squares = np.square(left_out)
        training = float((weights @ np.square(errors)).mean())
        scores = [batch.targets + left_out] if keep else []
        return cls(loss_sums(squares.mean(axis=1), weights), training, weights @ squares, scores)

    def trial(self, strength: float, theta: Array, removal: Removal) -> Trial:
        weight = self.held_out[0]
        mean, error = mean_and_error(self.held_out, int(removal.cases.sum()))
        scores = np.vstack(self.scores) if self.scores else None
        training, by_output = self.training / weight, self.by_output / weight
        return Trial(strength, mean, error, training, theta, by_output, (), scores)


class _Spectrum(NamedTuple):
    """H(λ)⁻¹ = V diag(1 / (1 + (λ - strength) values)) V', in the Hessian's centred coordinates."""

    strength: float
    theta: Array
    vectors: Array
    values: Array


@dataclass
class TallRidge:
    """Works on the terms' Gram matrix."""

    problem: Penalised
    removal: Removal
    keeps_scores: bool = False
    _last: _Spectrum | None = None

    def __call__(self, strengths: Sequence[float]) -> list[Trial]:
        trials: list[Trial] = []
        while rest := strengths[len(trials) :]:
            if self._last is None or not self._reaches(rest[0]):
                self._last = self._spectrum(max(rest[0] / _REACH, rest[-1] / _HEADROOM))
            count = next((at for at, strength in enumerate(rest) if not self._reaches(strength)), len(rest))
            trials += self._trials(self._last, rest[:count])
        return trials

    def _reaches(self, strength: float) -> bool:
        return self._last is not None and self._last.strength <= strength <= 2 * _REACH * self._last.strength

    @cached_property
    def _penalty(self) -> Array:
        return self.problem.objectives(1.0, 0.0)[0].penalty.l2

    def _spectrum(self, strength: float) -> _Spectrum:
        objectives = self.problem.objectives(strength, 0.0)
        solutions, free = solve(objectives, Settings()), objectives[0].free
        # The curvature is the same everywhere, so the solver's factor is the one that is needed.
        factor = solutions[0].factor or triangle_of(Hessian.at(objectives[0], solutions[0].theta))
        half = factor.half_solve(np.eye(free.sum()))
        values, rotation = np.linalg.eigh(half * self._penalty[free, 0] @ half.T)
        vectors = np.zeros((len(free), len(values)))
        vectors[free] = half.T @ rotation
        return _Spectrum(strength, stacked(solutions), vectors, values.clip(min=0))

    def _trials(self, spectrum: _Spectrum, strengths: Sequence[float]) -> list[Trial]:
        design, extras = self.problem.design, np.array(strengths) - spectrum.strength
        shrinks = 1 / (1 + spectrum.values[:, None] * extras)
        pull = spectrum.vectors.T @ (self._penalty * spectrum.theta)
        thetas = []
        for extra, shrink in zip(extras, shrinks.T, strict=True):
            step = spectrum.vectors @ (extra * shrink[:, None] * pull)
            step[0] -= design.centre @ step[1:]
            thetas.append(spectrum.theta - step)
        vectors, centre, removal, keep = spectrum.vectors, design.centre, self.removal, self.keeps_scores

        def errors(batch: Batch) -> tuple[tuple[Any, ...], ...]:
            rotated = batch.block.shifted(centre).times(vectors[1:])
            rotated += vectors[0]
            leverages = shrinks.T @ np.square(rotated, out=rotated).T * removal.weights(batch)[0]
            scores = np.hsplit(scores_of(batch, np.hstack(thetas)), len(thetas))
            return tuple(
                tuple(_Errors.of(batch, each - batch.targets, kept, removal, keep))
                for each, kept in zip(scores, np.maximum(1 - leverages, 1e-14), strict=True)
            )

        sums = design.dataset.total(errors, width=(len(shrinks) + len(thetas) * thetas[0].shape[1]) // 4 + 1)
        found = zip(strengths, thetas, sums, strict=True)
        return [_Errors(*own).trial(strength, theta, removal) for strength, theta, own in found]


class WideRidge:
    """Works on the rows' Gram matrix, for more terms than rows. Every term must be penalised."""

    def __init__(self, problem: Penalised, removal: Removal, keeps_scores: bool = False) -> None:
        self.removal, self.keeps_scores = removal, keeps_scores
        objective = problem.objectives(1.0, 0.0)[0]
        self.has_intercept = objective.free[0]
        self.variances = np.where(objective.free[1:, None], 1 / objective.penalty.l2[1:], 0.0)
        self.rows = collect(problem.design.dataset, lambda batch: batch)
        segments = self.rows.parts
        self.weights = np.concatenate([each.weights_in(None) for each in segments])
        self.roots = np.sqrt(self.weights)
        self.aims = np.vstack(
            [each.targets - (0 if each.offsets is None else each.offsets) for each in segments]
        )
        self.means = self.weights @ self.aims / self.weights.sum() * self.has_intercept
        # The intercept fits its own direction fully at every λ, so only the others are decomposed.
        others = np.linalg.qr(self.roots[:, None], "complete")[0][:, int(self.has_intercept) :]
        weighted = others * self.roots[:, None]
        values, rotation = np.linalg.eigh(weighted.T @ _kernel(self.rows, self.variances) @ weighted)
        self.values, self.vectors = values.clip(min=1e-16 * values.max(initial=0)), others @ rotation
        self.projected = self.vectors.T @ (self.roots[:, None] * (self.aims - self.means))
        self.term_means = self._t_times(self.weights[:, None] / self.weights.sum())[:, 0] * self.has_intercept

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

        def sums(batch: Batch) -> tuple[Any, ...]:
            share = self.removal.weights(batch)[0] / np.maximum(batch.weights_in(None), 1e-300)
            kept = 1 - share + share * unfitted[batch.span]
            return tuple(_Errors.of(batch, errors[batch.span], kept, self.removal, self.keeps_scores))

        return _Errors(*self.rows.total(sums)).trial(strength, theta, self.removal)


def _kernel(rows: InMemory[Batch], variances: Array) -> Array:
    """X diag(variances) X', writing out only a slab of X at a time."""
    step, columns = max(1, _SLAB_ENTRIES // rows.n_terms), []
    for segment in rows.parts:
        for start in range(0, segment.block.n_rows, step):
            slab = segment.block.rows(start, min(start + step, segment.block.n_rows)).dense().T * variances
            columns.append(np.vstack(rows.total(partial(_times, matrix=slab))))
    return np.hstack(columns)


def _times(batch: Batch, matrix: Array) -> list[Array]:
    return [batch.block.times(matrix)]
