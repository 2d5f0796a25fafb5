"""Predictions and their derivatives, averaged over the training rows, with errors by the delta method."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from math import prod
from typing import Any, Protocol

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.columns.inputs import Inputs
from oddsmith.families import Family
from oddsmith.inference.covariance import has_variance, theta_rows
from oddsmith.inference.optimum import Optimum
from oddsmith.inference.settings import Setting, set_to
from oddsmith.inference.summary import equation_names
from oddsmith.model import Model
from oddsmith.partitions import Partitions, add
from oddsmith.terms.encoding import Encoding

# The rows are worked through in slabs whose values and derivatives take about this many numbers.
_SLAB_NUMBERS = 500_000
_FEWEST_ROWS = 100

Sums = tuple[Array, Array]
"""Over the rows: of each of an output's responses, as (R,), and of its gradient, as (terms + 1, R, K)."""


class Cases(Protocol):
    """Some of the training rows, before they are encoded."""

    @property
    def inputs(self) -> Inputs: ...

    @property
    def row_weights(self) -> Array: ...

    @property
    def offsets(self) -> Array | None: ...


@dataclass(frozen=True)
class Slab:
    """Rows under one output of a model."""

    encoding: Encoding
    family: Family
    theta: Array
    inputs: Inputs
    weights: Array
    offsets: Array | None

    @cached_property
    def _block(self) -> Block:
        return self.encoding.block(self.inputs)

    def _response(self, scores: Array, inputs: Inputs) -> tuple[Array, Array]:
        offsets = self.encoding.with_offsets(inputs, self.offsets)
        return self.family.response(scores if offsets is None else scores + offsets)

    def _summed(self, block: Block, by_score: Array) -> Array:
        """From each row's (R, K) derivative in its scores to their sum's in the block's coefficients."""
        weighted = by_score.reshape(len(by_score), prod(by_score.shape[1:])) * self.weights[:, None]
        return block.t_times(weighted).reshape(block.n_terms, *by_score.shape[1:])

    def _gradient(self, by_score: Array) -> Array:
        """The same in all of theta."""
        return np.vstack([np.tensordot(self.weights, by_score, 1)[None], self._summed(self._block, by_score)])

    def derivatives(self) -> Iterator[Sums]:
        """Of the response in each number column."""
        scores = self._block.times_once(self.theta[1:]) + self.theta[0]
        response, derivative = self._response(scores, self.inputs)
        for column in self.encoding.numbers:
            moving = list(self.encoding.derivatives(self.inputs, column))
            change = np.zeros(scores.shape) + self.encoding.offset_derivative(self.inputs, column)
            for places, rates in moving:
                change += rates @ self.theta[1 + places]
            gradient = self._gradient(self.family.response_hessian_times(response, derivative, change))
            for places, rates in moving:
                gradient[1 + places] += np.tensordot(rates.T * self.weights, derivative, 1)
            yield self.weights @ np.einsum("nrk,nk->nr", derivative, change), gradient

    def responses(self, settings: Sequence[Setting]) -> Iterator[Sums]:
        """At each of some settings of the same columns. Only the terms that read those are encoded again."""
        moving, places = self.encoding.involving(settings[0].keys())
        others = self.theta[1:].copy()
        others[places] = 0.0
        fixed_scores = self._block.times_once(others) + self.theta[0]
        for setting in settings:
            inputs = set_to(self.inputs, setting)
            block = moving.block(inputs)
            response, derivative = self._response(
                fixed_scores + block.times_once(self.theta[1 + places]), inputs
            )
            gradient = self._gradient(derivative)
            gradient[1 + places] = self._summed(block, derivative)
            yield self.weights @ response, gradient


def _sums(
    cases: Cases, encoding: Encoding, family: Family, theta: Array, of: Callable[[Slab], Iterable[Sums]]
) -> tuple[Sums, ...]:
    inputs, weights, offsets = cases.inputs, cases.row_weights, cases.offsets
    step = max(_FEWEST_ROWS, _SLAB_NUMBERS // (inputs.n_columns + theta.shape[1] ** 2))

    def of_slab(start: int) -> tuple[Sums, ...]:
        stop = min(start + step, inputs.n_rows)
        own_offsets = None if offsets is None else offsets[start:stop]
        return tuple(
            of(Slab(encoding, family, theta, inputs.rows(start, stop), weights[start:stop], own_offsets))
        )

    total: tuple[Sums, ...] = reduce(add, map(of_slab, range(0, max(inputs.n_rows, 1), step)))
    return total


def _by_cut(model: Model) -> Array:
    """Its theta; for an ordinal model, that of the log odds of being above each cut-point."""
    cuts = model.family.cuts
    return np.vstack([-cuts, model.theta[1:].repeat(len(cuts), axis=1)]) if len(cuts) else model.theta


def _in_estimates(model: Model, gradient: Array, equations: int) -> Array:
    """From a gradient in theta to one in the unknowns of a root, as (unknowns, R)."""
    estimated = gradient[theta_rows(model)]
    if len(model.family.cuts):  # a term moves every cut-point's score, and a cut-point its own
        return np.vstack([estimated.sum(axis=2), -gradient[0].T])
    return estimated[:, :, -equations:].transpose(0, 2, 1).reshape(-1, gradient.shape[1])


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
    model = optimum.model
    model.family.require_probabilities()
    thetas = np.hsplit(_by_cut(model), len(optimum.thetas))
    totals, se = np.zeros((2, len(thetas), len(response_names(model)) // len(thetas), count))
    for output, root in enumerate(roots or optimum.roots()):
        sums = partial(_sums, encoding=model.encoding, family=model.family, theta=thetas[output], of=of)
        for at, (value, gradient) in enumerate(rows.total(sums)):
            whitened = root.reshape(len(root), len(root)) @ _in_estimates(model, gradient, root.shape[2])
            totals[output, :, at], se[output, :, at] = value, np.linalg.norm(whitened, axis=0)
    if not has_variance(model):
        se[:] = np.nan
    return np.concatenate(totals) / optimum.observations, np.concatenate(se) / optimum.observations


def response_names(model: Model) -> tuple[str, ...]:
    if model.classes is None:
        return equation_names(model)
    labels = model.classes[1:] if model.family.has_event else model.classes
    return tuple(f"the probability that {model.target} is {label}" for label in labels.tolist())
