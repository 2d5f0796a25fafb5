"""The additive model as scikit-learn estimators: a curve for each number, levels, and a few pairs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np

from oddsmith.estimators.base import Estimator
from oddsmith.estimators.linear import Regressor
from oddsmith.estimators.logistic import ProbabilisticClassifier
from oddsmith.estimators.parameters import documented
from oddsmith.explanation import Explanation
from oddsmith.fitting import Chunk, Source, Spec
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.model import Model
from oddsmith.model.spec import Monotone, Pairs
from oddsmith.selection.folds import are_whole
from oddsmith.sources.dependence.judging import with_copies_grouped
from oddsmith.tuning.choices import Tuning

# Whole weights up to this mean are repeats, as scikit-learn has it. Larger ones may be a survey's.
_MOST_MEAN_REPEATS = 10
_MEANINGS = {
    "pairs": '"auto", int or list of pairs of names: "auto" keeps the pairs that the evidence asks '
    "for, and a number takes that many of the best.",
    "monotone": 'dict or "auto": "up" or "down" for some columns, as in {"income": "down"}. The score then '
    'never moves the other way as that column rises. "auto" picks a direction for every number.',
    "steps": "bool: Whether each number gets at most 8 bins in place of a curve, as for a scorecard. "
    "There are then no pairs unless they are counted or named.",
}


class Additive(Estimator):
    def _spec_of(self, task: Literal["classification", "regression"]) -> Spec:
        pairs = None if isinstance(self.pairs, str) and self.pairs == "auto" else self.pairs
        options = {name: getattr(self, name) for name in ("monotone", "steps", "n_jobs")}
        return Spec(task, form="additive", pairs=pairs, missing="impute", **options)

    @documented(
        X="array, data frame or Dask collection: A row for each case. "
        "It may have missing cells, text and dates.",
        sample_weight="array: Small whole numbers count as repeated rows. "
        "Other weights set only each row's share.",
    )
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:  # type: ignore[override]
        """Choose the terms and their penalties, and fit them to all the rows.

        Returns
        -------
        self
        """
        return super().fit(X, y, sample_weight, offset)

    def _fitted_to(self, source: Source, spec: Spec) -> Model:
        rows, weight, fractional = source.total(_weight_sums)
        are_repeats = not fractional and weight <= _MOST_MEAN_REPEATS * rows
        tuning = Tuning(weights_are_counts=are_repeats or None)
        return fit_tuned(with_copies_grouped(source) if are_repeats else source, spec, tuning)[0]

    def summary(self) -> Explanation:  # type: ignore[override]
        """The columns and pairs by importance, each with its effect in words, as `oddsmith fit` prints them.

        Returns
        -------
        Explanation
            It prints as a table, and has `to_frame()`.
        """
        return Explanation(self._model())

    @property
    def pairs_(self) -> list[tuple[str, ...]]:
        """The names of the columns in each of the model's pairs."""
        encoding = self._model().encoding
        pairs = (tuple(map(encoding.name, shape.inputs)) for shape in encoding.shapes if len(shape.axes) > 1)
        return [*dict.fromkeys(pairs)]

    @property
    def straight_(self) -> list[str]:
        """The names of the number columns whose own term stayed a straight line."""
        encoding = self._model().encoding
        return [encoding.name(shape.inputs[0]) for shape in encoding.shapes if shape.is_straight]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags


def _weight_sums(chunk: Chunk) -> tuple[int, float, int]:
    weights = chunk.row_weights
    return int(np.count_nonzero(weights)), float(weights.sum()), int(not are_whole(weights))


@documented(**_MEANINGS)
class AdditiveClassifier(ProbabilisticClassifier, Additive):
    """Logistic regression on a curve for each number, an effect for each level, and a few pairs of columns.

    Each term's penalty is chosen from the data, so there is nothing to tune. See docs/additive.md.

    Examples
    --------
    >>> x = np.linspace(-3, 3, 200)[:, None]
    >>> model = AdditiveClassifier().fit(x, abs(x[:, 0]) < 1)
    >>> model.predict([[-2.0], [0.0], [2.0]]).tolist()
    [False, True, False]
    """

    def __init__(
        self,
        *,
        pairs: Pairs = "auto",
        monotone: Monotone | None = None,
        steps: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.pairs = pairs
        self.monotone = monotone
        self.steps = steps
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def _spec(self) -> Spec:
        return replace(self._spec_of("classification"), class_weight=self.class_weight)


@documented(**_MEANINGS)
class AdditiveRegressor(Additive, Regressor):
    """Least squares on a curve for each number, an effect for each level, and a few pairs of columns.

    Each term's penalty is chosen from the data, so there is nothing to tune. See docs/additive.md.

    Examples
    --------
    >>> x = np.linspace(-3, 3, 200)[:, None]
    >>> AdditiveRegressor().fit(x, x[:, 0] ** 2).predict([[-2.0], [1.0]]).round(1).tolist()
    [4.0, 1.0]
    """

    def __init__(
        self,
        *,
        pairs: Pairs = "auto",
        monotone: Monotone | None = None,
        steps: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.pairs = pairs
        self.monotone = monotone
        self.steps = steps
        self.n_jobs = n_jobs

    def _spec(self) -> Spec:
        return self._spec_of("regression")


def additive_estimator(spec: Spec) -> Additive:
    """One whose parameters ask for the same as the spec."""
    pairs = "auto" if spec.pairs is None else spec.pairs
    shared: dict[str, Any] = {"pairs": pairs, "monotone": spec.monotone, "steps": spec.steps}
    if spec.task == "regression":
        return AdditiveRegressor(**shared)
    return AdditiveClassifier(class_weight=spec.class_weight, **shared)
