"""Terms that can only rise, or only fall, along a column: sums of such functions, with no negative weight."""

from collections.abc import Mapping

import numpy as np

from oddsmith.arrays import Array
from oddsmith.selection.additive.priors import Part, PlacedAxis
from oddsmith.selection.additive.smoothers import GridSmoother, WhitenedTerm

_RAMPS = 6
# A constrained pair spends about as much on repeating its columns' own terms as on their interaction.
_PAIR_ALLOWANCE = 2.0


def direction_of(smoother: GridSmoother) -> int:
    """+1 if a number's fitted term rises on the whole, and otherwise -1."""
    shares = smoother.placed[0].shares[:-1]
    ranks = np.cumsum(shares) - shares / 2 - shares.sum() / 2
    return 1 if (shares * ranks) @ smoother.scores(smoother.coefficients)[:-1, 0] >= 0 else -1


def monotone_basis(smoother: GridSmoother, directions: Mapping[int, int]) -> WhitenedTerm:
    """For a term with at least one axis among the `directions`, which are by column."""
    signs = [directions.get(each.axis.column, 0) for each in smoother.placed]
    if len(signs) == 1:
        return _curve(smoother, signs[0])
    root = _pair_root(smoother.placed[0], smoother.placed[1], signs[0], signs[1])
    table = root.reshape(smoother.placed[0].axis.size, smoother.placed[1].axis.size, -1)
    first, second = (each.shares for each in smoother.placed)
    interaction = table - np.tensordot(first, table, 1)
    interaction -= (second @ interaction)[:, None]
    variance = first @ np.square(interaction).sum(axis=2) @ second
    root = root * np.sqrt(_PAIR_ALLOWANCE * smoother.variances[Part.PAIR] / (variance or 1.0))
    count = root.shape[1]
    return WhitenedTerm(root - np.outer(first, second).ravel() @ root, np.zeros((count, 1)), np.zeros(count))


def _curve(smoother: GridSmoother, sign: int) -> WhitenedTerm:
    """The line rises, and so does each step of a walk, which stands in for all the bends."""
    plain, parts = smoother.is_plain, smoother.parts
    units = sign * np.sqrt(smoother.prior_variances[plain])
    root, start = smoother.root[:, plain] * units, smoother.coefficients[plain] / units[:, None]
    lower = np.where(parts[plain] == Part.LINE, 0.0, -np.inf)
    if plain.all():
        return WhitenedTerm(root, np.maximum(start, lower[:, None]), lower)
    variances = smoother.prior_variances[parts == Part.WALK] if Part.WALK in parts else 0.0
    variances = variances + smoother.variances[Part.SMOOTH] * (Part.SMOOTH in parts)
    walk = sign * np.sqrt(variances) * smoother.placed[0].walk()
    moves = np.diff(smoother.scores(smoother.coefficients)[:-1], axis=0)
    start[lower == 0], steps = 0, moves / np.diff(walk[:-1], axis=0).diagonal()[:, None]
    return WhitenedTerm(
        np.hstack([root, walk]), np.vstack([start, steps.clip(0)]), np.append(lower, np.zeros(len(steps)))
    )


def _pair_root(first: PlacedAxis, second: PlacedAxis, first_sign: int, second_sign: int) -> Array:
    if first_sign and second_sign:
        # Both products rise with both ramps: one where they help each other, and one where either will do.
        left, right = _ramps(first, first_sign), _ramps(second, second_sign)
        return np.hstack([np.kron(left, right), -np.kron(1 - left, 1 - right)])
    return np.kron(_factors(first, first_sign), _factors(second, second_sign))


def _factors(placed: PlacedAxis, sign: int) -> Array:
    """Functions that keep to the direction; for a free axis, ones that are never negative."""
    if sign:
        ramps = _ramps(placed, sign)
        return np.asarray(ramps - placed.shares @ ramps)
    if placed.is_ordered:
        return np.hstack([_ramps(placed, 1), _ramps(placed, -1)])
    slots = np.eye(placed.axis.size)[:, placed.shares > 0]
    return np.where(placed.shares[:, None] > 0, slots, placed.shares @ slots)


def _ramps(placed: PlacedAxis, sign: int) -> Array:
    """From 0 to 1 over each stretch of the axis, or from 1 to 0. A missing cell gets the average."""
    slots, shares = placed.axis.size - 1, placed.shares[:-1]
    count = max(min(_RAMPS, slots - 1), 1)
    rising = (np.linspace(0, count, slots)[:, None] - np.arange(count)).clip(0, 1)
    ramps = rising if sign > 0 else 1 - rising
    return np.vstack([ramps, shares @ ramps / (shares.sum() or 1.0)])
