"""Whether another λ, or curves, would plainly do better than a linear fit, as its verdict should then say."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from oddsmith.diagnostics.verdict import Rival
from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.fitting.selection.baseline import baseline_of
from oddsmith.fitting.selection.splits import Population, fitted_losses
from oddsmith.fitting.selection.tuned import curve_of, fit_tuned
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.sources.dependence.design_effect import independent_weights
from oddsmith.sources.sample import sample_of
from oddsmith.sources.source import MemorySource, Source
from oddsmith.tuning.choices import Tuning

# Curves are tried on a sample of a table that is not too wide, until so many held-out rows have scored them.
_MOST_COLUMNS, _TRAINING_CELLS, _TRAINING_ROWS, _SCORED_ROWS = 100, 200_000, 10_000, 1000
# A rival must cut the loss by this share, and gain this much log-likelihood, so that it is not luck.
_LEAST_CUT, _LEAST_GAIN = 0.05, 4.0


def better_strength(source: Source, spec: Spec, tuning: Tuning) -> Rival | None:
    """`spec` holds the λ and degree of the model."""
    own = curve_of(source, spec, Tuning(choose_strength=False, seed=tuning.seed), thorough=False)
    free = spec if spec.strength else replace(spec, standardize=True, l1_ratio=0.0)
    rival = curve_of(source, free, Tuning(seed=tuning.seed), thorough=False)
    if own is None or rival is None or own.method != rival.method:
        return None
    cut = _plain_cut(own.problem.family, own.best.held_out, rival.best.held_out, own.cases)
    return None if cut is None else Rival(rival.best.strength, cut)


def cut_by_curves(folds: Iterable[tuple[Model, Population, Population]], spec: Spec) -> float | None:
    """The share of the loss that the additive model plainly removes.

    `folds` has each linear model with its training and its held-out rows.
    """
    additive = Spec(spec.task, missing="impute", class_weight=spec.class_weight, form="additive")
    cases, losses = 0.0, np.zeros((2, 2))
    for model, train, test in folds:
        if (rival := _additive_on(train, additive, model)) is None:
            return None
        baseline, count = baseline_of(train.source, model), _independent_cases(test)
        losses += count * np.array(
            [fitted_losses(test.scored(each, baseline)[0], model) for each in (model, rival)]
        )
        if (cases := cases + count) >= _SCORED_ROWS:
            break
    (linear, featureless), (curved, _) = (losses / cases).tolist()
    # To beat a line that is worse than no features is not yet to have found a curve.
    is_plain = _plain_cut(model.family, min(linear, featureless), curved, cases) is not None
    return 1 - curved / linear if is_plain else None


def _independent_cases(rows: Population) -> float:
    cases = float(rows.count.cases.sum())
    if rows.count.groups is None:
        return cases
    return cases * float(independent_weights(sample_of(rows.source), False).mean())


def _additive_on(train: Population, spec: Spec, linear: Model) -> Model | None:
    if not 0 < (columns := linear.encoding.n_columns) <= _MOST_COLUMNS:
        return None
    sample = sample_of(train.source, min(_TRAINING_ROWS, _TRAINING_CELLS // (columns * linear.family.width)))
    try:
        tuning = Tuning(weights_are_counts=train.weights_are_counts)
        model, _ = fit_tuned(MemorySource(sample), spec, tuning, thorough=False)
    except InputError:  # a sparse matrix has no curves, and nor have several targets
        return None
    return model if model.classes is None or len(model.classes) == train.n_classes else None


def _plain_cut(family: Family, before: float, after: float, cases: float) -> float | None:
    is_plain = (
        after < (1 - _LEAST_CUT) * before and family.log_likelihood_gain(before, after, cases) > _LEAST_GAIN
    )
    return 1 - after / before if is_plain else None
