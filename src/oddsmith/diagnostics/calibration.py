"""Cox's (1958) calibration: the logistic regression of what happened on the log odds that were predicted."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import sigmoid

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
    line = _maximum_likelihood(design, positive, weights)
    return None if line is None else (float(line[0] - line[1] * centre / scale), float(line[1] / scale))


def _maximum_likelihood(design: Array, positive: Array, weights: Array) -> Array | None:
    """Newton's method from the best constant, with each step halved until it shrinks the gradient."""

    def gradient_at(line: Array) -> tuple[Array, Array]:
        probabilities = sigmoid(line @ design)
        return design @ (weights * probabilities - positive), probabilities

    line = np.array([np.log(positive.sum() / (weights - positive).sum()), 0.0])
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
