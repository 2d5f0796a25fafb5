"""What every likelihood provides: to the solvers, to a fitted model, and to its statistics."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from oddsmith.arrays import Array, namespace
from oddsmith.errors import InputError
from oddsmith.partitions import Batch
from oddsmith.terms.expression import Constant, Expression


class Family(ABC):
    """The defaults suit a classifier with one score per row.

    A row's Hessian in its scores is Σ weight · c c', over the `contrasts` c and their
    `contrast_weights`. No weight is negative, so each part is a plain weighted Gram matrix.
    The loss must be convex in the scores, and never negative, because gaps are shares of it.
    """

    kind: ClassVar[str]
    """Its name in the model file. Other code asks a family what it needs to know, never which one it is."""
    title: ClassVar[str]
    loss_name: ClassVar[str] = "log loss"
    has_classes: ClassVar[bool] = True
    has_odds: ClassVar[bool] = True
    """Whether scores are log odds. Otherwise they are in the target's units."""
    has_event: ClassVar[bool] = False
    """Whether its one score is the log odds of the second of two classes, which a threshold decides."""
    has_dispersion: ClassVar[bool] = False
    """Whether the noise's variance is estimated, so that tests follow t and F."""
    fits_classes_apart: ClassVar[bool] = False
    """Whether each class has a model of its own, so that no one likelihood covers them all."""
    base_scores: ClassVar[int] = 0
    """1 where only differences of scores matter, so that the other classes are reported against the first."""
    keeps_class_order: ClassVar[bool] = False
    """Whether its classes stay in their own order, even under scikit-learn's names."""
    compares_within_sets: ClassVar[bool] = False
    """Whether a score means something only beside others of its set, so that no class is predicted."""
    takes_class_codes: ClassVar[bool] = True
    """Whether a classifier's rows reach the solver with just a class code as their target."""
    rivals_apply: ClassVar[bool] = True
    """Whether λ and curves can be chosen for it, so that a verdict can compare with them."""
    rows_per_case: ClassVar[int] = 1
    """How many rows `arranged` makes of each."""
    separated_unit: ClassVar[tuple[str, str]] = "row", "rows"
    """What a row of `as_two_classes` is, in the singular and the plural."""

    dual_sweep: ClassVar[str] = ""
    """Its kernel in blocks/row_sweeps.py, if it has one. Only speed on wide sparse rows depends on it."""

    width = 1
    """Scores per row."""
    quadratic = False
    """Whether the curvature is the same everywhere."""
    couples_rows = False
    """Whether a loss belongs to a set of rows (`Batch.sets`). Its Hessian then comes from `hessian_times`."""
    largest_curvature = 1.0
    contrasts: Array = np.ones((1, 1))
    basis: Array = np.ones((1, 1))
    """Orthonormal columns that span the changes of score to which the loss responds."""

    cuts: Array = np.empty(0)
    """The cut-points between ordered classes, which take the intercept's place."""
    own_terms = 0
    """How many unpenalised terms `arranged` puts after the model's."""

    @classmethod
    def of(cls, n_classes: int) -> Self:
        return cls()

    def with_cuts(self, cuts: Array) -> Self:
        return self

    def arranged(self, batch: Batch) -> Batch:
        """Encoded rows, laid out as the methods below take them."""
        return batch

    def fitted(self, theta: Array) -> tuple[Self, Array]:
        """A model's family and theta, from a solution for arranged rows."""
        return self, theta

    def cut_positions(self, targets: Array) -> Array:
        """The cut-point that each arranged row is measured against."""
        raise NotImplementedError

    def cut_changes(self, theta: Array) -> Array:
        """How far a change in theta, or each of a stack, moves the cut-points."""
        return theta[..., :0, :]

    def as_two_classes(self, batch: Batch, scores: Array) -> Batch:
        """Where rows are coupled or have no class code: rows of two classes that separate when these do.

        `scores` are those of the fit that seems to diverge.
        """
        raise NotImplementedError

    def saturated(self, targets: Array) -> Array:
        """Each row's least loss, above the log of the ways to order its outcomes. A single one has none."""
        return np.zeros((2, len(targets)))

    def outputs(self, n_classes: int, n_targets: int) -> Sequence[int]:
        """A separate model, of `width` scores, is fitted for each."""
        return [1]

    @abstractmethod
    def expected(self, targets: Array, outputs: Array) -> Array:
        """The targets as `value_and_gradient` takes them, for the models of `outputs` side by side."""

    @abstractmethod
    def value_and_gradient(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        """Each row's loss (a column per model) and its derivative in each score."""

    @abstractmethod
    def curvature(self, scores: Array, targets: Array) -> Array:
        """The state from which the methods below get second derivatives, with a row for each row."""

    @abstractmethod
    def null_scores(self, totals: Array, output: int) -> Array:
        """The best constant scores, given each class's total weight."""

    def diagonal(self, curvature: Array) -> Array:
        """The second derivative in each score."""
        return curvature

    def hessian_times(self, curvature: Array, change: Array) -> Array:
        """Each row's Hessian times a change in its scores; with one score, times each column of changes."""
        product: Array = curvature * change
        return product

    def curvature_drift(self, curvature: Array, change: Array) -> Array:
        """The most by which a change in the scores moves the logarithm of each row's curvature.

        The proof of convergence rests on this. The default holds wherever the third derivative is no
        larger than the second (Bach 2010, "Self-concordant analysis for logistic regression").
        """
        drifts: Array = np.abs(change[:, 0])
        return drifts

    def is_curved(self, curvature: Array) -> Array:
        """Which rows have any curvature left, to the precision of a float."""
        return np.asarray(self.diagonal(curvature)[:, 0] > 0)

    def first_step_length(self, gain: float, totals: Array, output: int) -> float:
        """How far to try along a Newton step from the null model that expects this `gain`."""
        return 1.0

    def contrast_weights(self, curvature: Array) -> Iterator[Array]:
        yield curvature[:, 0]

    def contrast_sides(self, targets: Array, output: int) -> Iterator[Array]:
        """For each contrast, +1 on rows whose loss falls for ever along it, -1 against it, else 0."""
        yield np.zeros(len(targets))

    def null_deviances(self, totals: Array, intercept: bool) -> Array | None:
        """Of each output's model with no terms or offset, where the classes' total weights settle it."""
        return None

    def require_probabilities(self) -> None:
        if self.compares_within_sets:
            raise InputError(
                "A matched model has no intercept, so it gives no probabilities, only scores that compare "
                "the rows of a set. Use its odds ratios, or the scores from predict."
            )

    def probabilities(self, scores: Array) -> Array:
        """A column for each class."""
        probabilities: Array = namespace(scores).exp(self.log_probabilities(scores))
        return probabilities

    def log_probabilities(self, scores: Array) -> Array:
        self.require_probabilities()
        raise NotImplementedError

    def class_scores(self, scores: Sequence[Expression]) -> list[Expression]:
        """For export: each class's log probability, give or take one number for the whole row."""
        return [Constant(0.0), *scores] if len(scores) == 1 else list(scores)

    def class_codes(self, scores: Array, threshold: float) -> Array:
        """The class that each row is predicted to have."""
        self.require_probabilities()
        best: Array = namespace(scores).argmax(scores, axis=1)
        return best

    def row_losses(self, scores: Array, targets: Array) -> Array:
        """The loss by which whole models are compared, which `loss_name` names."""
        return np.asarray(-self.log_probabilities(scores)[np.arange(len(targets)), targets])

    def log_likelihood_gain(self, before: float, after: float, cases: float) -> float:
        """What a fall in the mean of `row_losses` is worth over all the rows, in nats."""
        return cases * (before - after)

    def response(self, scores: Array) -> tuple[Array, Array]:
        """The inverse link of one output, as (rows, R), and its derivative in the scores, as (rows, R, K)."""
        raise NotImplementedError

    def response_hessian_times(self, response: Array, derivative: Array, change: Array) -> Array:
        """The second derivative of the response times a change in the scores, as (rows, R, K)."""
        raise NotImplementedError

    def comparisons(self, labels: Sequence[Any]) -> list[tuple[Any, Any]]:
        """For each reported equation: the class whose odds it gives, and what those are against."""
        return [(label, labels[0]) for label in labels[1:]]

    def equations(self, by_score: Array) -> Array:
        """From a row for each score to a row for each reported equation."""
        return by_score[1:] - by_score[0] if self.base_scores else by_score


def deviance_of_counts(counts: Array, intercept: bool) -> Array:
    """Of predicting each row of class counts by its own shares, or by equal ones."""
    shares = counts / counts.sum(axis=1, keepdims=True) if intercept else 1 / counts.shape[1]
    return np.asarray(-2 * (counts * np.log(shares)).sum(axis=1))
