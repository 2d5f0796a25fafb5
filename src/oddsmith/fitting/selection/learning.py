"""The learning curve: fits to ever larger parts of each fold's training rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.assessment import LearningCurve
from oddsmith.diagnostics.summary import standard_error
from oddsmith.errors import InputError
from oddsmith.fitting.fit import fit
from oddsmith.fitting.selection.baseline import Baseline
from oddsmith.fitting.selection.splits import Population, fitted_losses
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.selection.folds import StratifiedSplitter
from oddsmith.tuning.choices import Tuning

_PARTS, _STEPS = 16, (1, 2, 4, 8, 12)

Steps = dict[int, Array]
"""For each step: the rows, and the training and held-out losses."""


def learning_steps(
    model: Model, baseline: Baseline, train: Population, test: Population, spec: Spec, tuning: Tuning
) -> Steps:
    """Of one fold, whose `model` is the last step."""

    def step_of(model: Model, rows: Population) -> Array:
        losses = [fitted_losses(each.scored(model, baseline)[0], model)[0] for each in (rows, test)]
        return np.array([rows.count.cases.sum(), *losses])

    splitter = StratifiedSplitter.of(train.count, _PARTS, tuning.seed + 1)
    steps = {_PARTS: step_of(model, train)}
    for step in _STEPS:
        kept = step * splitter.n_parts // _PARTS
        if kept * train.count.cases.sum() < 2 * splitter.n_parts:
            continue
        for part, _ in train.splits(splitter.folds(train.total, [range(kept, splitter.n_parts)])):
            try:
                steps[step] = step_of(_refitted(part, model, spec, tuning), part)
            except InputError:  # so few rows may have no unpenalised optimum
                continue
    return steps


def as_chosen(spec: Spec, model: Model) -> Spec:
    return replace(spec, strength=model.spec.strength, degree=model.spec.degree)


def _refitted(part: Population, model: Model, spec: Spec, tuning: Tuning) -> Model:
    """A linear model keeps the λ and degree that the fold chose. Curves have no one penalty to keep."""
    if spec.form == "additive":
        return fit_tuned(part.source, spec, tuning, thorough=False)[0]
    return fit(part.source, as_chosen(spec, model))


def learning_curve(folds: Sequence[Steps], loss_name: str, baseline: float) -> LearningCurve:
    steps = sorted(set.intersection(*map(set, folds)))
    table = np.array([[fold[step] for fold in folds] for step in steps])
    # Classes that must stay in can make two small steps the same size.
    table = table[np.unique(table[:, :, 0].mean(axis=1).round(), return_index=True)[1]]
    rows, training, held_out = table.mean(axis=1).T
    errors = np.array([standard_error(losses) for losses in table[:, :, 2]])
    return LearningCurve(loss_name, rows.round(), training, held_out, errors, baseline)
