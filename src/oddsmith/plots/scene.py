"""A model, matched with the rows and features over which it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from oddsmith.columns.levels import level_name
from oddsmith.errors import InputError
from oddsmith.explanation import Explanation
from oddsmith.model import Model
from oddsmith.plots.canvas import Entry, short
from oddsmith.plots.fitted import as_model, from_parameters, has_effect_per_term, is_parameters
from oddsmith.plots.inputs import Features, inputs_of, positions_of, sampled
from oddsmith.plots.ranking import RankedEffects
from oddsmith.plots.rows import MOST_LEVELS, Feature, PlottedRows
from oddsmith.plots.section import CrossSection

Names = Sequence[str] | None


class Drawn(NamedTuple):
    entries: list[Entry]
    """Of the legend."""
    n_rows: int
    """How many rows were drawn."""
    remark: str = ""


@dataclass(frozen=True)
class Scene:
    """A model, and the rows and features over which to draw it."""

    model: Model
    rows: PlottedRows
    features: list[Feature]
    section: CrossSection

    @classmethod
    def of(
        cls, fitted: Any, X: Any, y: Any, features: Features, names: Names, target: str | None, most: int = 2
    ) -> "Scene":
        if is_parameters(fitted):
            rows = PlottedRows.of(inputs_of(X, names=names), y)
            model = from_parameters(fitted, rows.shown.n_columns, [0, 1] if y is None else rows.classes)
            rows = replace(rows, classes=[0, 1]) if y is None else rows
        else:
            model = as_model(fitted)
            rows = PlottedRows.of(inputs_of(X, model, names), y, model)
        if not model.family.has_odds and len(model.coef) > 1:
            raise InputError("A model of several targets cannot be drawn. Fit one target at a time.")
        sample = sampled(rows.everything)
        if features is None:
            features = _main_columns(model, rows, most)
        chosen = [rows.feature(position, model.encoding) for position in positions_of(features, sample)]
        return cls(
            model, replace(rows, target=target or rows.target), chosen, CrossSection(model, chosen, sample)
        )

    @property
    def positive(self) -> str:
        return f"P({short(self.rows.target, 20)} = {short(level_name((self.rows.classes or [1])[-1]), 20)})"

    @property
    def cut(self) -> float:
        """The score at the model's threshold."""
        with np.errstate(divide="ignore"):
            return float(np.log(self.model.threshold) - np.log1p(-self.model.threshold))


def drawable_columns(model: Model) -> list[int]:
    categories = model.encoding.categories
    too_wide = {
        column for column, category in categories.items() if not 0 < len(category.levels) <= MOST_LEVELS
    }
    return [column for column in range(model.encoding.n_columns) if column not in too_wide]


def has_boundary(model: Model) -> bool:
    """Whether its predictions can be drawn. A matched model's scores only compare the rows of a set."""
    return bool(drawable_columns(model)) and not model.family.compares_within_sets


def _main_columns(model: Model, rows: PlottedRows, most: int) -> list[int]:
    """Those with the largest effects, and numbers before categories."""
    columns = drawable_columns(model)
    if not columns:
        raise InputError(
            f"Every column has over {MOST_LEVELS} levels, too many for an axis. Plot the effects."
        )
    if len(columns) <= most:
        return columns
    if not has_effect_per_term(model):
        order = [*dict.fromkeys(column for part in Explanation(model).ranked_parts for column in part)]
    else:
        order = RankedEffects(model, sampled(rows.everything)).columns()
    allowed = set(columns)
    ranked = [column for column in dict.fromkeys([*order, *columns]) if column in allowed]
    return sorted(ranked, key=model.encoding.categories.__contains__)[:most]
