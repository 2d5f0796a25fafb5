"""Small seeded data sets for the demo, the tutorial and the docs. All of it is simulated.

>>> exams().X.shape, exams().names
((100, 2), ('written exam', 'practical exam'))
"""

import csv
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.atomic import replacing
from oddsmith.docstrings import Glossary
from oddsmith.families import sigmoid

__all__ = [
    "Example",
    "curve",
    "customers",
    "exams",
    "loans",
    "ring",
    "six_points",
    "three_classes",
    "write_csv",
]

_documented = Glossary(
    {"rows": "int: How many rows to make.", "seed": "int: The same seed gives the same rows."}
).documented


@dataclass(frozen=True)
class Example:
    """A small data set.

    Parameters
    ----------
    X : array of shape (rows, features)
        The features.
    y : array of shape (rows,)
        The target.
    names : tuple of str
        The name of each feature.
    target : str
        The name of the target.
    """

    X: Array
    y: Array
    names: tuple[str, ...]
    target: str

    @property
    def columns(self) -> dict[str, Array]:
        """Every column by name, the target last."""
        return {**dict(zip(self.names, self.X.T, strict=True)), self.target: self.y}


def six_points() -> Example:
    """Three points of each class, which a straight line separates."""
    X = np.array([[0.5, 1.5], [1, 1], [1.5, 0.5], [3, 0.5], [2, 2], [1, 2.5]])
    return Example(X, np.array([0, 0, 0, 1, 1, 1]), ("x1", "x2"), "y")


@_documented()
def exams(rows: int = 100, seed: int = 0) -> Example:
    """Two marks out of 100, and whether the student was admitted. The true boundary is straight."""
    random = np.random.default_rng(seed)
    X = random.uniform(30, 100, (rows, 2)).round(1)
    y = _drawn(random, X @ [0.18, 0.14] - 20.5)
    return Example(X, y, ("written exam", "practical exam"), "admitted")


@_documented()
def ring(rows: int = 120, seed: int = 0) -> Example:
    """Parts pass when two measurements are both near zero. The true boundary is an ellipse."""
    random = np.random.default_rng(seed)
    radius, angle = 1.1 * np.sqrt(random.random(rows)), random.uniform(0, 2 * np.pi, rows)
    width, weight = (radius * np.cos(angle)).round(3), (radius * np.sin(angle)).round(3)
    y = _drawn(random, 7 * (0.55 - width**2 - weight**2 - 0.6 * width * weight))
    return Example(np.column_stack([width, weight]), y, ("width error", "weight error"), "passed")


@_documented()
def three_classes(rows: int = 150, seed: int = 0) -> Example:
    """Three kinds of fruit that overlap a little in width and height."""
    kinds = np.arange(rows) % 3
    centres = np.array([[7.6, 7.0], [5.6, 7.4], [6.9, 9.2]])
    X = np.random.default_rng(seed).normal(centres[kinds], 0.55).round(2)
    return Example(X, np.array(["apple", "lemon", "pear"])[kinds], ("width", "height"), "fruit")


@_documented()
def curve(rows: int = 16, seed: int = 0) -> Example:
    """A regression on one feature: a smooth rise and fall, with noise."""
    random = np.random.default_rng(seed)
    x = ((np.arange(rows) + random.random(rows)) / rows * 2 - 1).round(3)
    y = 3 + 1.5 * np.sin(2.2 * x + 0.8) + random.normal(0, 0.3, rows)
    return Example(x[:, None], y.round(3), ("dose",), "response")


@_documented(bends="bool: Whether the true effects have curves and a pair.")
def customers(rows: int = 2000, seed: int = 0, bends: bool = False) -> dict[str, list[Any]]:
    """A raw table: an ID, numbers, categories and missing cells (None). The target, `left`, is last.

    The true effects are straight lines. With `bends`, the young, the old and the newest also leave more,
    and calls to support matter most on the monthly plan.
    """
    random = np.random.default_rng(seed)
    age, months = random.integers(18, 80, rows), random.integers(1, 73, rows)
    plan = random.choice(3, rows, p=[0.5, 0.3, 0.2])
    bill = (random.gamma(9, 5, rows) + 10 * plan).round(2)
    calls, region = random.poisson(1.2, rows), random.choice(["east", "north", "south", "west"], rows)
    scores = -0.6 - 0.04 * months + 0.02 * bill + 0.45 * calls - np.array([0, 1.0, 2.0])[plan]
    if bends:
        scores += (
            ((age - 50) / 22) ** 2
            + 2.5 * np.exp(-months / 6)
            + (calls - 1.2) * np.array([0.6, -0.4, -0.4])[plan]
            - 1
        )
    return {
        "customer_id": [f"C{number:05}" for number in range(1, rows + 1)],
        "age": _with_gaps(random, age, 0.05),
        "months": months.tolist(),
        "plan": np.array(["monthly", "one year", "two years"])[plan].tolist(),
        "bill": bill.tolist(),
        "support_calls": calls.tolist(),
        "region": _with_gaps(random, region, 0.03),
        "left": np.where(_drawn(random, scores), "yes", "no").tolist(),
    }


@_documented(downturn="float: From 0 to 1. The larger it is, the fuller the applicants' cards are.")
def loans(rows: int = 5000, seed: int = 0, downturn: float = 0.0) -> dict[str, list[Any]]:
    """Applications for credit, and whether each went `bad`."""
    random = np.random.default_rng(seed)
    age, income = random.integers(19, 75, rows), (random.lognormal(10.6, 0.45, rows)).round(-2)
    card_use, late = random.beta(1.5 + 1.5 * downturn, 3, rows).round(2), random.poisson(0.4, rows)
    home = random.choice(3, rows, p=[0.45, 0.2, 0.35])
    scores = -3.2 + 3 * card_use + 0.7 * np.minimum(late, 2) - np.log(income / 40_000)
    scores += 0.8 * (age < 27) + np.array([0, -0.5, 0.4])[home]
    return {
        "loan_id": [f"L{number:06}" for number in range(1, rows + 1)],
        "age": age.tolist(),
        "income": _with_gaps(random, income.astype(int), 0.06),
        "card_use": card_use.tolist(),
        "late_payments": late.tolist(),
        "home": np.array(["mortgage", "own", "rent"])[home].tolist(),
        "bad": _drawn(random, scores).tolist(),
    }


@_documented(table="Example or dict: The columns to write.", path="str or path: The CSV file.")
def write_csv(table: Example | Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write an example, or columns by name, with a header."""
    columns = table.columns if isinstance(table, Example) else table
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([list(columns), *zip(*columns.values(), strict=True)])


def _drawn(random: np.random.Generator, scores: Array) -> Array:
    return (random.random(len(scores)) < sigmoid(scores)).astype(int)


def _with_gaps(random: np.random.Generator, cells: Array, share: float) -> list[Any]:
    return [None if random.random() < share else cell for cell in cells.tolist()]
