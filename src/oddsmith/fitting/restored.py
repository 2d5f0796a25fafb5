"""The problem that a fitted model solved, made again from the model and its training rows."""

from dataclasses import replace
from math import isclose
from typing import Any

import numpy as np

from oddsmith.errors import InputError
from oddsmith.fitting.preparing import problem_of
from oddsmith.fitting.problem import Problem
from oddsmith.fitting.targets import Classes
from oddsmith.model import Model
from oddsmith.sources.counting import Tally, count_rows
from oddsmith.sources.source import Source


def restored(model: Model, source: Source, are_its_own: bool = True) -> Problem:
    """With the model's own spec, terms and classes. Rows said to be its own are refused if they cannot be."""
    spec = replace(model.spec, drop_unlabelled=True, class_weight=None, solver="auto")
    rows, tally, _ = count_rows(source, spec)
    if model.class_weights and (left_out := tally.labels.keys() - _class_codes(model, tally.labels).keys()):
        rows, tally, _ = count_rows(source, replace(spec, class_weight=dict.fromkeys(left_out, 0)))
    if (
        are_its_own
        and model.statistics
        and not isclose(tally.weight, expected := model.statistics.observations, rel_tol=1e-9)
    ):
        raise other_rows(f"they count as {tally.weight:,.10g} rows, where it had {expected:,.10g}")
    has_other_targets = model.classes is None and tally.outputs != len(model.intercept)
    if has_other_targets or tally.offset_columns not in (0, model.family.width):
        raise other_rows("y or the offset has another number of columns")
    classes = _classes(model, tally, are_its_own)
    return problem_of(rows, spec, tally, model.encoding, classes, [], family=model.family, given=source)


def _classes(model: Model, tally: Tally, needs_all: bool) -> Classes | None:
    if model.classes is None:
        return None
    codes = _class_codes(model, tally.labels)
    if tally.labels.keys() != codes.keys() or (needs_all and len(set(codes.values())) < len(model.classes)):
        raise other_rows("their labels differ")
    totals = np.bincount(list(codes.values()), [tally.labels[label] for label in codes], len(model.classes))
    return Classes(
        model.classes, codes, totals, np.array(model.class_weights) if model.class_weights else None
    )


def _class_codes(model: Model, labels: dict[Any, float]) -> dict[Any, int]:
    """The class of each of the labels that the model knows."""
    codes = model.label_codes(list(labels))
    return {label: code for label, code in zip(labels, codes, strict=True) if code >= 0}


def other_rows(reason: str) -> InputError:
    return InputError(
        f"These are not the rows that the model was fitted to: {reason}. "
        "Pass the same data, or the same X, y, sample_weight and offset, as to fit."
    )
