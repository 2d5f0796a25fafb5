"""The difference in score between two settings of the columns: for a classifier, a log odds ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.inference.caveats import error_notes
from oddsmith.inference.covariance import equation_coefficients, has_variance, theta_rows
from oddsmith.inference.display import Table, as_given, tables_of
from oddsmith.inference.settings import Setting, described, positions_of, set_to, settings_of
from oddsmith.inference.summary import equation_names
from oddsmith.inference.wald import WaldResult, as_odds, wald
from oddsmith.model import Model
from oddsmith.notes import listing

_NOT_ALL_ESTIMABLE = (
    "Some terms are not estimable, so a contrast holds only between combinations of values "
    "that the rows have."
)


@dataclass(frozen=True, eq=False, repr=False)
class Contrasts(WaldResult):
    """Each array runs over `contrasts`, with a row for each of `equations` where there are several."""

    contrasts: Array
    estimate: Array
    """The difference in log odds; for a linear model, in the mean."""

    @property
    def odds_ratio(self) -> Array:
        return as_odds(self.model, self.estimate)

    @property
    def odds_low(self) -> Array:
        return as_odds(self.model, self.low)

    @property
    def odds_high(self) -> Array:
        return as_odds(self.model, self.high)

    def _fields(self) -> dict[str, Array]:
        names = ["estimate", "se", "z", "p", "low", "high"]
        if self.model.family.has_odds:
            names += ["odds_ratio", "odds_low", "odds_high"]
        return {"contrast": self.contrasts} | {name: getattr(self, name) for name in names}

    def tables(self) -> list[Table]:
        if self.model.family.has_odds:
            figures = [("log odds", self.estimate), *self._test_columns(), ("odds ratio", self.odds_ratio)]
            figures += self._interval_columns(self.odds_low, self.odds_high)
        else:
            figures = [("difference", self.estimate), *self._test_columns()]
            figures += self._interval_columns(self.low, self.high)
        return tables_of(self.equations, ("contrast", self.contrasts), figures)


def contrast(
    model: Model,
    roots: Sequence[Array],
    setting: Mapping[str, Any],
    against: Mapping[str, Any],
    at: Mapping[str, Any],
    level: float,
) -> Contrasts:
    firsts, seconds = settings_of(model, setting), settings_of(model, against)
    if not setting or setting.keys() != against.keys() or setting.keys() & at.keys():
        raise InputError("The two settings must name the same columns, and `at` only other ones.")
    held = settings_of(model, {**at, **_every_level(model, set(positions_of(model, setting)), at)})
    cases = [(first, second, rest) for rest in held for first in firsts for second in seconds]
    changes, offsets = map(np.array, zip(*(_change(model, *case) for case in cases), strict=True))
    by_coefficient, estimated = changes[:, 1 + model.encoding.places], changes[:, theta_rows(model)]
    estimate = equation_coefficients(model)[:, 1:] @ by_coefficient.T + offsets
    roots = [root[:, : estimated.shape[1]] for root in roots]  # any cut-points cancel
    se = np.concatenate([np.linalg.norm(np.einsum("jte,ct->ecj", root, estimated), axis=2) for root in roots])
    estimable = ~by_coefficient[:, list(model.not_estimable)].any(axis=1)
    estimate = as_given(np.where(estimable, estimate, np.nan))
    se = as_given(np.where(estimable & has_variance(model), se, np.nan))
    names = np.array([_name(model, *case) for case in cases], object)
    tests = wald(model, estimate, se, level)
    notes = error_notes(model)
    if model.not_estimable:
        notes.append(_NOT_ALL_ESTIMABLE)
    return Contrasts(names, estimate, equations=equation_names(model), notes=tuple(notes), **tests)


def _every_level(model: Model, changed: set[int], at: Mapping[str, Any]) -> dict[str, Any]:
    """For each category that the answer depends on and that was given no value. A number must have one."""
    encoding = model.encoding
    open_columns = sorted(encoding.partners(changed) - changed - set(positions_of(model, at)))
    numbers = [encoding.name(column) for column in open_columns if column not in encoding.categories]
    if numbers:
        raise InputError(
            f"The answer depends on {listing(numbers)}. Give a value or a list for each, as in "
            f"at={{{numbers[0]!r}: [1, 2]}}."
        )
    return {encoding.name(column): encoding.categories[column].levels for column in open_columns}


def _change(model: Model, first: Setting, second: Setting, rest: Setting) -> tuple[Array, float]:
    """In what each row of theta multiplies, and in the offset."""
    encoding, places = model.encoding.involving(first.keys())
    # Any column that is left at zero here cancels out.
    blank = Inputs(1, None, [np.zeros(1)] * encoding.n_columns, encoding.names, lambda _: "the setting")
    change, offset = np.zeros(1 + model.encoding.width), 0.0
    for sign, setting in ((1, first), (-1, second)):
        row = set_to(blank, rest | setting)
        change[1 + places] += sign * encoding.block(row).dense()[0]
        added = encoding.with_offsets(row, None)
        if added is not None:
            offset += sign * added.item()
    return change, offset


def _name(model: Model, first: Setting, second: Setting, rest: Setting) -> str:
    name = f"{described(model, first)} against {described(model, second)}"
    return f"{name} at {described(model, rest)}" if rest else name
