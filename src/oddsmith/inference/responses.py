"""What a model predicts from its scores z, with the derivatives that the delta method needs.

Scores are (rows, K), responses are (rows, R), and derivatives in the scores are (rows, R, K).
"""

import numpy as np

from oddsmith.arrays import Array
from oddsmith.families import sigmoid, softmax


class Identity:
    def value(self, scores: Array) -> tuple[Array, Array]:
        """The response, and its derivative."""
        return scores, np.ones((len(scores), 1, 1))

    def bend(self, value: Array, derivative: Array, slopes: Array) -> Array:
        """The derivative of the rate at which the response moves, when the scores move at `slopes`."""
        return np.zeros_like(derivative)


class Sigmoid(Identity):
    def value(self, scores: Array) -> tuple[Array, Array]:
        probabilities = sigmoid(scores)
        return probabilities, (probabilities * sigmoid(-scores))[:, :, None]

    def bend(self, value: Array, derivative: Array, slopes: Array) -> Array:
        return np.asarray(derivative * ((1 - 2 * value) * slopes)[:, :, None])


class Softmax(Identity):
    def value(self, scores: Array) -> tuple[Array, Array]:
        probabilities = softmax(scores)
        return probabilities, probabilities[:, :, None] * (
            np.eye(scores.shape[1]) - probabilities[:, None, :]
        )

    def bend(self, value: Array, derivative: Array, slopes: Array) -> Array:
        # Class k's probability moves at p_k (s_k - Σ p_j s_j).
        excess = slopes - (value * slopes).sum(axis=1, keepdims=True)
        return np.asarray(derivative * excess[:, :, None] - value[:, :, None] * (value * excess)[:, None, :])


RESPONSES = {"linear": Identity(), "binary": Sigmoid(), "ovr": Sigmoid(), "multinomial": Softmax()}
