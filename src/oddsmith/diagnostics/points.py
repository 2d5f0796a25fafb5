"""Scores as points, which rise as the event grows less likely, and the scorecard that lists them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from math import inf, log
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.inputs import Inputs
from oddsmith.errors import InputError
from oddsmith.model import Model
from oddsmith.terms.axes import Axis, Bins, Levels

if TYPE_CHECKING:
    import polars as pl

USUAL_SCALE = (600, 50, 20)
BASE = "(base)"
# Whole points are added as floats, which are exact far beyond this.
_MOST_POINTS = 1e9


class _Slot(NamedTuple):
    label: str
    lower: float | None = None
    upper: float | None = None
    level: str | None = None


@dataclass(frozen=True)
class Points:
    model: Model
    at_even_odds: float
    per_unit: float
    """The points lost for each unit of the score."""

    @classmethod
    def of(cls, model: Model, scale: str | Sequence[float]) -> "Points":
        """`scale` is so many points, at such odds against the event, and so many more for each doubling."""
        if not (model.family.has_event and model.family.has_odds):
            raise InputError("Points need a model of the odds of two classes. Fit one with --positive LABEL.")
        try:
            points, odds, doubling = map(float, scale.split(",") if isinstance(scale, str) else scale)
        except (TypeError, ValueError):
            points = odds = doubling = inf
        if not (abs(points) < _MOST_POINTS and 0 < odds < inf and 0 < doubling < _MOST_POINTS):
            raise InputError(
                "--points is three numbers, as in 600,50,20: some points, the odds against the event that "
                f"earn them, and the points for each doubling. The last two are above 0. Got {scale!r}."
            )
        return cls(model, points - doubling * log(odds) / log(2), doubling / log(2))

    @cached_property
    def _card(self) -> Model | None:
        """A model of steps with whole points for coefficients; None for any other model."""
        model = self.model
        if not model.spec.steps:
            return None
        base = np.round(self.at_even_odds - self.per_unit * model.intercept)
        return model.with_coefficients(np.round(-self.per_unit * model.coef), base)

    def of_rows(self, inputs: Inputs, scores: Array, offsets: Array | None) -> Array:
        """The sum of the scorecard's lines, where there is one. Otherwise the score, rescaled."""
        if self._card is None:
            return np.asarray(self.at_even_odds - self.per_unit * scores[:, 0])
        whole = None if offsets is None else np.round(-self.per_unit * offsets)
        return self._card.apply(lambda sums: np.round(sums[:, 0]).astype(np.int64), inputs, [], whole)

    def table(self) -> "pl.DataFrame":
        import polars as pl

        schema = {"column": str, "bin": str, "lower": float, "upper": float, "level": str, "points": int}
        return pl.DataFrame(list(self._lines()), schema, orient="row")

    def _lines(self) -> Iterator[tuple[Any, ...]]:
        card = self._card
        if card is None:
            raise InputError(
                "A scorecard needs a model of steps: fit one with --steps, or steps=True. "
                "This model's score can still be rescaled, with predict --points."
            )
        yield BASE, *_Slot("every row"), int(card.intercept[0])
        points = iter(card.coef[0].tolist())
        for shape in card.encoding.shapes:
            name = ":".join(map(card.encoding.name, shape.inputs))
            for cell in product(*map(self._slots, shape.axes)):
                slot = cell[0] if len(cell) == 1 else _Slot(" & ".join(each.label for each in cell))
                yield name, *slot, int(next(points))

    def _slots(self, axis: Axis) -> list[_Slot]:
        name = self.model.encoding.name(axis.column)
        *labels, rest = axis.labels(name)
        if isinstance(axis, Levels):
            slots = [_Slot(label, level=level) for label, level in zip(labels, axis.levels, strict=True)]
            return [*slots, _Slot(rest if None in axis.levels else f"{rest}, or is missing")]
        assert isinstance(axis, Bins)
        spans = list(pairwise([None, *axis.points, None]))
        kind = self.model.columns[axis.column].kind
        if kind == "date" and axis.points and axis.cycle is None:
            labels = [_between_dates(name, *span) for span in spans]
        elif kind == "boolean" and len(spans) == 2:
            labels = [f"{name}=false", f"{name}=true"]
        return [*(_Slot(label, *span) for label, span in zip(labels, spans, strict=False)), _Slot(rest)]


def _between_dates(name: str, lower: float | None, upper: float | None) -> str:
    def shown(days: float) -> str:
        return str(np.datetime_as_string(np.datetime64(round(days * 86_400), "s"), "auto"))

    if upper is None:
        return name if lower is None else f"{name} >= {shown(lower)}"
    return f"{name} < {shown(upper)}" if lower is None else f"{shown(lower)} <= {name} < {shown(upper)}"
