"""`oddsmith fit`."""

import shlex
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from oddsmith.checks.findings import Extras, Findings
from oddsmith.cli.findings import json_fields, show_findings
from oddsmith.cli.outputs import check_outputs, check_report_name
from oddsmith.cli.progress import Progress, showing_progress
from oddsmith.cli.terminal import show_json, tell, tell_notes
from oddsmith.errors import InputError
from oddsmith.files.data import Data
from oddsmith.files.flags import settled, spec_of
from oddsmith.files.opening import open_data
from oddsmith.fitting import MemorySource, Source, Spec
from oddsmith.fitting.progress import watching_steps
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.readers.sources import open_sources
from oddsmith.sources.dependence.judging import judged

if TYPE_CHECKING:
    from oddsmith.inference.publication import PublicationTable


def run(
    command: Sequence[str],
    *,
    data: Sequence[str],
    memory: int | None,
    scheduler: str | None,
    held_out: bool | None,
    test: str | None,
    table: str | None,
    model_path: str | None,
    report: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    extras = Extras(**{field.name: given.pop(field.name) for field in fields(Extras)})
    spec = spec_of(given, _flag_that_needs_no_penalty(extras, table))
    if held_out is None:
        tuning = spec.tuning
        is_tuned = tuning.choose_strength or tuning.choose_degree
        held_out = bool(is_tuned or report or tuning.folds or given["group"] or given["time"])
    test_files = None if test is None else open_sources(test)
    table_file = None if table is None else _table_file(table, as_json)
    check_report_name(report)
    check_outputs([model_path, report, table_file], [*data, test] if test else data)

    with (
        showing_progress("Reading") as progress,
        open_data(data, spec.files, memory, scheduler, progress.on_rows) as opened,
    ):
        source = opened.source
        found = _fit(opened, settled(spec, opened), progress, held_out, curves=report is not None)
        # Of files that are streamed, every reading counts.
        passes = found.model.record.passes if isinstance(source, MemorySource) else source.count.passes
        progress.begin("Working out the statistics")
        found = found.with_statistics(source, extras)
        for_paper = None if table is None else _publication_table(found.model, source, extras)
        if test_files is not None:
            progress.begin("Scoring the test file")
            found = found.with_test(test_files, spec, memory)
        for_report = {} if report is None else found.for_report(source)

    tell_notes(found.notes)
    if model_path is not None:
        _save_model(found.model, model_path)
    if report is not None:
        from oddsmith.report import write_report

        write_report(
            report, found.model, data_name=", ".join(data), command=shlex.join(command), **for_report
        )
        tell(f"Wrote the report to {report}")
    if for_paper is not None and table_file is not None:
        for_paper.save(table_file)
        tell(f"Wrote the table to {table_file}")
    if as_json:
        show_json(json_fields(found, passes))
    elif table is not None and table_file is None:
        tell_notes(map(Note, found.alarms))
        print(getattr(for_paper, table)())
    else:
        show_findings(found)


def _flag_that_needs_no_penalty(extras: Extras, table: str | None) -> str | None:
    flags = {
        "--profile": extras.profile,
        "--lr-tests": extras.lr_tests,
        "--marginal-effects": extras.marginal_effects,
        "--diagnostics": extras.diagnostics,
        "--table": table is not None,
    }
    return next((flag for flag, is_given in flags.items() if is_given), None)


def _table_file(table: str, as_json: bool) -> str | None:
    """None where `--table` names a format to print. A file of no known format is refused before the work."""
    from oddsmith.inference.publication import FORMATS, format_of

    if table not in FORMATS.values():
        format_of(table)
        return table
    if as_json:
        raise InputError("--json and --table FORMAT both print. Give --table a file, such as table.md.")
    return None


def _publication_table(model: Model, source: Source, extras: Extras) -> "PublicationTable":
    from oddsmith.checks.table import publication_table

    return publication_table(model, source, by_profile=extras.wants_profile(model, source))


def _fit(data: Data, spec: Spec, progress: Progress, held_out: bool, curves: bool) -> Findings:
    source = data.source
    if not isinstance(source, MemorySource):
        progress.total_rows, progress.logs_steps = data.rows, True
    progress.begin("Choosing λ" if spec.tuning.choose_strength and spec.form == "linear" else "Fitting")
    source, tuning = judged(source, spec.tuning) if held_out else (source, spec.tuning)
    with watching_steps(progress.on_step):
        model, search = fit_tuned(source, spec, tuning)
    progress.begin("Scoring")
    model = data.stamped(model)
    return Findings.of(model, search, source, replace(spec, tuning=tuning), held_out=held_out, curves=curves)


def _save_model(model: Model, path: str) -> None:
    from oddsmith.model.file import save_model

    save_model(model, path)
    tell(f"Saved the model to {path}")
