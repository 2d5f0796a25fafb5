"""An additive model's block, expressions and derivatives agree, for every kind of axis and of pair."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith.columns.coded import Coded
from oddsmith.columns.inputs import Inputs
from oddsmith.model.stored import as_plain, from_plain
from oddsmith.terms.axes import Bins, Knots, Levels
from oddsmith.terms.cells import Cells
from oddsmith.terms.shape import Shape
from oddsmith.terms.term import Term

AXES = [
    Knots(0, (-1.0, 0.0, 0.5, 2.0)),
    Knots(1, (0.0, 100.0, 365.2425), cycle="season"),
    Knots(1, (3.0,)),
    Bins(0, (-0.5, 1.0)),
    Bins(1, ()),
    Bins(1, (1.0, 2.0, 3.0, 4.0, 5.0, 6.0), cycle="weekday"),
    Levels(2, ("a", "b", None), (0.5, 0.3, 0.1), 0.1),
    Levels(2, (), (), 1.0),
]
SHAPES = [Shape((axis,)) for axis in AXES] + [Shape(pair) for pair in combinations(AXES, 2)]


def cells_of(numbers, days, levels):
    return Cells(Inputs(len(numbers), columns=[numbers, days, Coded.of(levels)]), missing="impute")


def columns(gaps):
    rng = np.random.default_rng(0)
    numbers, days = 2 * rng.normal(size=200), rng.uniform(-3000, 20000, 200)
    if gaps:
        numbers[:6], days[4:9] = [-1, 0.5, 2, 1, np.nan, np.nan], [np.nan, 0, -3, 4, np.nan]
    return numbers, days, rng.choice(np.array(["a", "b", "new", None]), 200)


def test_a_curve_runs_straight_between_its_knots_and_level_beyond_them():
    cells = cells_of(np.array([-9, -0.5, 1.25, 9, np.nan]), np.zeros(5), np.zeros(5))
    scores = Shape((AXES[0],)).values(cells).times_once(np.array([[1.0], [3], [0], [4], [7]]))
    assert scores[:, 0].tolist() == [1, 2, 2, 4, 7]


def test_weekdays_are_those_of_the_calendar():
    dates = np.arange("1969-12-20", "1970-01-20", dtype="datetime64[D]")
    slots = AXES[5].positions(cells_of(np.zeros(31), dates.astype(float) + 0.9, np.zeros(31)))
    assert slots.tolist() == [date.weekday() for date in dates.tolist()]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_expression_gives_the_scores(shape):
    cells, coef = cells_of(*columns(gaps=True)), np.random.default_rng(1).normal(size=(shape.width, 1))
    found = np.broadcast_to(shape.expression(coef[:, 0]).evaluate(cells), 200)
    assert_allclose(found, shape.values(cells).times_once(coef)[:, 0], atol=1e-12)
    assert len({each.name for each in shape.coefficients(str)}) == shape.width
    assert from_plain(as_plain(shape), Term) == shape


@pytest.mark.parametrize("shape", SHAPES)
def test_derivatives_match_finite_differences(shape):
    numbers, days, levels = columns(gaps=False)
    coef = np.random.default_rng(1).normal(size=(shape.width, 1))
    up, down = (shape.values(cells_of(numbers + h, days, levels)).times_once(coef) for h in (1e-6, -1e-6))
    places, rates = shape.derivative(cells_of(numbers, days, levels), 0)
    assert_allclose(rates @ coef[places], (up - down) / 2e-6, atol=1e-6)
