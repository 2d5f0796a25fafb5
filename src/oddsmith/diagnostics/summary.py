"""From the sums of one or several sets of rows to an evaluation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.evaluation import ClassCurves, Evaluation
from oddsmith.diagnostics.sums import ClassSums, Costs, ErrorSums

# Folds have models of their own, whose scores cannot be ranked together: with nothing to learn,
# their intercepts alone would push a pooled AUC below one half.
_RANKED = ("auc", "average_precision")


class Scored(NamedTuple):
    sums: ClassSums | ErrorSums
    constant: Array
    """What a model with no features predicts: the class shares, or the mean."""


def standard_error(values: Sequence[float] | Array) -> float:
    """Of the mean of the values."""
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0


def summarise(folds: Sequence[Scored], classes: Array | None, costs: Costs, curves: bool) -> Evaluation:
    pooled = reduce(add, (fold.sums for fold in folds))
    weights = [fold.sums.weight for fold in folds]
    each = [fold.sums.figures(costs) for fold in folds]
    figures = pooled.figures(costs) if len(folds) > 1 else each[0]
    spread = {name: standard_error(found) for name in figures if len(found := _values(each, name)) > 1}
    if isinstance(pooled, ErrorSums):
        return Evaluation(pooled.rows, figures, pooled.baseline(folds[0].constant), spread)
    assert classes is not None
    baseline = pooled.baseline(folds[0].constant, costs)
    baseline |= _averages([fold.sums.baseline(fold.constant, costs) for fold in folds], weights)
    figures |= {name: value for name, value in _averages(each, weights).items() if name in _RANKED}
    drawn = _curves(pooled, classes, figures) if curves else ()
    return Evaluation(pooled.rows, figures, baseline, spread, pooled.confusion, drawn)


def _values(each: list[dict[str, float]], name: str) -> list[float]:
    return [figures[name] for figures in each if name in figures]


def _averages(each: list[dict[str, float]], weights: list[float]) -> dict[str, float]:
    """The mean of each figure over the folds that have it."""
    averages = {}
    for name in {name for figures in each for name in figures}:
        own = [weight for figures, weight in zip(each, weights, strict=True) if name in figures]
        averages[name] = float(np.average(_values(each, name), weights=own))
    return averages


def _curves(sums: ClassSums, classes: Array, figures: dict[str, float]) -> tuple[ClassCurves, ...]:
    pairs = zip(classes.tolist()[-len(sums.rankings) :], sums.rankings, strict=True)
    curves = tuple(ranking.curves(label, sums.rows) for label, ranking in pairs if ranking.has_both_sides)
    if len(classes) == 2 and curves:  # a report shows one AUC, not two that nearly agree
        return (replace(curves[0], auc=figures["auc"], average_precision=figures["average_precision"]),)
    return curves
