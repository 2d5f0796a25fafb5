"""Average marginal effects, with errors by the delta method.

A number's effect is the derivative of the prediction in it, through every term that holds it. A level's is
the change in the prediction when a row moves to it from its column's first level.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain
from math import prod
from typing import Any, Protocol

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.columns.inputs import Inputs
from oddsmith.families import Family
from oddsmith.inference.caveats import error_notes
from oddsmith.inference.covariance import degrees_of_freedom, has_variance, theta_rows
from oddsmith.inference.display import Result, Table, as_given, interval_header, tables_of
from oddsmith.inference.optimum import Optimum
from oddsmith.inference.settings import Setting, set_to
from oddsmith.inference.summary import equation_names, statistic_name, wald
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
        terms, *figures = self._fields().values()
        return tables_of(self.equations, ("term", terms), list(zip(labels, figures, strict=True)))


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
class Slab:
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
        weighted = derivative.reshape(len(derivative), prod(derivative.shape[1:])) * self.weights[:, None]
        return np.vstack([weighted.sum(axis=0), block.t_times(weighted)]).reshape(-1, *derivative.shape[1:])

    def of_numbers(self) -> Iterator[Sums]:
        block, response, derivative = self._scored(self.inputs)
        for column in self.encoding.numbers:
            moving = list(self.encoding.derivatives(self.inputs, column))
            still = np.zeros((len(response), self.theta.shape[1])) + self.encoding.offset_derivative(
                self.inputs, column
            )
            change = sum((rates @ self.theta[1 + places] for places, rates in moving), still)
            gradient = self._gradient(block, self.family.response_hessian_times(response, derivative, change))
            for places, rates in moving:
                gradient[1 + places] += np.einsum("np,nrk->prk", rates * self.weights[:, None], derivative)
            yield self.weights @ np.einsum("nrk,nk->nr", derivative, change), gradient

    def of_levels(self) -> Iterator[Sums]:
        for column, category in sorted(self.encoding.categories.items()):
            first, *others = (self.at({column: level}) for level in category.levels)
            yield from ((value - first[0], gradient - first[1]) for value, gradient in others)

    def at(self, setting: Setting) -> Sums:
        block, response, derivative = self._scored(set_to(self.inputs, setting))
        return self.weights @ response, self._gradient(block, derivative)

    def effects(self) -> Iterator[Sums]:
        """For each number column, and then for each level but the first of each category."""
        return chain(self.of_numbers(), self.of_levels())


def _sums(
    cases: Cases, encoding: Encoding, family: Family, theta: Array, of: Callable[[Slab], Iterable[Sums]]
) -> tuple[Sums, ...]:
    inputs, weights, offsets = cases.inputs, cases.row_weights, cases.offsets
    step = max(100, _SLAB_NUMBERS // (inputs.n_columns + theta.shape[1] ** 2))

    def of_slab(start: int) -> tuple[Sums, ...]:
        rows = np.arange(start, min(start + step, inputs.n_rows))
        slab = Slab(
            encoding,
            family,
            theta,
            inputs.take(rows),
            weights[rows],
            None if offsets is None else offsets[rows],
        )
        return tuple(of(slab))

    total: tuple[Sums, ...] = reduce(add, map(of_slab, range(0, max(inputs.n_rows, 1), step)))
    return total


def _subjects(model: Model) -> list[tuple[int, str]]:
    """The column and the name of each effect, in the order of `Slab.effects`."""
    encoding = model.encoding
    subjects = [(column, encoding.name(column)) for column in encoding.numbers]
    for column, category in sorted(encoding.categories.items()):
        subjects += [(column, level_label(encoding.name(column), level)) for level in category.levels[1:]]
    return subjects


def _by_cut(model: Model) -> Array:
    """Its theta; for an ordinal model, that of the log odds of being above each cut-point."""
    if not len(cuts := model.family.cuts):
        return model.theta
    return np.vstack([-cuts, model.theta[1:].repeat(len(cuts), axis=1)])


def averaged(
    optimum: Optimum,
    rows: Partitions[Any],
    roots: Sequence[Array] | None,
    of: Callable[[Slab], Iterable[Sums]],
    count: int,
) -> tuple[Array, Array]:
    """The means of the `count` sums that `of` gives, and their standard errors, as (responses, count).

    `rows` are the `Cases` that were fitted. `roots` are the model's covariance, if it kept that.
    """
    model, estimated = optimum.model, theta_rows(optimum.model)
    model.family.require_probabilities()
    thetas = np.hsplit(_by_cut(model), len(optimum.thetas))
    totals, se = np.zeros((2, len(thetas), len(outcomes(model)) // len(thetas), count))
    for output, root in enumerate(roots or optimum.roots()):
        sums = rows.total(
            partial(_sums, encoding=model.encoding, family=model.family, theta=thetas[output], of=of)
        )
        for at, (value, gradient) in enumerate(sums):
            in_equations = gradient[estimated][:, :, -root.shape[2] :].transpose(0, 2, 1)
            if len(model.family.cuts):  # a term moves every cut-point's score, and a cut-point its own
                in_equations = np.vstack([gradient[estimated].sum(axis=2), -gradient[0].T])
            whitened = root.reshape(len(root), len(root)) @ in_equations.reshape(len(root), len(value))
            totals[output, :, at], se[output, :, at] = value, np.linalg.norm(whitened, axis=0)
    if not has_variance(model):
        se[:] = np.nan
    return np.concatenate(totals) / optimum.observations, np.concatenate(se) / optimum.observations


def average_effects(
    optimum: Optimum, rows: Partitions[Any], roots: Sequence[Array] | None, level: float
) -> MarginalEffects:
    model, subjects = optimum.model, _subjects(optimum.model)
    order = np.argsort([column for column, _ in subjects], kind="stable")
    terms = np.array([name for _, name in subjects], object)[order]
    estimable = ~np.isin(terms, np.array(model.term_names, object)[list(model.not_estimable)])
    found = averaged(optimum, rows, roots, Slab.effects, len(subjects))
    effect, se = (as_given(np.where(estimable, each[:, order], np.nan)) for each in found)
    titles = tuple(f"Average effect on {outcome}" for outcome in outcomes(model))
    tests = wald(effect, se, degrees_of_freedom(model), level)
    return MarginalEffects(titles, terms, effect, se, *tests, level, statistic_name(model), _notes(optimum))


def outcomes(model: Model) -> tuple[str, ...]:
    """What each response is, in words."""
    if model.classes is None:
        return equation_names(model)
    labels = model.classes.tolist()[model.family.has_event :]
    return tuple(f"the probability that {model.target} is {label}" for label in labels)


def _notes(optimum: Optimum) -> tuple[str, ...]:
    notes = ["A number's effect is per unit, and a level's is against the first level of its column."]
    if optimum.model.family.fits_classes_apart:
        notes.append("Each probability is that of the class's own model, before they are scaled to sum to 1.")
    if optimum.model.not_estimable:
        notes.append("A term that determines one that is not estimable carries the effects of both.")
    return (*notes, *error_notes(optimum.model))
