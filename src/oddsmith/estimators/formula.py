"""`oddsmith.fit`: a model from a formula in R's notation."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from oddsmith.errors import InputError
from oddsmith.estimators.base import Estimator
from oddsmith.estimators.files import fit_files
from oddsmith.estimators.loading import estimator_of
from oddsmith.estimators.parameters import refuse_file_options
from oddsmith.estimators.warning import warn
from oddsmith.files.flags import spec_of
from oddsmith.files.named import is_path, open_frame
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.notes import Note, listing
from oddsmith.readers.options import ReadOptions
from oddsmith.terms.formula.response import Response

_FOR_FILES = {"memory", "scheduler", "held_out", "time", *(each.name for each in fields(ReadOptions))}
_TASKS = {"binomial": "classification", "multinomial": "classification", "gaussian": "regression"}


def fit(
    formula: str,
    data: Any,
    *,
    family: str | None = None,
    alpha: float = 0,
    weights: str | None = None,
    trials: str | None = None,
    order: Sequence[Any] | None = None,
    matched: str | None = None,
    survey_weights: str | None = None,
    survey_strata: str | None = None,
    cluster: str | None = None,
    **options: Any,
) -> Estimator:
    """Fit a formula, as `oddsmith fit --formula` and R's `glm` do.

    A target of text, of two values or of a few repeated whole numbers is taken for classes, and any other
    gets linear regression. Rows with a missing cell in a column that the formula uses are left out.

    Parameters
    ----------
    formula : str
        Such as "low ~ ns(age, 4) + race * smoke". It is parsed, and never run as Python.
    data : data frame or path
        Files are streamed if they would not fit in memory.
    family : {"binomial", "multinomial", "gaussian"}, optional
        As in R: two classes, several, or linear regression. By default the target tells which.
    alpha : float, default=0
        The penalty λ. Tests and intervals need it to be 0.
    weights : str, optional
        The column that says how many rows each row counts for. Fractions are taken as survey weights.
    trials : str, optional
        The column of each row's trials. The target then holds its successes, or their share.
    order : list, optional
        The target's levels, lowest first, for the ordinal (proportional odds) model.
    matched : str, optional
        The column of each row's matched set, for conditional logistic regression.
    survey_weights, survey_strata : str, optional
        The columns of a survey's sampling weights and strata. The errors are then those of R's `svyglm`.
    cluster : str, optional
        The column whose equal values mark rows that depend on each other, or a survey's sampling units.
    **options
        The other flags of `oddsmith fit`, as `fit_files` takes them: `task="regression"`, `firth=True`,
        `errors="robust"`, `missing="impute"`, `min_level=10`, `reference={"race": "white"}`.

    Returns
    -------
    estimator
        It is fitted, and predicts from a frame with the columns of the right side.

    Examples
    --------
    >>> import polars as pl
    >>> trial = pl.DataFrame({"dose": [1, 1, 2, 2, 4, 4, 8, 8], "cured": [0, 0, 0, 1, 0, 1, 1, 1]})
    >>> fit("cured ~ log2(dose)", trial).summary().terms.tolist()
    ['(Intercept)', 'log2(dose)']
    """
    if not isinstance(formula, str):
        raise InputError('The formula comes first, as text: oddsmith.fit("y ~ a + b", data).')
    named = {
        "weight": weights,
        "survey_weight": survey_weights,
        "survey_strata": survey_strata,
        "cluster": cluster,
        "trials": trials,
        "matched": matched,
    }
    for given in named.values():
        if not isinstance(given, str | None):
            raise InputError(
                "Weights, trials, sets, strata and clusters are given by a column's name, "
                f"not as a {type(given).__name__}."
            )
    if family is not None:
        options["task"] = _task_of(family)
    flags = {"formula": formula, "lambda_": alpha, "order": order, **named, **options}
    estimator = fit_files(data, **flags) if is_path(data) else _fit_frame(data, flags)
    classes = estimator.model_.classes
    if classes is not None and len(classes) > 2 and order is None:
        if family == "binomial":
            raise InputError(
                f'family="binomial" needs two classes, but the target has {len(classes):,}. '
                'Name one with positive=, or pass family="multinomial" or order=.'
            )
        if (
            options.get("task") is None
            and classes.dtype.kind in "iuf"
            and not Response.of(formula).has_classes
        ):
            text = (
                f"The target's {len(classes):,} whole numbers were taken for unordered classes. Pass "
                'family="gaussian" for linear regression, order= for a rating, or family="multinomial".'
            )
            warn([Note(text)])
    return estimator


def _task_of(family: str) -> str:
    if family not in _TASKS:
        raise InputError(f"family must be one of {listing(list(_TASKS))}; got {family!r}.")
    return _TASKS[family]


def _fit_frame(data: Any, flags: dict[str, Any]) -> Estimator:
    refuse_file_options(_FOR_FILES.intersection(flags))
    source, spec, others = open_frame(data, spec_of(flags))
    model, _ = fit_tuned(source, replace(spec, files=None), spec.tuning)
    warn(model.record.notes)
    columns = replace(model.columns, offset=others.offset, response=others.response)
    return estimator_of(replace(model, columns=columns, spec=replace(model.spec, files=spec.files)))
