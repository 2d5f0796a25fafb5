"""The loss by which models are compared: log loss for classes, and squared error for numbers."""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import log_softmax
from oddsmith.model.model import Kind


def loss_name(kind: Kind) -> str:
    return "squared error" if kind == "linear" else "log loss"


def row_losses(kind: Kind, scores: Array, targets: Array) -> Array:
    """Each row's loss, averaged over the outputs of a linear model."""
    if kind == "linear":
        return np.asarray(np.square(scores - targets).mean(axis=1))
    if kind == "binary":
        return _softplus(scores[:, 0] * (1.0 - 2.0 * targets))
    logs = log_softmax(scores if kind == "multinomial" else -_softplus(-scores))
    return np.asarray(-logs[np.arange(len(targets)), targets])


def _softplus(margins: Array) -> Array:
    # Several times quicker than logaddexp, which NumPy does not vectorise.
    return np.asarray(np.maximum(margins, 0.0) + np.log1p(np.exp(-np.abs(margins))))
