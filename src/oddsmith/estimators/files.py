"""`oddsmith fit`, from Python."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from oddsmith.checks.findings import Findings
from oddsmith.estimators.base import Estimator
from oddsmith.estimators.keywords import with_fit_flags
from oddsmith.estimators.loading import estimator_of
from oddsmith.estimators.reporting import name_of_data, refuse_overwriting_data, write_findings
from oddsmith.estimators.warning import warn
from oddsmith.files.flags import settled, spec_of
from oddsmith.files.opening import open_data
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.readers.sources import open_sources
from oddsmith.sources.memory import parse_size


@with_fit_flags(
    paths="str, path or list: A file, a folder, a pattern such as `parts/*.parquet`, or a list of them.",
    held_out="bool: Whether to score rows that were left out.",
    options="dict: `bounds` and `n_jobs`, which the command lacks, as `LogisticRegression` takes them.",
)
def fit_files(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    target: str | None = None,
    *,
    features: Sequence[str] | None = None,
    lambda_: float | None = None,
    memory: str | int | None = None,
    scheduler: str | None = None,
    held_out: bool = False,
    test: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Estimator:
    """Fit files as `oddsmith fit` does, streaming them if they would not fit in `memory`.

    The keywords are the command's flags, with `_` for `-`, and lists and dicts for its comma-separated
    values: `drop=["id"]`, `class_weight={"yes": 5}`. One that is None is left to the command's default.

    Returns
    -------
    estimator
        It is fitted, and its `notes_` tell the decisions that were taken. With `held_out=True`, `time` or
        `report`, its `assessment_` holds the held-out figures and the verdict. `test_` holds the figures on
        the `test` file, and `search_` the curve over λ. Each is None where it was not worked out.
    """
    options |= {"target": target, "features": features, "lambda_": lambda_}
    for name in ("features", "drop"):
        if (value := options.get(name)) is not None:
            options[name] = (value,) if isinstance(value, str) else tuple(value)
    spec = spec_of(options)
    size = None if memory is None else parse_size(memory)
    test_files = None if test is None else open_sources(test)
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if report is not None:
        refuse_overwriting_data(report, [*paths, test] if test else paths)
    with open_data(paths, spec.files, size, scheduler) as data:
        spec, source = settled(spec, data), data.source
        model, search = fit_tuned(source, spec, spec.tuning)
        model = data.stamped(model)
        estimator = estimator_of(model)
        estimator.search_, estimator.assessment_, estimator.test_ = search, None, None
        held_out = held_out or report is not None or data.roles.choices.time is not None
        if not held_out and test_files is None:
            warn(model.record.notes)
            return estimator
        found = Findings.of(model, search, source, spec, held_out=held_out, curves=report is not None)
        if test_files is not None:
            found = found.with_test(test_files, spec, size)
        if report is not None:
            write_findings(report, found, source, name_of_data(paths))
    warn(found.notes)
    estimator.assessment_, estimator.test_ = found.assessment, found.test
    return estimator
