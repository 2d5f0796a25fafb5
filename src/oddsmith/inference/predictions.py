"""Intervals on predictions. They are made on the log odds, so that they stay between 0 and 1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.blocks import Block
from oddsmith.errors import InputError
from oddsmith.families import sigmoid
from oddsmith.inference.covariance import degrees_of_freedom, theta_rows
from oddsmith.inference.distributions import critical_value
from oddsmith.inference.information import score_changes, side_by_side
from oddsmith.model import Model
from oddsmith.partitions import Batch, InMemory


class Interval(NamedTuple):
    """Three arrays shaped like the predictions."""

    estimate: Array
    low: Array
    high: Array


def prediction_intervals(
    model: Model, roots: Sequence[Array], block: Block, scores: Array, level: float
) -> Interval:
    """On each class's probability, or on a linear model's mean, for rows with these terms and scores."""
    if model.family.fits_classes_apart:
        raise InputError(
            "One-vs-all models are fitted apart, so their joint probabilities have no intervals. "
            'Use multiclass="multinomial".'
        )
    model.family.require_probabilities()
    critical = critical_value(level, degrees_of_freedom(model))
    if model.family.has_dispersion:
        half_width = critical * np.hstack([_standard_errors(model, root, block, scores) for root in roots])
        return Interval(scores, scores - half_width, scores + half_width)
    if len(model.family.cuts):
        return _of_ordered_classes(model, roots[0], block, scores, critical)
    half_width = critical * _standard_errors(model, roots[0], block, scores)
    log_odds = _log_odds(scores)
    return Interval(
        model.probabilities(scores), sigmoid(log_odds - half_width), sigmoid(log_odds + half_width)
    )


def _log_odds(scores: Array) -> Array:
    """Of each class against all the others."""
    if scores.shape[1] == 1:
        return np.hstack([-scores, scores])
    rests = [np.logaddexp.reduce(np.delete(scores, own, axis=1), axis=1) for own in range(scores.shape[1])]
    return np.asarray(scores - np.column_stack(rests))


def _of_ordered_classes(model: Model, root: Array, block: Block, scores: Array, critical: float) -> Interval:
    """Each class's probability moves with the score, and with the cut-points on either side of it."""
    estimate, derivative = model.family.response(scores - model.family.cuts)
    of_terms, of_cuts = np.hsplit(root[:, :, 0], [-len(model.family.cuts)])
    steps = np.zeros((block.n_terms + 1, len(root)))
    steps[theta_rows(model)] = of_terms.T

    def variances(batch: Batch) -> list[Array]:
        own, changes = derivative[batch.span], batch.block.times(steps[1:])
        moves = own.sum(axis=2, keepdims=True) * changes[:, None, :] - own @ of_cuts.T
        return [np.square(moves).sum(axis=2)]

    se = np.sqrt(np.concatenate(InMemory([Batch(block, scores)]).total(variances, width=steps.shape[1] ** 2)))
    with np.errstate(all="ignore"):
        rest = estimate @ (1 - np.eye(estimate.shape[1]))
        log_odds, half_width = np.log(estimate / rest), np.nan_to_num(critical * se / (estimate * rest))
    return Interval(estimate, sigmoid(log_odds - half_width), sigmoid(log_odds + half_width))


def _standard_errors(model: Model, root: Array, block: Block, scores: Array) -> Array:
    """The standard error of each row's score; for a multinomial model, of each class's log odds."""
    width = root.shape[2] + model.family.base_scores
    padded = np.zeros((len(root), block.n_terms + 1, width))
    padded[:, theta_rows(model), -root.shape[2] :] = root
    steps = side_by_side(padded)

    def standard_errors(batch: Batch) -> list[Array]:
        changes = score_changes(batch.block, steps, width)
        if width > 1:
            changes = _log_odds_gradients(batch.targets) @ changes.transpose(2, 0, 1)
            return [np.linalg.norm(changes, axis=2)]
        return [np.linalg.norm(changes, axis=1).T]

    return np.concatenate(
        InMemory([Batch(block, scores)]).total(standard_errors, width=steps.shape[1] // 2 + width**2)
    )


def _log_odds_gradients(scores: Array) -> Array:
    """(rows, classes, scores): 1 in a class's own score, less each other class's share of the rest."""
    own = np.eye(scores.shape[1], dtype=bool)
    others = np.where(own, -np.inf, scores[:, None, :])
    odds = np.exp(others - others.max(axis=2, keepdims=True))
    return np.asarray(own - odds / odds.sum(axis=2, keepdims=True))
