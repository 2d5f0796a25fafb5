"""Honest figures: the whole fit, with every choice in it, is made again without the rows that score it."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.summary import Scored, standard_error, summarise
from oddsmith.diagnostics.verdict import TOO_FEW_ROWS, Evidence, verdict_on
from oddsmith.errors import InputError, SeparationError
from oddsmith.fitting.fit import fit
from oddsmith.fitting.selection.copies import with_copies_grouped
from oddsmith.fitting.selection.frequencies import with_weights_judged
from oddsmith.fitting.selection.leaks import find_leaks
from oddsmith.fitting.selection.rivals import better_degree, better_strength
from oddsmith.fitting.selection.scoring import evaluate
from oddsmith.fitting.selection.splits import Population
from oddsmith.fitting.selection.tuned import SLIGHT_STRENGTH, fit_tuned
from oddsmith.fitting.source import Source
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, counted, listing
from oddsmith.partitions.threads import own_threads
from oddsmith.selection.choices import FOLDS, Tuning
from oddsmith.selection.folds import Dealer, Folds
from oddsmith.selection.results import Assessment, LearningCurve

__all__ = ["assess", "evaluate"]

# With this many rows, in all and of the rarest class, one fold measures as finely as anyone needs.
_AMPLE_ROWS, _AMPLE_OF_A_CLASS = 250_000, 5000
_LEARNING_PARTS, _LEARNING_STEPS = 16, (1, 2, 4, 8, 12)
_COPIES = Note("Many rows repeat others exactly, so each was held out together with its copies.", "decision")


@dataclass(frozen=True)
class _Fold:
    model: Model
    scored: list[Scored]
    separated: bool
    learning: dict[int, Array]
    """For each step of the learning curve: the rows, and the training and held-out losses."""


def assess(
    source: Source, options: Spec, tuning: Tuning, model: Model, *, curves: bool = False
) -> Assessment:
    """How the model that `fit_tuned` made of the same arguments will do on new rows."""
    with own_threads(options.n_jobs), np.errstate(all="ignore"):
        rows, options = Population.of(source, replace(options, missing=model.encoding.missing))
        source = with_copies_grouped(rows.source)
        copies = [] if source is rows.source else [_COPIES]
        tuning = with_weights_judged(source, tuning)
        rows = replace(rows, source=source, weights_are_counts=bool(tuning.weights_are_counts))
        coded = (
            model
            if model.classes is None
            else replace(model, classes=np.arange(rows.n_classes), against_rest=False)
        )
        (fitted,) = rows.scored(coded, rows.constant())
        training = summarise([fitted], model.classes, tuning.error_costs, curves)
        leaks = find_leaks(rows, tuning.seed)
        notes = (*(leak.note for leak in leaks), *copies)
        folds = _outer_folds(rows, tuning)
        if not folds.count:
            return Assessment("training rows only", None, training, TOO_FEW_ROWS, leaks, None, notes)
        slices = FOLDS if folds.count == 1 else 1
        results = [_run_fold(*split, options, tuning, slices, curves) for split in rows.splits(folds)]
        scored = [each for result in results for each in result.scored]
        held_out = summarise(scored, model.classes, tuning.error_costs, curves)
        evidence = _evidence(rows, options, tuning, model, fitted, scored)
    return Assessment(
        _method(folds, tuning),
        # A row whose copies were dealt to several folds is still one row.
        replace(held_out, rows=min(held_out.rows, training.rows)),
        training,
        verdict_on(replace(evidence, leaks=tuple(leak.column for leak in leaks))),
        leaks,
        _learning_curve(results, evidence) if curves else None,
        (*notes, *_notes(model, folds, results)),
    )


def _outer_folds(rows: Population, tuning: Tuning) -> Folds:
    folds, count = rows.folds(tuning.folds or FOLDS, tuning.seed), rows.count
    is_ample = count.rows.sum() >= _AMPLE_ROWS and count.rows.min() >= _AMPLE_OF_A_CLASS
    has_few_groups = folds.dealer.group_keys is not None
    return folds.first(1) if is_ample and not has_few_groups and not tuning.folds else folds


def _run_fold(
    train: Population, test: Population, options: Spec, tuning: Tuning, slices: int, curves: bool
) -> _Fold:
    separated, inner = False, replace(tuning, folds=tuning.folds and min(tuning.folds, FOLDS))
    try:
        model, _ = fit_tuned(train.source, options, inner, thorough=False)
    except SeparationError:
        separated, options = True, _slightly_penalised(options)
        model, _ = fit_tuned(train.source, options, inner, thorough=False)
    scored = test.scored(model, train.constant(), slices)
    learning = {}
    if curves:
        chosen = replace(options, strength=model.training.strength, degree=model.encoding.degree)
        learning = _learning_steps(train, test, chosen, tuning.seed)
        learning[_LEARNING_PARTS] = _learning_step(model, train, test)
    return _Fold(model, scored, separated, learning)


def _slightly_penalised(options: Spec) -> Spec:
    return replace(
        options, strength=SLIGHT_STRENGTH, standardize=True, l1_ratio=0.0, penalty_factors=None, firth=False
    )


def _learning_steps(train: Population, test: Population, options: Spec, seed: int) -> dict[int, Array]:
    """Fits to ever larger parts of a fold's training rows, at the λ and degree that the fold chose."""
    dealer, steps = Dealer.of(train.count, _LEARNING_PARTS, seed + 1), {}
    for step in _LEARNING_STEPS:
        kept = step * dealer.n_parts // _LEARNING_PARTS
        if kept * train.count.cases.sum() < 2 * dealer.n_parts:
            continue
        for part, _ in train.splits(dealer.folds(train.total, [range(kept, dealer.n_parts)])):
            try:
                steps[step] = _learning_step(fit(part.source, options), part, test)
            except InputError:  # so few rows may have no unpenalised optimum
                continue
    return steps


def _learning_step(model: Model, train: Population, test: Population) -> Array:
    constant = train.constant()
    losses = [_losses(rows.scored(model, constant)[0], model)[0] for rows in (train, test)]
    return np.array([train.count.cases.sum(), *losses])


def _learning_curve(results: list[_Fold], evidence: Evidence) -> LearningCurve:
    steps = sorted(set.intersection(*(set(result.learning) for result in results)))
    table = np.array([[result.learning[step] for result in results] for step in steps])
    # Classes that must stay in can make two small steps the same size.
    table = table[np.unique(table[:, :, 0].mean(axis=1).round(), return_index=True)[1]]
    rows, training, held_out = table.mean(axis=1).T
    spread = np.array([standard_error(losses) for losses in table[:, :, 2]])
    return LearningCurve(evidence.loss_name, rows.round(), training, held_out, spread, evidence.baseline)


def _losses(scored: Scored, model: Model) -> tuple[float, float]:
    weights = model.training.class_weights
    return scored.sums.fitted_losses(scored.constant, None if weights is None else np.array(weights))


def _evidence(
    rows: Population, options: Spec, tuning: Tuning, model: Model, fitted: Scored, scored: list[Scored]
) -> Evidence:
    losses = np.array([_losses(each, model) for each in scored])
    held_out, baseline = np.average(losses, axis=0, weights=[each.sums.weight for each in scored]).tolist()
    share = sum(each.sums.weight for each in scored) / fitted.sums.weight
    chosen = replace(options, strength=model.training.strength, degree=model.encoding.degree)
    return Evidence(
        model.family.loss_name,
        _losses(fitted, model)[0],
        held_out,
        baseline,
        standard_error(losses[:, 1] - losses[:, 0]),
        model.family.log_likelihood_gain(baseline, held_out, round(share * rows.count.cases.sum())),
        model.training.strength,
        tuning.choose_strength,
        None if tuning.choose_strength else better_strength(rows.source, chosen, tuning),
        None if tuning.choose_degree else better_degree(rows.source, chosen, tuning, model.encoding),
    )


def _method(folds: Folds, tuning: Tuning) -> str:
    chosen = " and ".join(["λ"] * tuning.choose_strength + ["the degree"] * tuning.choose_degree)
    return f"{folds.name}, with {chosen} chosen again inside each fold" if chosen else folds.name


def _notes(model: Model, folds: Folds, results: list[_Fold]) -> list[Note]:
    notes = []
    if model.classes is not None and not folds.scored.all():
        never = listing(model.classes[~folds.scored].tolist())
        notes.append(Note(f"Too rare to hold out, so absent from the held-out figures: {never}."))
    figures = (each.sums.figures(None) for result in results for each in result.scored)
    if model.classes is not None and not any("auc" in found for found in figures):
        text = "No fold holds two classes, so AUC and average precision rank the scores of different models, "
        notes.append(Note(text + "which makes them too low. Use fewer folds."))
    if separated := sum(result.separated for result in results):
        text = f"The classes separate in {counted(separated, 'fold')}, so a slight penalty was used there."
        notes.append(Note(text + " Expect overconfident predictions from a fit with none."))
    if any(note.kind == "convergence" for result in results for note in result.model.record.notes):
        notes.append(Note("Some of the fits behind the held-out figures stopped short of their optimum."))
    if folds.dealer.splits_rows:
        text = "This is a frequency table, so each row's count is shared out between the folds."
        notes.append(Note(text, "decision"))
    if model.training.class_weights is not None:
        text = (
            "Class weights move the probabilities off the true rates, which raises log loss and Brier score."
        )
        notes.append(
            Note(text + " The figures count rows without class weights; the verdict, with them.", "decision")
        )
    return notes
