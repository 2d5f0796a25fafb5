"""Losses see only scores and targets. A new loss is one file here."""

from oddsmith.families.family import Loss
from oddsmith.families.logistic import LogisticLoss, sigmoid
from oddsmith.families.multinomial import MultinomialLoss, log_softmax, softmax
from oddsmith.families.squared import SquaredLoss

__all__ = ["LogisticLoss", "Loss", "MultinomialLoss", "SquaredLoss", "log_softmax", "sigmoid", "softmax"]
