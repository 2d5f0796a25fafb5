"""Squared error on a sigmoid: the cost that the course draws to show why the log loss is used."""

from oddsmith.arrays import Array
from oddsmith.families.logistic import Logistic, sigmoid


class SquaredSigmoid(Logistic):
    """(g(z) - y)² / 2. It is not convex, so it is drawn and descended, but no model is fitted to it."""

    def value_and_gradient(self, scores: Array, expected: Array) -> tuple[Array, Array]:
        # With the sign flipped for positive rows, g of the margin is the size of the error.
        margin = scores * expected
        squares = sigmoid(margin) ** 2
        return squares / 2, expected * squares * sigmoid(-margin)
