"""Hosmer and Lemeshow's (1980) test: do the events in each band of risk number what was predicted?"""

from dataclasses import dataclass
from math import inf, nan
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.ranking import Ranking
from oddsmith.inference.covariance import is_reweighted
from oddsmith.inference.display import Result, Table, format_number, format_p, table_of
from oddsmith.inference.distributions import joint_p
from oddsmith.model import Model

_FEW_EXPECTED = 1.0


@dataclass(frozen=True, eq=False, repr=False)
class CalibrationTest(Result):
    """The arrays run over the groups of rows, from the lowest risk up."""

    equations: tuple[str, ...]
    highest_risk: Array
    rows: Array
    observed: Array
    expected: Array
    df: int

    @property
    def statistic(self) -> float:
        variances = self.expected * (1 - self.expected / self.rows)
        squares = np.square(self.observed - self.expected)
        with np.errstate(all="ignore"):
            return float(np.where(squares > 0, squares / np.maximum(variances, 0), 0).sum())

    @property
    def p(self) -> float:
        return float(joint_p(np.array(self.statistic), np.array(self.df), inf)) if self.df > 0 else nan

    @property
    def notes(self) -> tuple[str, ...]:  # type: ignore[override]
        if self.df <= 0:
            return ("The model gives too few different probabilities for a test.",)
        notes = ["A small p-value says that the probabilities are off."]
        if np.minimum(self.expected, self.rows - self.expected).min() < _FEW_EXPECTED:
            notes.append(
                "A group expects under one row of some class, so the p-value is rough. Try fewer groups."
            )
        return tuple(notes)

    def facts(self) -> list[tuple[str, str]]:
        text = f"{format_number(self.statistic)} on {self.df} df, p {format_p(self.p)}"
        return [("Hosmer-Lemeshow χ²", text)] if self.df > 0 else []

    def as_json(self) -> dict[str, Any]:
        return {"statistic": self.statistic, "df": self.df, "p": self.p, "groups": self.records()}

    def _fields(self) -> dict[str, Array]:
        names = ("highest_risk", "rows", "observed", "expected")
        return {"group": np.arange(1, len(self.rows) + 1)} | {name: getattr(self, name) for name in names}

    def tables(self) -> list[Table]:
        counts = [(label, getattr(self, label).round().astype(int)) for label in ("rows", "observed")]
        risks = ("risk up to", map(format_number, self.highest_risk))
        return [
            table_of(f"Calibration of {self.equations[0]}", risks, [*counts, ("expected", self.expected)])
        ]


def why_no_calibration_test(model: Model) -> str | None:
    if not model.family.has_event:
        return "The calibration test is for the probability of an event: two classes, or successes in trials."
    if is_reweighted(model):
        return "Class weights shift the probabilities on purpose, so there is no calibration to test."
    if model.statistics and model.statistics.errors in ("survey", "clustered"):
        return "The calibration test needs independent rows, and does not hold for a survey or for clusters."
    return None


def calibration_test(title: str, ranking: Ranking, groups: int, were_fitted: bool) -> CalibrationTest:
    """Groups are cut at R's default quantiles of the risk, and equal risks stay together."""
    risks, events, weights = (
        each[::-1] for each in (ranking.probabilities, ranking.positive, ranking.positive + ranking.negative)
    )
    ends = np.cumsum(weights)
    quantiles = np.floor((ends[-1] - 1) * np.arange(1, groups) / groups)
    lasts = np.union1d(np.searchsorted(ends, quantiles, "right").clip(max=len(ends) - 1), len(ends) - 1)
    starts = np.append(0, lasts[:-1] + 1)
    rows, observed, expected = (np.add.reduceat(each, starts) for each in (weights, events, weights * risks))
    df = len(lasts) - 2 if were_fitted else len(lasts)
    return CalibrationTest((title,), risks[lasts], rows, observed, expected, df)
