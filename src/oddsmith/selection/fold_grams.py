"""Cross-validating least squares on each fold's Gram matrix, so that the rows are read once for all λ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.objective import Design, Objective, Penalty
from oddsmith.objective.gram import bordered_gram
from oddsmith.partitions import TEST, TRAIN, Batch
from oddsmith.solvers.l1.gram import Gram
from oddsmith.solvers.l1.subproblem import ENTERING, Subproblem, by_active_set

_MOST_TERMS = 1500
_MOST_ENTRIES = 20_000_000
# A guess at the next λ's active set is mended this often, before the sure and slower method takes over.
_GUESSES = 4
_LONGEST_RUN = 16
# Under an L2 penalty each λ of a run needs a matrix of its own, so a run has about this many entries.
_RUN_ENTRIES = 4000


@dataclass(frozen=True)
class FoldGrams:
    """[1 X y]' W [1 X y] of each fold's training rows and test rows, for one target."""

    training: Array
    test: Array
    centre: Array
    """What was subtracted from X, and last from y."""

    @staticmethod
    def suits(design: Design, n_folds: int) -> bool:
        terms = design.dataset.n_terms
        return terms <= _MOST_TERMS and n_folds * terms**2 <= _MOST_ENTRIES

    @classmethod
    def of(cls, design: Design) -> "FoldGrams":
        """From rows that carry their roles."""
        weight, total = design.survey.total(_target_sums)
        centre = np.append(design.centre, total / weight if design.intercept and weight else 0.0)
        size = len(centre) ** 2
        return cls(*design.dataset.total(partial(_fold_sums, centre=centre), result_size=size), centre)

    def paths(self, units: list[list[Objective]], strengths: Sequence[float]) -> tuple[Array, Array]:
        """For each λ and fold, its theta and its mean squared error. `units` are the objectives at λ = 1."""
        thetas = np.zeros((len(units), len(strengths), len(self.centre) + 1))
        for (unit,), gram, own in zip(units, self.training, thetas, strict=True):
            free = np.flatnonzero(unit.free)
            lasso = _GramLasso.of(gram[np.ix_(free, free)], gram[free, -1], unit.penalty.of_rows(free))
            own[:, free] = lasso.path(np.array(strengths))
        thetas[:, :, -1] = -1.0  # with this as the coefficient of y, a row's score is its error
        errors = ((thetas @ self.test) * thetas).sum(axis=2).clip(min=0) / self.test[:, :1, 0]
        thetas[:, :, 0] -= thetas[:, :, 1:] @ self.centre
        return thetas.swapaxes(0, 1)[:, :, :-1, None], errors.T


def _less_offsets(batch: Batch) -> Array:
    """What the terms of a least-squares fit have to explain."""
    return batch.targets if batch.offsets is None else batch.targets - batch.offsets


def _target_sums(batch: Batch) -> tuple[float, float]:
    weights = batch.weights_in(None)
    return float(weights.sum()), float(weights @ _less_offsets(batch)[:, 0])


def _fold_sums(batch: Batch, centre: Array) -> tuple[Array, Array]:
    def gram(is_chosen: Array) -> Array:
        rows, matrix = np.flatnonzero(is_chosen), np.zeros((len(centre) + 1, len(centre) + 1))
        if len(rows):
            is_run = rows[-1] - rows[0] == len(rows) - 1  # which needs no copy
            own = batch.rows(int(rows[0]), int(rows[-1]) + 1) if is_run else batch.take(rows)
            block = own.block.shifted(centre[:-1]) if centre[:-1].any() else own.block
            weights, y = own.weights_in(None), _less_offsets(own)[:, 0] - centre[-1]
            matrix[:-1, :-1] = bordered_gram(block, weights)
            cross = [weights @ y], block.t_times((weights * y)[:, None])[:, 0], [weights @ (y * y)]
            matrix[-1] = matrix[:, -1] = np.concatenate(cross)
        return matrix

    assert batch.roles is not None
    is_test, is_training = batch.roles == TEST, batch.roles == TRAIN
    tests = np.array([gram(fold) for fold in is_test.T])
    if (is_test.sum(axis=1) == 1).all() and (is_test | is_training).all():
        # As in K folds, each trains on the others' test rows.
        return np.tensordot(1 - np.eye(len(tests)), tests, 1), tests
    return np.array([gram(fold) for fold in is_training.T]), tests


@dataclass(frozen=True)
class _GramLasso:
    """θ'Gθ / 2 - c'θ + λ (Σ l1 |θ| + Σ l2 θ² / 2), within bounds.

    While the active set and its signs stay the same, the optimum is the answer to linear equations,
    which are solved and checked for a run of λ at once.
    """

    gram: Array
    cross: Array
    l1: Array
    l2: Array
    lower: Array
    upper: Array

    @classmethod
    def of(cls, gram: Array, cross: Array, penalty: Penalty) -> "_GramLasso":
        diagonal = gram.diagonal()
        damped = gram + np.diag(np.where(diagonal > 0, Gram.nudge * diagonal, 1.0))
        limits = penalty.bounds or [np.full_like(penalty.l1, side * np.inf) for side in (-1, 1)]
        return cls(damped, cross, *(column[:, 0] for column in (penalty.l1, penalty.l2, *limits)))

    def path(self, strengths: Array) -> Array:
        thetas = np.zeros((len(strengths) + 1, len(self.cross)))  # row 0 is the start
        signs, done, guesses = 1.0 * (self.l1 == 0), 0, 0
        while done < len(strengths):
            found, signs = self._on_face(signs, strengths[done:])
            guesses = 0 if len(found) else guesses + 1
            if guesses == _GUESSES:
                found, guesses = self._by_active_set(strengths[done], thetas[done])[None], 0
                signs = np.sign(found[0])
            thetas[done + 1 : done + 1 + len(found)] = found
            done += len(found)
        return thetas[1:]

    def _on_face(self, signs: Array, strengths: Array) -> tuple[Array, Array]:
        """The optimum at the first λ, for as long as it has these signs; and a guess at the next signs."""
        face = signs.nonzero()[0]
        rows, l2 = self.gram.take(face, 0), self.l2[face]
        matrix, has_l2 = rows.take(face, 1), l2.any()
        length = min(_LONGEST_RUN, 1 + _RUN_ENTRIES // (matrix.size + 1)) if has_l2 else _LONGEST_RUN
        run = strengths[:length, None]
        right = self.cross[face] - run * (self.l1 * signs)[face]
        if has_l2:
            solved = np.linalg.solve(matrix + run[:, :, None] * np.diag(l2), right[:, :, None])[:, :, 0]
        else:
            solved = np.linalg.solve(matrix, right.T).T
        thetas = np.zeros((len(run), len(signs)))
        thetas[:, face] = solved
        descents = self.cross - solved @ rows
        has_room = np.where(descents > 0, self.upper, self.lower) != 0
        enters = (signs == 0) & has_room & (np.abs(descents) > ENTERING * run * self.l1)
        leaves = (thetas * signs * self.l1 < 0) | (thetas < self.lower) | (thetas > self.upper)
        wrong = (enters | leaves).any(axis=1).nonzero()[0]
        if not len(wrong):
            return thetas, signs
        first = wrong[0]
        return thetas[:first], np.where(enters[first], np.sign(descents[first]), signs * ~leaves[first])

    def _by_active_set(self, strength: float, start: Array) -> Array:
        ridge = strength * self.l2
        gradient = self.gram @ start + ridge * start - self.cross
        terms = ridge, strength * self.l1, self.gram.diagonal(), self.lower, self.upper
        return by_active_set(Gram(self.gram), Subproblem(start, gradient, *terms), start).point
