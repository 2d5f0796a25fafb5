"""The HTML report, from Python. Matplotlib is imported only when one is written."""

import os
from dataclasses import replace
from typing import Any

from oddsmith.checks.findings import Extras, Findings
from oddsmith.files.named import is_path
from oddsmith.fitting.restored import other_rows
from oddsmith.model import Model, Spec
from oddsmith.readers.writing import refuse_overwriting
from oddsmith.selection.results import Search
from oddsmith.sources.counting import count_rows
from oddsmith.sources.source import Source


def write_fit_report(
    path: str | os.PathLike[str],
    model: Model,
    search: Search | None,
    source: Source,
    data_name: str,
    held_out: bool,
) -> None:
    _, tally, _ = count_rows(source, model.spec)
    if tally.rows != model.record.rows_used:
        raise other_rows(f"there are {tally.rows:,} of them, where it had {model.record.rows_used:,}")
    found = Findings.of(model, search, source, _as_asked(model.spec, search), held_out=held_out, curves=True)
    write_findings(path, found, source, data_name)


def write_findings(path: str | os.PathLike[str], found: Findings, source: Source, data_name: str) -> None:
    from oddsmith.report import write_report

    parts = found.with_statistics(source, Extras()).for_report(source)
    write_report(path, found.model, data_name=data_name, **parts)


def _as_asked(spec: Spec, search: Search | None) -> Spec:
    """Where an estimator chose its λ, each fold must choose again, or its figures would flatter it."""
    if search is None or spec.tuning.choose_strength:
        return spec
    tuning = replace(spec.tuning, choose_strength=True, strengths=search.strengths.tolist())
    return replace(spec, tuning=tuning)


def _paths_of(data: Any) -> list[str]:
    if not is_path(data):
        return []
    return [os.fspath(path) for path in (data if isinstance(data, list | tuple) else [data])]


def name_of_data(data: Any) -> str:
    """Rows in memory have none."""
    return ", ".join(_paths_of(data))


def refuse_overwriting_data(path: str | os.PathLike[str], data: Any) -> None:
    refuse_overwriting([os.fspath(path)], _paths_of(data))
