"""`oddsmith fit`, from Python."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from oddsmith.estimators.base import Estimator
from oddsmith.estimators.keywords import with_fit_flags
from oddsmith.estimators.loading import estimator_of
from oddsmith.estimators.warning import warn
from oddsmith.files.flags import settled, spec_of
from oddsmith.files.opening import open_data
from oddsmith.fitting.selection.held_out import assess
from oddsmith.fitting.selection.tuned import fit_tuned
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
    **options: Any,
) -> Estimator:
    """Fit files as `oddsmith fit` does, streaming them if they would not fit in `memory`.

    The keywords are the command's flags, with `_` for `-`, and lists and dicts for its comma-separated
    values: `drop=["id"]`, `class_weight={"yes": 5}`. One that is None is left to the command's default.

    Returns
    -------
    estimator
        It is fitted, and has the decisions that were taken in `model_.record.notes`. With `held_out=True`,
        or with `time`, its `assessment_` holds the held-out figures and the verdict. Where λ was chosen,
        its `search_` holds the curve.
    """
    options |= {"target": target, "features": features, "lambda_": lambda_}
    for name in ("features", "drop"):
        if (value := options.get(name)) is not None:
            options[name] = (value,) if isinstance(value, str) else tuple(value)
    spec = spec_of(options)
    with open_data(paths, spec.files, None if memory is None else parse_size(memory), scheduler) as data:
        spec = settled(spec, data)
        model, search = fit_tuned(data.source, spec, spec.tuning)
        model = data.stamped(model)
        is_assessed = held_out or data.roles.time is not None
        assessment = assess(data.source, spec, spec.tuning, model) if is_assessed else None
    warn((*model.record.notes, *(assessment.notes if assessment else ())), stacklevel=3)
    estimator = estimator_of(model)
    estimator.assessment_, estimator.search_ = assessment, search
    return estimator
