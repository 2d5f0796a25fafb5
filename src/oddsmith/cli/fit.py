"""`oddsmith fit`."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from oddsmith.cli.checks import Checks
from oddsmith.cli.findings import Findings
from oddsmith.cli.outputs import check_outputs
from oddsmith.cli.progress import Progress, showing_progress
from oddsmith.cli.terminal import show_json, tell, tell_notes
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.files.data import Data
from oddsmith.files.flags import settled, spec_of
from oddsmith.files.opening import open_data
from oddsmith.fitting import MemorySource, Source, Spec
from oddsmith.fitting.progress import watching_steps
from oddsmith.fitting.selection.held_out import assess, evaluate
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.inference import summarise
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.readers.sources import InputFile, open_sources
from oddsmith.sources.counting import usable_rows
from oddsmith.sources.dependence.judging import judged
from oddsmith.sources.fingerprint import excerpt_of

_STATISTICS = ("profile", "lr_tests", "marginal_effects")
# Rows times terms cubed, up to which Firth's profile intervals come unasked.
_CHEAP_PROFILES = 1e10
# Rows times terms squared times columns, up to which a report tests each column unasked.
_CHEAP_TESTS = 2e10


def run(
    command: Sequence[str],
    *,
    data: Sequence[str],
    memory: int | None,
    scheduler: str | None,
    held_out: bool | None,
    test: str | None,
    model_path: str | None,
    report: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    asked = [name for name in _STATISTICS if given.pop(name)]
    checks = Checks(*map(given.pop, ("diagnostics", "bootstrap", "table")))
    spec = spec_of(given, next((f"--{name.replace('_', '-')}" for name in asked), checks.needs_no_penalty))
    if held_out is None:
        tuning = spec.tuning
        is_tuned = tuning.choose_strength or tuning.choose_degree
        held_out = bool(is_tuned or report or tuning.folds or given["group"] or given["time"])
    test_files = None if test is None else open_sources(test)
    table_file = checks.table_file(as_json)
    check_outputs([model_path, report, table_file], [*data, *filter(None, [test])])
    with (
        showing_progress("Reading") as progress,
        open_data(data, spec.files, memory, scheduler, progress.on_rows) as opened,
    ):
        found = _fit(opened, settled(spec, opened), progress, held_out, curves=report is not None)
        found = checks.added_to(_with_statistics(found, opened.source, asked, progress), opened.source)
        by_profile = "profile" in asked or _profile_is_default(found.model, opened.source)
        table = checks.table_of(found, opened.source, by_profile)
        for_report = {} if report is None else _for_report(found, opened.source)
        if test_files is not None:
            progress.begin("Scoring the test file")
            found = replace(found, test=_on_test_files(found.model, spec, test_files, memory))
    tell_notes(found.notes)
    if model_path is not None:
        from oddsmith.model.file import save_model

        save_model(found.model, model_path)
        tell(f"Saved the model to {model_path}")
    if report is not None:
        from oddsmith.report import write_report

        write_report(
            report,
            found.model,
            search=found.search,
            assessment=found.assessment,
            training=found.training,
            test=found.test,
            data_name=", ".join(data),
            command=shlex.join(command),
            summary=found.summary,
            marginal_effects=found.marginal_effects,
            checks=found.checks,
            notes=map(Note, found.alarms),
            **for_report,
        )
        tell(f"Wrote the report to {report}")
    if table and table_file:
        table.save(table_file)
        tell(f"Wrote the table to {table_file}")
    if as_json:
        show_json(found.fields())
    elif table and not table_file:
        tell_notes(map(Note, found.alarms))
        print(getattr(table, str(checks.table))())
    else:
        found.show()


def _fit(data: Data, spec: Spec, progress: Progress, held_out: bool, curves: bool) -> Findings:
    source = data.source
    if not isinstance(source, MemorySource):
        progress.total_rows, progress.logs_steps = data.rows, True
    progress.begin("Choosing λ" if spec.tuning.choose_strength else "Fitting")
    source, tuning = judged(source, spec.tuning) if held_out else (source, spec.tuning)
    with watching_steps(progress.on_step):
        model, search = fit_tuned(source, spec, tuning)
    model = data.stamped(model)
    progress.begin("Scoring")
    assessment = assess(source, spec, tuning, model, curves=curves) if held_out else None
    if assessment is None:
        rows = source.mapped(partial(usable_rows, spec=model.spec))
        training = evaluate(model, rows, curves=curves, error_costs=spec.tuning.error_costs)
    else:
        training = assessment.training
    passes = model.record.passes if isinstance(source, MemorySource) else source.count.passes
    return Findings(model, summarise(model), training, search, assessment, passes)


def _for_report(found: Findings, source: Source) -> dict[str, Any]:
    """Without a penalty, the report ranks the columns by their tests."""
    model, tests = found.model, found.lr_tests
    work = model.record.rows_used * model.coef.size**2 * model.encoding.n_columns
    if tests is None and model.statistics is not None and work < _CHEAP_TESTS:
        from oddsmith.fitting.inference import column_tests

        tests = column_tests(model, source)
    excerpt = excerpt_of(source.mapped(partial(usable_rows, spec=model.spec)))
    return {"column_tests": tests, **excerpt._asdict()}


def _on_test_files(model: Model, spec: Spec, files: list[InputFile], memory: int | None) -> Evaluation:
    from oddsmith.files.evaluating import Evaluator

    assert spec.files is not None
    read = replace(spec.files.read, categorical=())
    evaluator = Evaluator(read, weight=spec.files.weight, error_costs=spec.tuning.error_costs, memory=memory)
    found, _ = evaluator.run(model, files)
    return replace(found, notes=tuple(replace(note, text=f"Test file: {note.text}") for note in found.notes))


def _with_statistics(found: Findings, source: Source, asked: Sequence[str], progress: Progress) -> Findings:
    model = found.model
    wants_profile = "profile" in asked or _profile_is_default(model, source)
    has_cuts = model.statistics is not None and len(model.family.cuts) > 1
    if not (asked or wants_profile or has_cuts):
        return found
    from oddsmith.fitting.inference import (
        column_tests,
        marginal_effects,
        profile_intervals,
        proportional_odds_test,
    )
    from oddsmith.inference.proportional_odds import why_untestable

    progress.begin("Working out the statistics")
    return replace(
        found,
        summary=profile_intervals(model, source) if wants_profile else found.summary,
        lr_tests=column_tests(model, source) if "lr_tests" in asked else None,
        marginal_effects=marginal_effects(model, source) if "marginal_effects" in asked else None,
        proportional_odds=proportional_odds_test(model, source)
        if has_cuts and not why_untestable(model)
        else None,
    )


def _profile_is_default(model: Model, source: Source) -> bool:
    """Firth's method is for small or separated data, where intervals from standard errors are poor."""
    is_cheap = (
        isinstance(source, MemorySource) and model.record.rows_used * model.coef.size**3 < _CHEAP_PROFILES
    )
    is_plain = model.statistics is not None and model.statistics.errors == "plain"
    return model.spec.firth and is_plain and is_cheap
