"""Likelihoods, which see only scores and targets. A new family is one file here."""

from oddsmith.families.binomial import Binomial
from oddsmith.families.family import Family
from oddsmith.families.gaussian import Gaussian
from oddsmith.families.logistic import Logistic, sigmoid
from oddsmith.families.matched import Matched
from oddsmith.families.multinomial import Multinomial, log_softmax, softmax
from oddsmith.families.one_vs_all import OneVsAll
from oddsmith.families.ordinal import Ordinal
from oddsmith.families.signs import Signs

__all__ = [
    "FAMILIES",
    "Binomial",
    "Family",
    "Gaussian",
    "Logistic",
    "Matched",
    "Multinomial",
    "OneVsAll",
    "Ordinal",
    "Signs",
    "family_for",
    "log_softmax",
    "sigmoid",
    "softmax",
]

FAMILIES: dict[str, type[Family]] = {
    each.kind: each for each in (Gaussian, Logistic, Multinomial, OneVsAll, Signs, Binomial, Ordinal, Matched)
}
"""By the name that the model file gives them."""


def family_for(n_classes: int, multiclass: str = "multinomial") -> Family:
    """The family of a target with so many classes. One that holds amounts has none."""
    if n_classes == 0:
        return Gaussian()
    return Logistic() if n_classes == 2 else FAMILIES[multiclass].of(n_classes)
