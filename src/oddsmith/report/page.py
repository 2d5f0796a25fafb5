"""Putting the page together."""

import os
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import jinja2
from markupsafe import Markup

from oddsmith import __version__
from oddsmith.atomic import replacing
from oddsmith.diagnostics.assessment import Assessment
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.explanation import explain
from oddsmith.explanation.observed import Observed
from oddsmith.explanation.overview import cautions, description, quality
from oddsmith.fitting import Chunk, MemorySource
from oddsmith.inference import Summary, summarise
from oddsmith.inference.column_tests import ColumnTests
from oddsmith.inference.display import Result
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.plots.fitted import as_model, has_effect_per_term
from oddsmith.plots.inputs import sampled
from oddsmith.plots.ranking import RankedEffects
from oddsmith.printable import printable
from oddsmith.report import breakdowns, effects, figures, pictures
from oddsmith.report.drivers import Drivers, drivers_of
from oddsmith.selection.results import Search
from oddsmith.sources.fingerprint import fingerprint_of
from oddsmith.sources.trials import as_single_trials

_CHECKS = {
    "proportional_odds": "Proportional odds",
    "vif": "Collinearity",
    "calibration_test": "Calibration test",
    "influential_rows": "Influence",
    "validation": "Bootstrap validation",
}


def write_report(
    path: str | os.PathLike[str],
    model: Model,
    *,
    search: Search | None = None,
    assessment: Assessment | None = None,
    evaluation: Evaluation | None = None,
    training: Evaluation | None = None,
    test: Evaluation | None = None,
    sample: Chunk | None = None,
    notes: Iterable[Note | str] = (),
    data_name: str = "",
    command: str = "",
    summary: Summary | None = None,
    column_tests: ColumnTests | None = None,
    marginal_effects: Result | None = None,
    checks: Mapping[str, Result] | None = None,
    fingerprint: str = "",
) -> None:
    """Write the report of a fit, or of a model on given rows. A section whose part is not given is left out.

    Parameters
    ----------
    path : str or path
        The HTML file to write.
    model : fitted estimator or Model
    search, assessment : optional
        How λ was chosen, and the held-out figures with their verdict.
    evaluation, training, test : Evaluation, optional
        The figures on given rows; on the training rows, without an assessment; on a file never fitted.
    sample : Chunk, optional
        The rows or a fair sample of them, for the counts and observed rates in the pictures.
    notes : list of str
        Further decisions to list.
    data_name, command, fingerprint : str
        Where the rows came from. By default the fingerprint is that of `sample`, if that is all the rows.
    summary, column_tests, marginal_effects : optional
        The statistics to show. With `column_tests`, the columns are ranked by them.
    checks : dict, optional
        Further results to show, by their keys in `fit --json`, such as "vif".
    """
    model = as_model(model)
    training = assessment.training if assessment else training
    scored, rows_name = _main_figures(assessment, evaluation, training)
    own_notes = _of_training(model) if rows_name == "given" else model.record.notes
    later_notes = [note for part in (assessment, scored, test) if part for note in part.notes]
    warnings, decisions = _sorted_notes([*notes, *own_notes, *later_notes])
    n_rows = evaluation.rows if evaluation else model.record.rows_used
    if not fingerprint and sample and sample.n_rows == n_rows:
        fingerprint = fingerprint_of(MemorySource(sample))
    tests: dict[str, Result | None] = {
        "Tests of each column": column_tests,
        "Marginal effects": marginal_effects,
    }
    tests |= {_CHECKS[name]: result for name, result in (checks or {}).items()}
    page = _template().render(
        target=model.target,
        data_name=data_name,
        description=description(model),
        method=_method(model, search),
        warnings=warnings,
        cautions=cautions(model, scored, assessment.latest if assessment else None),
        decisions=decisions,
        assessment=assessment,
        counts_trials=bool(model.spec.grouped),
        **_figures(model, scored, rows_name, training),
        breakdowns=breakdowns.sections(scored, rows_name, assessment, test),
        drivers=_drivers(model, sample, n_rows, column_tests),
        **_terms(model, sample, summary),
        tests=tests,
        boundary=pictures.of_boundary(model, sample and as_single_trials(sample, model.spec)),
        method_pictures=pictures.of_method(search, assessment),
        fingerprint=fingerprint,
        today=date.today().isoformat(),
        command=command,
        version=__version__,
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _main_figures(
    assessment: Assessment | None, evaluation: Evaluation | None, training: Evaluation | None
) -> tuple[Evaluation | None, str]:
    """The most honest figures that there are, and the word for their rows."""
    if assessment and assessment.held_out:
        return assessment.held_out, "held-out"
    return (evaluation, "given") if evaluation else (training, "training")


def _figures(
    model: Model, scored: Evaluation | None, rows_name: str, training: Evaluation | None
) -> dict[str, Any]:
    if scored is None:
        return {"scored": None, "rows_name": rows_name, "quality": []}
    return {
        "scored": scored,
        "rows_name": rows_name,
        "quality": quality(model, scored),
        "figures": figures.figure_table(scored, rows_name, training),
        "meanings": figures.meanings(scored),
        "confusion": figures.confusion(model, scored),
        "by_class": figures.class_table(model, scored),
        "score_pictures": pictures.of_scores(scored, rows_name),
    }


def _drivers(model: Model, sample: Chunk | None, n_rows: int, tests: ColumnTests | None) -> Drivers | None:
    if not (explanation := explain(model)):
        return None
    if sample is None:
        return drivers_of(explanation, None, tests)
    scale = max(n_rows / sample.n_rows, 1)
    rows = as_single_trials(sample, model.spec)
    observed = Observed.of(model, rows.inputs, rows.targets, rows.weights, round(scale * rows.n_rows))
    return drivers_of(explanation, observed, tests)


def _terms(model: Model, sample: Chunk | None, summary: Summary | None) -> dict[str, Any]:
    """An additive model's coefficients mean nothing one by one."""
    if model.encoding.shapes:
        return {"effects": None}
    summary = summary or summarise(model)
    if not has_effect_per_term(model):
        return {"effects": effects.coefficient_section(summary)}
    ranking = RankedEffects(model, sampled(model.read(sample.inputs, [])) if sample else None, summary)
    return {"effects": effects.section(ranking, summary), "effects_picture": pictures.of_effects(ranking)}


def _template() -> jinja2.Template:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("oddsmith.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("page.html")


def _of_training(model: Model) -> list[Note]:
    """In a report on other rows: the fit's warnings, but not what it did with its own rows and cells."""
    return [Note(f"In training: {note.text}") for note in model.record.notes if note.kind != "decision"]


def _sorted_notes(given: list[Note | str]) -> tuple[list[str], list[str]]:
    """The warnings and the decisions, each once. Plain text counts as a decision."""
    notes = [note if isinstance(note, Note) else Note(note, "decision") for note in given]
    warnings = dict.fromkeys(note.text for note in notes if note.kind != "decision")
    return list(warnings), list(dict.fromkeys(note.text for note in notes if note.text not in warnings))


def _method(model: Model, search: Search | None) -> str:
    spec = model.spec
    if model.encoding.shapes:
        numbers = "a few steps" if spec.steps else "a curve, or a straight line where it does not bend"
        return (
            f"A row's score is the sum of the effects drawn above. Each number has {numbers}, and each level "
            "an effect that is shrunk toward the average. How much each may vary was chosen from the data. "
            "Beyond the range of the training rows, a curve stays level."
        )
    if not spec.strength:
        return "It was fitted by Firth's method." if spec.firth else "It was fitted with no penalty."
    kind = {0.0: "ridge", 1.0: "lasso"}.get(spec.l1_ratio, f"elastic net (L1 share {spec.l1_ratio:g})")
    text = f"Penalty: {kind}, λ = {spec.strength:g}"
    if spec.standardize:
        text += " on standardised terms"
    return text + (f", chosen by {search.method}." if search and len(search.strengths) > 1 else ".")
