"""Cox's (1958) calibration: the logistic regression of what happened on the log odds that were predicted."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import sigmoid
from oddsmith.families.logistic import log_sigmoid

_MOST_STEPS, _MOST_HALVINGS = 100, 50
_SETTLED = 1e-9


def calibration_line(log_odds: Array, positive: Array, negative: Array) -> tuple[float, float] | None:
    """The intercept and slope, which are 0 and 1 for right probabilities.

    `positive` and `negative` weigh the rows at each value. None where the values separate them.
    """
    events, others = log_odds[positive > 0], log_odds[negative > 0]
    if not (len(events) and len(others) and events.min() < others.max() and others.min() < events.max()):
        return None
    weights = positive + negative
    centre = np.average(log_odds, weights=weights)
    scale = np.abs(log_odds - centre).max()
    design = np.array([np.ones(len(weights)), (log_odds - centre) / scale])
    constant, as_predicted = (
        np.array([np.log(positive.sum() / negative.sum()), 0.0]),
        np.array([centre, scale]),
    )
    constant_likelihood = weights.sum() * log_sigmoid(constant)[0] - negative.sum() * constant[0]
    beats_constant = weights @ log_sigmoid(log_odds) - negative @ log_odds > constant_likelihood
    line = _maximum_likelihood(design, positive, weights, as_predicted if beats_constant else constant)
    if line is None:
        return None
    return float(line[0] - line[1] * centre / scale), float(line[1] / scale)


def _maximum_likelihood(design: Array, positive: Array, weights: Array, line: Array) -> Array | None:
    """Newton's method from this line, with each step halved until it shrinks the gradient."""

    def gradient_at(line: Array) -> tuple[Array, Array]:
        probabilities = sigmoid(line @ design)
        return design @ (weights * probabilities - positive), probabilities

    gradient, probabilities = gradient_at(line)
    for _ in range(_MOST_STEPS):
        inverse = np.linalg.pinv((design * (weights * probabilities * (1 - probabilities))) @ design.T)
        step = inverse @ gradient
        if np.abs(step).max() <= _SETTLED * (1 + np.abs(line).max()):
            return np.asarray(line - step)
        decrement = step @ gradient
        for _ in range(_MOST_HALVINGS):
            gradient, probabilities = gradient_at(line - step)
            if gradient @ inverse @ gradient < decrement:
                break
            step = step / 2
        line = line - step
    return None
