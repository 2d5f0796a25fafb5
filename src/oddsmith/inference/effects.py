"""Average marginal effects, with errors by the delta method.

A number's effect is the slope of the prediction in it, through all of its polynomial terms. A level's is
the change in the prediction when a row moves to it from its column's first level.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.covariance import Optimum, degrees_of_freedom, theta_rows
from oddsmith.inference.display import Result, Table, as_given, interval_header, table_of
from oddsmith.inference.summary import equation_names, error_notes, wald
from oddsmith.objective import Objective, scores_of
from oddsmith.partitions import Batch
from oddsmith.terms.encoding import Encoding

# The gradients of the effects that share a pass take at most this many numbers.
_NUMBERS_PER_PASS = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class MarginalEffects(Result):
    """Each array runs over `terms`, with a row for each of `equations` where there are several."""

    equations: tuple[str, ...]
    terms: Array
    effect: Array
    se: Array
    z: Array
    p: Array
    low: Array
    high: Array
    level: float
    statistic: str
    notes: tuple[str, ...]

    def _fields(self) -> dict[str, Array]:
        return {"term": self.terms} | {
            name: getattr(self, name) for name in ("effect", "se", "z", "p", "low", "high")
        }

    def tables(self) -> list[Table]:
        labels = ["effect", "std error", self.statistic, "p", *interval_header(self.level)]
        _, *figures = map(np.atleast_2d, self._fields().values())
        return [
            table_of(
                title, ("term", self.terms), list(zip(labels, (rows[at] for rows in figures), strict=True))
            )
            for at, title in enumerate(self.equations)
        ]


class Average(NamedTuple):
    """An average over the rows of each response, as (R,), and its gradient in theta, as (terms + 1, R, K)."""

    value: Array
    gradient: Array


class Averager:
    """Averages over one output's rows. Theta and the gradients are in the user's units."""

    def __init__(self, optimum: Optimum, objective: Objective, theta: Array) -> None:
        self.design, self.shifted_theta = objective.design, theta
        self.theta = self.design.in_user_units(theta)
        self.family = optimum.model.family
        self.class_weights, self.observations = optimum.class_weights, optimum.observations
        self.per_pass = max(1, _NUMBERS_PER_PASS // (theta.size * theta.shape[1]))

    def _averages(
        self, parts: Callable[[Batch, Array], Iterator[tuple[Array, Array]]], count: int
    ) -> list[Average]:
        """`parts` gives `count` pairs of each row's values, and their derivatives in its scores."""
        theta, class_weights, observations = self.shifted_theta, self.class_weights, self.observations

        def sums(batch: Batch) -> tuple[tuple[Array, Array], ...]:
            weights = batch.weights_in(None) / observations
            if class_weights is not None:  # the average is over the rows as they are
                weights = weights / class_weights[batch.targets]
            found = []
            for values, derivatives in parts(batch, scores_of(batch, theta)):
                weighted = derivatives.reshape(len(weights), theta.shape[1] ** 2) * weights[:, None]
                found.append(
                    (weights @ values, np.vstack([weighted.sum(axis=0), batch.block.t_times(weighted)]))
                )
            return tuple(found)

        width = theta.shape[1]
        totals = self.design.dataset.total(sums, width=width * width, result_size=count * theta.size * width)
        for _, gradient in totals:
            gradient[1:] += self.design.shift[:, None] * gradient[0]
        return [Average(value, gradient.reshape(-1, width, width)) for value, gradient in totals]

    def _moving_at(self, slopes: Sequence[Array]) -> list[Average]:
        """The response itself, and then its rate of change as the scores move at each of these thetas."""
        family, shifted = self.family, [self.design.from_user_units(slope) for slope in slopes]

        def parts(batch: Batch, scores: Array) -> Iterator[tuple[Array, Array]]:
            value, derivative = family.response(scores)
            yield value, derivative
            for slope in shifted:
                rates = batch.block.times(slope[1:]) + slope[0]
                yield (
                    np.einsum("nrk,nk->nr", derivative, rates),
                    family.response_hessian_times(value, derivative, rates),
                )

        return self._averages(parts, len(slopes) + 1)

    def of_numbers(self, encoding: Encoding) -> Iterator[Average]:
        """The average slope in each number column."""
        if encoding.degree == 1 and encoding.numbers:
            yield from self._of_plain_numbers(encoding)
            return
        derivatives = _derivatives(encoding)
        for start in range(0, len(derivatives), self.per_pass):
            some = derivatives[start : start + self.per_pass]
            slopes = np.zeros((len(some), *self.theta.shape))
            for slope, (terms, lowered, powers) in zip(slopes, some, strict=True):
                slope[lowered] = powers[:, None] * self.theta[terms]
            response, *rates = self._moving_at(list(slopes))
            for rate, (terms, lowered, powers) in zip(rates, some, strict=True):
                rate.gradient[terms] += powers[:, None, None] * response.gradient[lowered]
                yield rate

    def _of_plain_numbers(self, encoding: Encoding) -> Iterator[Average]:
        """Every row's scores have the same slope, so a unit slope in each score serves all the columns."""
        width = self.theta.shape[1]
        units = np.zeros((width, *self.theta.shape))
        units[:, 0] = np.eye(width)
        response, *rates = self._moving_at(list(units))
        values, gradients = map(np.array, zip(*rates, strict=True))
        for row in range(1 + encoding.number_terms.start, 1 + encoding.number_terms.stop):
            gradient = np.tensordot(self.theta[row], gradients, 1)
            gradient[row] += response.gradient[0]
            yield Average(self.theta[row] @ values, gradient)

    def of_levels(self, rows: range) -> Iterator[Average]:
        """The change from the first level to each other one, for the column with these rows of theta."""
        first = None
        for start in range(0, len(rows), self.per_pass):
            for average in self._all_at(rows, rows[start : start + self.per_pass]):
                if first is not None:
                    yield Average(average.value - first.value, average.gradient - first.gradient)
                first = first or average

    def _all_at(self, column: range, levels: range) -> list[Average]:
        """The average response if every row had each of `levels`."""
        family, own, span = self.family, np.zeros_like(self.theta), slice(column.start, column.stop)
        own[span] = self.theta[span]
        removed, added = self.design.from_user_units(own), self.theta[levels.start : levels.stop]

        def parts(batch: Batch, scores: Array) -> Iterator[tuple[Array, Array]]:
            without = scores - batch.block.times(removed[1:]) - removed[0]
            return (family.response(without + coefficient) for coefficient in added)

        averages = self._averages(parts, len(levels))
        for level, (_, gradient) in zip(levels, averages, strict=True):
            gradient[span] = 0
            gradient[level] = gradient[0]
        return averages


def _derivatives(encoding: Encoding) -> list[tuple[Array, Array, Array]]:
    """For each number column: the rows of theta that hold it, those with one power less, and the powers."""
    rows = {term.columns: row for row, term in enumerate(encoding.block_terms, 1) if term.kind == "number"}
    found: dict[int, list[tuple[int, int, int]]] = {column: [] for column in encoding.numbers}
    for factors, row in rows.items():
        for column in set(factors):
            at = factors.index(column)
            found[column].append((row, rows.get(factors[:at] + factors[at + 1 :], 0), factors.count(column)))
    return [(terms, lowered, powers) for terms, lowered, powers in map(np.transpose, found.values())]


def average_effects(optimum: Optimum, roots: Sequence[Array] | None, level: float) -> MarginalEffects:
    """`roots` are those of the model's covariance, where it kept them."""
    model, encoding, estimated = optimum.model, optimum.model.encoding, theta_rows(optimum.model)
    levels = [range(1 + span.start, 1 + span.stop) for span in encoding.level_terms.values()]
    first_number = 1 + encoding.number_terms.start
    rows = [
        *range(first_number, first_number + len(encoding.numbers)),
        *(row for span in levels for row in span[1:]),
    ]
    effect = np.zeros((len(optimum.thetas), optimum.thetas[0].shape[1], len(rows)))
    se = np.zeros_like(effect)
    for output, root in enumerate(roots or optimum.roots()):
        averager = Averager(optimum, optimum.objectives[output], optimum.thetas[output])
        groups = [averager.of_numbers(encoding), *map(averager.of_levels, levels)]
        flat_root = root.reshape(len(root), len(root))
        for at, (value, gradient) in enumerate(average for group in groups for average in group):
            in_equations = gradient[estimated][:, :, -root.shape[2] :].transpose(0, 2, 1)
            effect[output, :, at] = value
            se[output, :, at] = np.linalg.norm(
                flat_root @ in_equations.reshape(len(root), len(value)), axis=0
            )
    order = np.argsort([encoding.block_terms[row - 1].columns[0] for row in rows], kind="stable")
    shown = np.array(rows, np.intp)[order]
    df, estimable = degrees_of_freedom(model), np.isin(shown, estimated)
    effect, se = (
        as_given(np.where(has_value, np.concatenate(figures[:, :, order]), np.nan))
        for figures, has_value in ((effect, estimable), (se, estimable & (df > 0)))
    )
    terms = np.array([encoding.block_terms[row - 1].name for row in shown], object)
    statistic = "t" if model.family.has_dispersion else "z"
    return MarginalEffects(
        _titles(optimum), terms, effect, se, *wald(effect, se, df, level), level, statistic, _notes(optimum)
    )


def _titles(optimum: Optimum) -> tuple[str, ...]:
    model = optimum.model
    if model.classes is None:
        return tuple(f"Average effect on {name}" for name in equation_names(model))
    labels = model.classes.tolist()[model.family.has_event :]
    return tuple(f"Average effect on the probability that {model.target} is {label}" for label in labels)


def _notes(optimum: Optimum) -> tuple[str, ...]:
    notes = ["A number's effect is per unit, and a level's is against the first level of its column."]
    if optimum.model.family.fits_classes_apart:
        notes.append("Each probability is that of the class's own model, before they are scaled to sum to 1.")
    if optimum.model.not_estimable:
        notes.append("A term that determines one that is not estimable carries the effects of both.")
    return (*notes, *error_notes(optimum.model))
