"""Average marginal effects, with errors by the delta method.

A number's effect is the derivative of the prediction in it, through every term that holds it. A level's is
the change in the prediction when a row moves to it from its column's first level.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Protocol

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.families import Family
from oddsmith.inference.covariance import Optimum, degrees_of_freedom, theta_rows
from oddsmith.inference.display import Result, Table, as_given, interval_header, table_of
from oddsmith.inference.summary import equation_names, error_notes, has_variance, statistic_name, wald
from oddsmith.model import Model
from oddsmith.partitions import Partitions, add
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.term import level_label

# The rows are worked through in slabs whose values and derivatives take about this many numbers.
_SLAB_NUMBERS = 2_000_000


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


class Cases(Protocol):
    """Some of the training rows, before they are encoded."""

    @property
    def inputs(self) -> Inputs: ...

    @property
    def row_weights(self) -> Array: ...

    @property
    def offsets(self) -> Array | None: ...


Sums = tuple[Array, Array]
"""Over the rows: of each of an output's responses, as (R,), and of its gradient, as (terms + 1, R, K)."""


@dataclass(frozen=True)
class _Slab:
    """Rows under one output of a model."""

    encoding: Encoding
    family: Family
    theta: Array
    inputs: Inputs
    weights: Array
    offsets: Array | None

    def _scored(self, inputs: Inputs) -> tuple[Block, Array, Array]:
        block, offsets = self.encoding.block(inputs), self.encoding.with_offsets(inputs, self.offsets)
        scores = block.times_once(self.theta[1:]) + self.theta[0]
        return block, *self.family.response(scores if offsets is None else scores + offsets)

    def _gradient(self, block: Block, derivative: Array) -> Array:
        """Of a sum over the rows, given each row's derivative in its scores."""
        weighted = derivative.reshape(len(derivative), self.theta.shape[1] ** 2) * self.weights[:, None]
        return np.vstack([weighted.sum(axis=0), block.t_times(weighted)]).reshape(-1, *derivative.shape[1:])

    def of_numbers(self) -> Iterator[Sums]:
        block, response, derivative = self._scored(self.inputs)
        for column in self.encoding.numbers:
            moving = list(self.encoding.derivatives(self.inputs, column))
            still = np.zeros(response.shape) + self.encoding.offset_derivative(self.inputs, column)
            change = sum((rates @ self.theta[1 + places] for places, rates in moving), still)
            gradient = self._gradient(block, self.family.response_hessian_times(response, derivative, change))
            for places, rates in moving:
                gradient[1 + places] += np.einsum("np,nrk->prk", rates * self.weights[:, None], derivative)
            yield self.weights @ np.einsum("nrk,nk->nr", derivative, change), gradient

    def of_levels(self) -> Iterator[Sums]:
        for column, category in sorted(self.encoding.categories.items()):
            first, *others = (self._all_at(column, level) for level in category.levels)
            yield from ((value - first[0], gradient - first[1]) for value, gradient in others)

    def _all_at(self, column: int, level: str | None) -> Sums:
        columns = [*self.inputs.as_columns()]
        columns[column] = Coded(np.zeros(self.inputs.n_rows, np.uint8), [level], declared=True)
        block, response, derivative = self._scored(replace(self.inputs, matrix=None, columns=columns))
        return self.weights @ response, self._gradient(block, derivative)


def _sums(cases: Cases, encoding: Encoding, family: Family, theta: Array) -> tuple[Sums, ...]:
    """For each number column, and then for each level but the first of each category."""
    inputs, weights, offsets = cases.inputs, cases.row_weights, cases.offsets
    step = max(100, _SLAB_NUMBERS // (inputs.n_columns + theta.shape[1] ** 2))

    def of_slab(start: int) -> tuple[Sums, ...]:
        rows = np.arange(start, min(start + step, inputs.n_rows))
        slab = _Slab(
            encoding,
            family,
            theta,
            inputs.take(rows),
            weights[rows],
            None if offsets is None else offsets[rows],
        )
        return (*slab.of_numbers(), *slab.of_levels())

    total: tuple[Sums, ...] = reduce(add, map(of_slab, range(0, max(inputs.n_rows, 1), step)))
    return total


def _subjects(model: Model) -> list[tuple[int, str]]:
    """The column and the name of each effect, in the order of `_sums`."""
    encoding = model.encoding
    subjects = [(column, encoding.name(column)) for column in encoding.numbers]
    for column, category in sorted(encoding.categories.items()):
        subjects += [(column, level_label(encoding.name(column), level)) for level in category.levels[1:]]
    return subjects


def average_effects(
    optimum: Optimum, rows: Partitions[Any], roots: Sequence[Array] | None, level: float
) -> MarginalEffects:
    """`rows` are the `Cases` that were fitted. `roots` are the model's covariance, if it kept that."""
    model, estimated, subjects = optimum.model, theta_rows(optimum.model), _subjects(optimum.model)
    thetas = np.hsplit(model.theta, len(optimum.thetas))
    effect, se = np.zeros((2, len(thetas), thetas[0].shape[1], len(subjects)))
    for output, root in enumerate(roots or optimum.roots()):
        sums = rows.total(partial(_sums, encoding=model.encoding, family=model.family, theta=thetas[output]))
        for at, (value, gradient) in enumerate(sums):
            in_equations = gradient[estimated][:, :, -root.shape[2] :].transpose(0, 2, 1)
            whitened = root.reshape(len(root), len(root)) @ in_equations.reshape(len(root), len(value))
            effect[output, :, at], se[output, :, at] = value, np.linalg.norm(whitened, axis=0)
    order = np.argsort([column for column, _ in subjects], kind="stable")
    terms, df = np.array([name for _, name in subjects], object)[order], degrees_of_freedom(model)
    estimable = ~np.isin(terms, np.array(model.term_names, object)[list(model.not_estimable)])
    effect, se = (
        as_given(np.where(has_value, np.concatenate(totals[:, :, order]) / optimum.observations, np.nan))
        for totals, has_value in ((effect, estimable), (se, estimable & has_variance(model)))
    )
    statistic = statistic_name(model)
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
