"""The estimators' diagnostics, publication table and report. docs/diagnostics.md shows them at work."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from oddsmith.arrays import Array
from oddsmith.checks import alarms, bootstrap, rows, table
from oddsmith.estimators.parameters import documented
from oddsmith.inference.hosmer_lemeshow import CalibrationTest
from oddsmith.inference.inflation import Inflation
from oddsmith.inference.optimism import Validation
from oddsmith.inference.publication import PublicationTable
from oddsmith.model import Model
from oddsmith.sources.source import Source


class ChecksMixin:
    """A figure for each row has the length of the data, with NaN for a row that the fit leaves out."""

    _model: Callable[[], Model]
    _rows: Callable[..., AbstractContextManager[Source]]

    @documented(
        kind='{"deviance", "pearson", "response", "working", "standardized", "studentized"}: As in R. The '
        "last two allow for leverage, and need the training rows of a fit with no penalty."
    )
    def residuals(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None, *, kind: str = "deviance"
    ) -> Array:
        """How far each row's target is from its prediction; NaN for a row that the fit would leave out."""
        if isinstance(y, str):  # as in residuals(data, "pearson")
            y, kind = None, y
        with self._rows(X, y, sample_weight, offset) as source:
            return rows.residuals(self._model(), source, kind)

    @documented()
    def leverage(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Array:
        """How strongly each training row pulls its own prediction, from 0 to 1, as R's `hatvalues`."""
        with self._rows(X, y, sample_weight, offset) as source:
            return rows.leverage(self._model(), source)

    @documented()
    def cooks_distance(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Array:
        """How far the coefficients would move without each training row. Above 0.5 deserves a look."""
        with self._rows(X, y, sample_weight, offset) as source:
            return rows.cooks_distance(self._model(), source)

    @documented()
    def vif(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Inflation:
        """A dict of the generalised variance inflation factor of each column, or term of a formula."""
        with self._rows(X, y, sample_weight, offset) as source:
            return rows.vif(self._model(), source)

    @documented(
        groups="int: How many bands of risk the rows are cut into.",
        new_rows="bool: Whether the model has not seen these rows, which leaves two more degrees of freedom.",
    )
    def calibration_test(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        groups: int = 10,
        new_rows: bool = False,
    ) -> CalibrationTest:
        """The Hosmer-Lemeshow test of the probabilities, with the observed and expected events by risk."""
        with self._rows(X, y, sample_weight, offset) as source:
            return rows.calibration_test(self._model(), source, groups, new_rows)

    @documented(resamples="int: How many times the model is fitted again.", seed="int: For the resamples.")
    def validate(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        cluster: Any = None,
        *,
        resamples: int = 200,
        seed: int = 0,
    ) -> Validation:
        """The AUC and the calibration slope to expect on new rows, by the bootstrap of the training rows."""
        with self._rows(X, y, sample_weight, offset, cluster) as source:
            return bootstrap.validate(self._model(), source, resamples, seed)

    @documented()
    def alarms(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> list[str]:
        """A sentence on any collinearity, influential row, poor calibration or shortage of events."""
        with self._rows(X, y, sample_weight, offset) as source:
            return alarms.alarms(self._model(), alarms.diagnose(self._model(), source))

    @documented(profile="bool: Whether the intervals come from the profile likelihood, as R's `confint`.")
    def publication_table(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        level: float = 0.95,
        profile: bool = False,
    ) -> PublicationTable:
        """Odds ratios with intervals, baselines and counts, for `text`, `markdown`, `html` or `latex`."""
        with self._rows(X, y, sample_weight, offset) as source:
            return table.publication_table(self._model(), source, level, profile)

    @documented(
        path="str or path: The HTML file to write.",
        X="array, data frame, Dask collection or path: The rows that the model was fitted to.",
        groups="array: Rows with the same label are held out together. A fit's `cluster` goes here too.",
        held_out="bool: Whether to fit the model again in folds, for the held-out figures and the verdict.",
    )
    def write_report(
        self,
        path: str | os.PathLike[str],
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        groups: Any = None,
        *,
        held_out: bool = True,
    ) -> None:
        """Write the page of `oddsmith fit --report`. For new rows, pass `report` to `oddsmith.evaluate`."""
        from oddsmith.estimators.reporting import name_of_data, refuse_overwriting_data, write_fit_report

        refuse_overwriting_data(path, X)
        model, search = self._model(), getattr(self, "search_", None)
        with self._rows(X, y, sample_weight, offset, groups) as source:
            write_fit_report(path, model, search, source, name_of_data(X), held_out)
