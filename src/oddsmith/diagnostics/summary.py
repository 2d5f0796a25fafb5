"""From the sums of one or several sets of rows to an evaluation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.budget import Budget
from oddsmith.diagnostics.calibration import calibration_line
from oddsmith.diagnostics.evaluation import ClassCurves, Evaluation
from oddsmith.diagnostics.intervals import half_width_by_fold, half_widths_by_row, intervals
from oddsmith.diagnostics.lift import deciles, rare_class_notes, top_band
from oddsmith.diagnostics.ranking import Ranking
from oddsmith.diagnostics.set_sums import SetSums
from oddsmith.diagnostics.sums import ClassSums, Costs, ErrorSums
from oddsmith.model import Model

# Folds have models of their own, whose scores cannot be ranked together: with nothing to learn,
# their intercepts alone would push a pooled AUC below one half.
_RANKED = ("auc", "gini", "average_precision")


class Scored(NamedTuple):
    sums: ClassSums | ErrorSums | SetSums
    shares: Array | None
    """Of the classes, which is what a model with no features predicts."""
    with_offset: ClassSums | None = None
    """The sums of a model with no features, where an offset makes its predictions differ between rows."""

    def baseline(self, costs: Costs) -> dict[str, float]:
        if self.with_offset is not None:
            return self.with_offset.figures(costs)
        return self.sums.baseline(self.shares, costs)

    def fitted_losses(self, class_weights: Array | None) -> tuple[float, float]:
        """The mean loss of the model and of one with no features, with classes weighted as in the fit."""
        own, baseline = self.sums.fitted_losses(self.shares, class_weights)
        if self.with_offset is not None:
            baseline, _ = self.with_offset.fitted_losses(self.shares, class_weights)
        return own, baseline


class Wanted(NamedTuple):
    """What to work out beside the usual figures."""

    costs: Costs = None
    curves: bool = False
    budget: Budget | None = None


class Origin(NamedTuple):
    """How some sets of scored rows came about."""

    several_models: bool = False
    by_group: bool = False
    """Whether the rows of a set depend on each other."""
    whole_weights_are_counts: bool = True


_ONE_SAMPLE = Origin()


def standard_error(values: Sequence[float] | Array) -> float:
    """Of the mean of the values."""
    return float(np.std(values, ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 0.0


def evaluation_of(
    folds: Sequence[Scored], model: Model, wanted: Wanted, origin: Origin = _ONE_SAMPLE
) -> Evaluation:
    pooled = reduce(add, (fold.sums for fold in folds))
    weights = [fold.sums.weight for fold in folds]
    by_fold = [fold.sums.figures(wanted.costs) for fold in folds]
    figures = pooled.figures(wanted.costs) if len(folds) > 1 else by_fold[0]
    errors = {
        name: standard_error(_values(by_fold, name)) for name in figures if len(_values(by_fold, name)) > 1
    }
    if not isinstance(pooled, ClassSums):
        return Evaluation(pooled.rows, figures, pooled.baseline(), errors)
    if origin.several_models:
        figures |= {name: value for name, value in _averages(by_fold, weights).items() if name in _RANKED}
    baseline = _baseline(folds, pooled, wanted.costs, origin)
    widths = half_widths_by_row(pooled, origin.whole_weights_are_counts and not pooled.fractional_weights)
    if origin.by_group:
        for name in widths.keys() & errors.keys():
            widths[name] = max(widths[name], half_width_by_fold(errors[name], len(_values(by_fold, name))))
    curves = _curves(pooled, model, figures) if wanted.curves else ()
    evaluation = Evaluation(
        pooled.rows, figures, baseline, errors, pooled.confusion, curves, intervals=intervals(figures, widths)
    )
    if len(pooled.rankings) > 1:
        return evaluation
    return _with_ranked_figures(evaluation, pooled, model, wanted)


def _baseline(folds: Sequence[Scored], pooled: ClassSums, costs: Costs, origin: Origin) -> dict[str, float]:
    offset_sums = [fold.with_offset for fold in folds if fold.with_offset is not None]
    with_offset = reduce(add, offset_sums) if offset_sums else None
    baseline = Scored(pooled, folds[0].shares, with_offset).baseline(costs)
    if origin.several_models:
        weights = [fold.sums.weight for fold in folds]
        baseline |= _averages([fold.baseline(costs) for fold in folds], weights)
    return baseline


def _with_ranked_figures(evaluation: Evaluation, sums: ClassSums, model: Model, wanted: Wanted) -> Evaluation:
    """Those of two classes that need all the rows together."""
    assert model.classes is not None
    (ranking,), flagged = sums.rankings, float(sums.confusion[:, 1].sum())
    return replace(
        evaluation,
        figures=evaluation.figures | _calibration(ranking),
        deciles=deciles(ranking),
        top=None if wanted.budget is None else top_band(ranking, wanted.budget.rows_of(sums.weight)),
        notes=rare_class_notes(ranking, flagged, model.classes.tolist()[1], model.threshold),
    )


def _calibration(ranking: Ranking) -> dict[str, float]:
    line = calibration_line(ranking.log_odds, ranking.positive, ranking.negative)
    return {} if line is None else {"calibration_intercept": line[0], "calibration_slope": line[1]}


def _values(by_fold: list[dict[str, float]], name: str) -> list[float]:
    return [figures[name] for figures in by_fold if name in figures]


def _averages(by_fold: list[dict[str, float]], weights: list[float]) -> dict[str, float]:
    """The mean of each figure over the folds that have it."""
    averages = {}
    for name in {name for figures in by_fold for name in figures}:
        own = [weight for figures, weight in zip(by_fold, weights, strict=True) if name in figures]
        averages[name] = float(np.average(_values(by_fold, name), weights=own))
    return averages


def _curves(sums: ClassSums, model: Model, figures: dict[str, float]) -> tuple[ClassCurves, ...]:
    assert model.classes is not None
    pairs = zip(model.classes.tolist()[-len(sums.rankings) :], sums.rankings, strict=True)
    curves = tuple(ranking.curves(label, sums.rows) for label, ranking in pairs if ranking.has_both_sides)
    if len(sums.rankings) == 1 and curves:  # a report shows one AUC, not two that nearly agree
        return (replace(curves[0], auc=figures["auc"], average_precision=figures["average_precision"]),)
    return curves
