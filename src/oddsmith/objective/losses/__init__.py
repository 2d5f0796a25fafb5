"""Losses see only scores and targets. A new loss is one file here."""

from oddsmith.objective.losses.logistic import LogisticLoss, sigmoid
from oddsmith.objective.losses.loss import Loss
from oddsmith.objective.losses.multinomial import MultinomialLoss, log_softmax, softmax
from oddsmith.objective.losses.squared import SquaredLoss

__all__ = ["LogisticLoss", "Loss", "MultinomialLoss", "SquaredLoss", "log_softmax", "sigmoid", "softmax"]
