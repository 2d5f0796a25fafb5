"""Rows of successes out of trials. A chunk holds each one's target as it was given, beside its trials."""

from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.errors import InputError
from oddsmith.model.spec import Spec
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.source import Source

OUTCOMES = ("failure", "success")
# A count that was worked out, as a share times a total, may be this far from whole.
_ROUNDING = 1e-9


def with_counts_or_shares(spec: Spec, source: Source) -> Spec:
    """A target that is ever between 0 and 1 holds shares. Otherwise it counts the successes."""
    if spec.grouped != "auto":
        return spec
    return replace(spec, grouped="shares" if source.total(_count_shares) else "counts")


def _count_shares(chunk: Chunk) -> int:
    given = np.asarray(chunk.targets)[:, 0]
    return int(np.count_nonzero((given > 0) & (given < 1 - _ROUNDING)))


def without_untried_rows(chunk: Chunk) -> Chunk:
    """A row of no trials and no successes says nothing, and has no degree of freedom."""
    given, trials = np.asarray(chunk.targets).T
    is_untried = (trials == 0) & ~(given > 0)
    return chunk.take(np.flatnonzero(~is_untried)) if is_untried.any() else chunk


def counts_of(chunk: Chunk, spec: Spec) -> Array:
    """The successes and the failures of rows that have both a target and trials."""
    given, trials = np.asarray(chunk.targets).T
    are_shares = spec.grouped == "shares"
    successes = given * trials if are_shares else given
    is_sound = (successes >= 0) & (successes <= trials * (1 + _ROUNDING)) & _are_whole(trials) & (trials >= 0)
    for row in np.flatnonzero(~(is_sound & (are_shares | _are_whole(successes))))[:1]:
        rule = (
            "It holds shares, which must be from 0 to 1, and the trials must be a whole number"
            if are_shares
            else "Both must be whole numbers, with the successes from 0 to the trials"
        )
        raise InputError(
            f"The target {spec.target!r} is {given[row]:.10g} in {chunk.inputs.place(int(row))}, "
            f"with {trials[row]:.10g} trials. {rule}."
        )
    counts = np.column_stack([successes, trials - successes])
    return np.asarray(np.where(_are_whole(counts), np.abs(np.rint(counts)), counts))


def _are_whole(values: Array) -> Array:
    return np.asarray(np.abs(values - np.rint(values)) <= _ROUNDING * np.maximum(np.abs(values), 1))


def outcome_totals(chunk: Chunk, spec: Spec) -> dict[str, float]:
    """The weight of the failures and of the successes, where there are any."""
    totals = (chunk.row_weights @ counts_of(chunk, spec))[::-1].tolist()
    return {label: total for label, total in zip(OUTCOMES, totals, strict=True) if total}


def by_outcome(counts: Array, weights: Array) -> tuple[Array, Array, Array]:
    """A row for the successes of each and one for its failures: whose it is, its class and its weight."""
    rows, columns = np.nonzero(counts)
    return rows, 1 - columns, weights[rows] * counts[rows, columns]


def as_single_trials(chunk: Chunk, spec: Spec) -> Chunk:
    """The same rows as weighted ones of two classes. Any other chunk is returned as it is."""
    if not spec.grouped or isinstance(chunk.targets, Coded):
        return chunk
    chunk = chunk.take(np.flatnonzero(~np.isnan(chunk.targets).any(axis=1)))
    rows, codes, weights = by_outcome(counts_of(chunk, spec), chunk.row_weights)
    return replace(chunk.take(rows), targets=Coded(codes, [*OUTCOMES]), weights=weights)
