"""Putting the page together."""

import os
from collections.abc import Iterable

import jinja2
from markupsafe import Markup

from oddsmith import __version__
from oddsmith.atomic import replacing
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.fitting import Chunk
from oddsmith.inference import Summary, summarise
from oddsmith.model import Model
from oddsmith.notes import Note, counted
from oddsmith.plots.fitted import as_model, class_names
from oddsmith.plots.ranking import Ranking
from oddsmith.plots.rows import sample_of
from oddsmith.printable import printable
from oddsmith.report import committee, effects, figures, pictures
from oddsmith.selection.results import Assessment, Search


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
) -> None:
    """Write the report of a fit (`search`, `assessment`), or of a model on given rows (`evaluation`).

    `training` is for a fit with no assessment, and `test` for a file that the fit never saw. `sample` holds
    some of the rows, for the boundary and to put effects on one scale. A section whose part is not given is
    left out.
    """
    model = as_model(model)
    summary = summary or summarise(model)
    ranking = Ranking(model, sample_of(sample.inputs) if sample else None, summary)
    training, held_out = (assessment.training, assessment.held_out) if assessment else (training, None)
    scored = held_out or evaluation or training
    rows_name = "held-out" if held_out else "given" if evaluation else "training"
    everything = [
        *notes,
        *(_of_training(model) if rows_name == "given" else model.record.notes),
        *(assessment.notes if assessment else ()),
        *(scored.notes if scored else ()),
        *(test.notes if test else ()),
    ]
    warnings, decisions = _sorted_notes(everything)
    page = _template().render(
        target=model.target,
        data_name=data_name,
        description=_description(model, search),
        warnings=warnings,
        decisions=decisions,
        assessment=assessment,
        scored=scored,
        rows_name=rows_name,
        figures=scored and figures.figure_table(scored, rows_name, training),
        meanings=scored and figures.meanings(scored),
        confusion=scored and figures.confusion(model, scored),
        by_class=scored and figures.class_table(model, scored),
        committee=committee.sections(scored, rows_name, assessment, test),
        effects=effects.section(ranking, summary),
        effects_picture=pictures.of_effects(ranking),
        pictures=pictures.gallery(model, search, assessment, scored, rows_name, sample),
        command=command,
        version=__version__,
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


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


def _description(model: Model, search: Search | None) -> str:
    spec, encoding, names = model.spec, model.encoding, class_names(model)
    outcome = model.target
    if names:
        outcome += f" = {names[1]}" if model.family.has_event else f" ({len(names):,} classes)"
    degree = f" up to degree {spec.degree}" * (spec.degree > 1)
    text = (
        f"{model.family.title} of {outcome} on {counted(encoding.n_columns, 'column')} "
        f"({counted(model.coef.shape[1], 'term')}{degree}), "
        f"fitted to {counted(model.record.rows_used, 'row')}"
    )
    if not spec.strength:
        return text + (" by Firth's method." if spec.firth else " with no penalty.")
    kind = {0.0: "ridge", 1.0: "lasso"}.get(spec.l1_ratio, f"elastic net (L1 share {spec.l1_ratio:g})")
    text += f". Penalty: {kind}, λ = {spec.strength:g}" + " on standardised terms" * spec.standardize
    return text + (f", chosen by {search.method}." if search and len(search.strengths) > 1 else ".")
