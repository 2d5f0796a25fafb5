"""Honest figures: the whole fit, with every choice in it, is made again without the rows that score it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from oddsmith.diagnostics.assessment import Assessment, Latest
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.diagnostics.summary import Origin, Scored, Wanted, evaluation_of, standard_error
from oddsmith.diagnostics.verdict import TOO_FEW_ROWS, Grounds, HeldOutLoss, LinearFit, verdict_on
from oddsmith.errors import SeparationError
from oddsmith.fitting.profiling import without_profiles
from oddsmith.fitting.selection.baseline import baseline_of
from oddsmith.fitting.selection.dates import dated
from oddsmith.fitting.selection.leaks import find_leaks
from oddsmith.fitting.selection.learning import Steps, as_chosen, learning_curve, learning_steps
from oddsmith.fitting.selection.rivals import better_strength, cut_by_curves
from oddsmith.fitting.selection.splits import Population, fitted_losses
from oddsmith.fitting.selection.tuned import SLIGHT_STRENGTH, fit_tuned
from oddsmith.model import Model
from oddsmith.model.spec import Spec
from oddsmith.notes import Note, counted, listing
from oddsmith.partitions.threads import own_threads
from oddsmith.selection.folds import Folds
from oddsmith.sources.dependence.judging import judged
from oddsmith.sources.source import Source
from oddsmith.sources.trials import as_single_trials
from oddsmith.tuning.choices import FOLDS, Tuning

# So many held-out rows, in all and of the rarest class, measure as finely as anyone needs.
_AMPLE_ROWS, _AMPLE_OF_A_CLASS = 50_000, 1000
# An additive fit costs more, so its folds stop at these many, which put the AUC's standard error near 0.01.
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 4000, 500


@dataclass(frozen=True)
class _Fold:
    model: Model
    scored: list[Scored]
    separated: bool
    learning: Steps


@dataclass(frozen=True)
class _Run:
    """The fit of each fold, scored on its held-out rows."""

    rows: Population
    folds: Folds
    results: list[_Fold]

    @classmethod
    def of(cls, rows: Population, spec: Spec, tuning: Tuning, curves: bool = False) -> "_Run | None":
        """None where the rows are too few to hold any out."""
        folds = _outer_folds(rows, spec, tuning)
        slices = FOLDS if folds.count == 1 else 1  # from which to have standard errors
        results = [_run_fold(*split, spec, tuning, slices, curves) for split in rows.splits(folds)]
        return cls(rows, folds, results) if results else None

    @property
    def scored(self) -> list[Scored]:
        return [each for result in self.results for each in result.scored]

    def evaluation(self, model: Model, wanted: Wanted) -> Evaluation:
        origin = Origin(self.folds.count > 1, self.folds.by_group, self.rows.weights_are_counts)
        found = evaluation_of(self.scored, model, wanted, origin)
        # A row whose cases were shared between several folds is still one row.
        return replace(found, rows=min(found.rows, int(self.rows.count.rows.sum())))

    def loss(self, model: Model) -> HeldOutLoss:
        losses = np.array([fitted_losses(each, model) for each in self.scored])
        weights, count = [each.sums.weight for each in self.scored], self.rows.count
        loss, baseline = np.average(losses, axis=0, weights=weights).tolist()
        cases = round(sum(weights) / count.weights.sum() * count.cases.sum())
        errors = standard_error(losses[:, 0]), standard_error(losses[:, 1] - losses[:, 0])
        gain = model.family.log_likelihood_gain(baseline, loss, cases)
        return HeldOutLoss(cases, loss, baseline, *errors, gain, self.folds.by_group)


@without_profiles()
def assess(source: Source, spec: Spec, tuning: Tuning, model: Model, *, curves: bool = False) -> Assessment:
    """How the model that `fit_tuned` made of the same arguments will do on new rows.

    Parameters
    ----------
    source, spec, tuning
        As they were given to `fit_tuned`.
    model : Model
        What it returned.
    curves : bool
        Whether to add the curves that a report draws.
    """
    with own_threads(spec.n_jobs), np.errstate(all="ignore"):
        source, tuning = judged(source, tuning)
        rows, spec = Population.of(source, replace(spec, complete=model.spec.complete))
        rows = replace(rows, weights_are_counts=bool(tuning.weights_are_counts))
        wanted = Wanted(tuning.error_costs, curves)
        (fitted,) = rows.scored(model, baseline_of(rows.source, model))
        training = evaluation_of([fitted], model, wanted)
        leaks = find_leaks(_by_class(rows, spec), tuning.seed)
        notes = (*(leak.note for leak in leaks), *filter(None, [tuning.grouping]))
        if (run := _Run.of(rows, spec, tuning, curves)) is None:
            return Assessment("training rows only", None, training, TOO_FEW_ROWS, leaks, None, notes)
        latest = None if tuning.in_time_order else _on_latest_rows(rows, spec, tuning, model)
        grounds = replace(
            _grounds(run, spec, tuning, model, fitted),
            leaks=tuple(leak.column for leak in leaks),
            latest=latest and (latest[0], latest[1].loss(model)),
        )
        held_out, steps = run.evaluation(model, wanted), [result.learning for result in run.results]
        return Assessment(
            _method(run.folds, spec, tuning),
            held_out,
            training,
            verdict_on(grounds),
            leaks,
            learning_curve(steps, grounds.loss_name, grounds.held_out.baseline) if curves else None,
            (*notes, *_notes(model, run), *held_out.notes),
            latest and Latest(latest[0], latest[1].evaluation(model, Wanted(tuning.error_costs))),
        )


def _by_class(rows: Population, spec: Spec) -> Population:
    if not spec.grouped:
        return rows
    return replace(rows, source=rows.source.mapped(partial(as_single_trials, spec=spec)), n_classes=2)


def _on_latest_rows(rows: Population, spec: Spec, tuning: Tuning, model: Model) -> tuple[str, _Run] | None:
    if (found := dated(rows, model)) is None:
        return None
    run = _Run.of(found[1], spec, replace(tuning, in_time_order=True, folds=None))
    return None if run is None else (found[0], run)


def _outer_folds(rows: Population, spec: Spec, tuning: Tuning) -> Folds:
    folds = rows.folds(tuning)
    if tuning.folds or tuning.in_time_order:
        return folds
    if spec.form == "additive":
        return folds.first(rows.count.folds_needed(FOLDS, _ENOUGH_ROWS, _ENOUGH_OF_A_CLASS))
    return folds.first(1) if rows.count.folds_needed(FOLDS, _AMPLE_ROWS, _AMPLE_OF_A_CLASS) == 1 else folds


def _run_fold(
    train: Population, test: Population, spec: Spec, tuning: Tuning, slices: int, curves: bool
) -> _Fold:
    separated, inner = False, replace(tuning, folds=tuning.folds and min(tuning.folds, FOLDS))
    try:
        model, _ = fit_tuned(train.source, spec, inner, thorough=False)
    except SeparationError:
        separated, spec = True, _slightly_penalised(spec)
        model, _ = fit_tuned(train.source, spec, inner, thorough=False)
    baseline = baseline_of(train.source, model)
    steps = learning_steps(model, baseline, train, test, spec, tuning) if curves else {}
    return _Fold(model, test.scored(model, baseline, slices), separated, steps)


def _slightly_penalised(spec: Spec) -> Spec:
    return replace(
        spec, strength=SLIGHT_STRENGTH, standardize=True, l1_ratio=0.0, penalty_factor=None, firth=False
    )


def _grounds(run: _Run, spec: Spec, tuning: Tuning, model: Model, fitted: Scored) -> Grounds:
    training, _ = fitted_losses(fitted, model)
    has_offset = run.rows.has_offsets or bool(model.encoding.offsets)
    grounds = Grounds(model.family.loss_name, training, run.loss(model), has_offset)
    if spec.form == "additive" or not model.family.rivals_apply:
        return grounds
    splits = run.rows.splits(run.folds)
    folds = ((result.model, train, test) for result, (train, test) in zip(run.results, splits, strict=True))
    rival = None
    if not tuning.choose_strength:
        rival = better_strength(run.rows.source, as_chosen(spec, model), tuning)
    linear = LinearFit(model.spec.strength, tuning.choose_strength, rival, cut_by_curves(folds, spec))
    return replace(grounds, linear=linear)


def _method(folds: Folds, spec: Spec, tuning: Tuning) -> str:
    if spec.form == "additive":
        return f"{folds.name}, with the curves and pairs chosen again inside each fold"
    chosen = " and ".join(["λ"] * tuning.choose_strength + ["the degree"] * tuning.choose_degree)
    return f"{folds.name}, with {chosen} chosen again inside each fold" if chosen else folds.name


def _notes(model: Model, run: _Run) -> list[Note]:
    folds, results, notes = run.folds, run.results, []
    if model.classes is not None and not folds.scored.all():
        never = listing(model.classes[~folds.scored].tolist())
        notes.append(Note(f"Too rare to hold out, so absent from the held-out figures: {never}."))
    has_several_folds = model.predicted_classes is not None and folds.count > 1
    if has_several_folds and not any("auc" in each.sums.figures(None) for each in run.scored):
        text = "No fold holds two classes, so AUC and average precision rank the scores of different models, "
        notes.append(Note(text + "which makes them too low. Use fewer folds."))
    if separated := sum(result.separated for result in results):
        text = f"The classes separate in {counted(separated, 'fold')}, so a slight penalty was used there."
        notes.append(Note(text + " Expect overconfident predictions from a fit with none."))
    if any(note.kind == "convergence" for result in results for note in result.model.record.notes):
        notes.append(Note("Some of the fits behind the held-out figures stopped short of their optimum."))
    if folds.splits_rows:
        text = "This is a frequency table, so each row's count is shared out between the folds."
        notes.append(Note(text, "decision"))
    if model.class_weights is not None:
        text = (
            "Class weights move the probabilities off the true rates, which raises log loss and Brier score. "
            "The figures count rows without class weights; the verdict, with them."
        )
        notes.append(Note(text, "decision"))
    return notes
