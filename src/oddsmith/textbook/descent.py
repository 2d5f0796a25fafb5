"""Gradient descent, with the course's arguments and progress lines."""

import warnings
from itertools import islice
from math import ceil, isfinite

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Array
from oddsmith.errors import ConvergenceWarning, InputError
from oddsmith.solvers.gradient_descent import divergence, plain_steps
from oddsmith.solvers.solution import PROMISED_GAP
from oddsmith.textbook.cost import Cost
from oddsmith.textbook.parameters import documented
from oddsmith.textbook.shapes import count, scalar, shaped_like

_KEPT_COSTS = 100_000


@documented(
    y="array of shape (m,) or (m, 1): The label of each example, 0 or 1, or any number for the linear cost.",
    w_in="array of shape (n,) or (n, 1): The weights to start from. They are not changed.",
    b_in="float: The intercept to start from.",
    alpha="float: The learning rate α.",
    num_iters="int: The number of steps.",
    loss='{"logistic", "linear", "squared_sigmoid"}: The cost to descend. The last is that of '
    "`compute_cost_logistic_sq_err`.",
    verbose="bool: Whether to print the cost about ten times on the way.",
)
def gradient_descent(
    X: ArrayLike,
    y: ArrayLike,
    w_in: ArrayLike,
    b_in: ArrayLike,
    alpha: float,
    num_iters: int,
    *,
    lambda_: float = 0,
    loss: str = "logistic",
    verbose: bool = True,
) -> tuple[Array, float, list[float]]:
    """Repeat w := w - α dJ/dw and b := b - α dJ/db, both at once, exactly `num_iters` times.

    Where α is too large, a ConvergenceWarning says so. If the cost overflows, the steps end at the last
    one that did not.

    Returns
    -------
    tuple
        `(w, b, J_history)`, with the cost after each of the first 100,000 steps.

    Examples
    --------
    >>> w, b, J_history = gradient_descent([0, 1, 2, 3], [0, 0, 1, 1], [0], 0, 0.5, 100, verbose=False)
    >>> len(J_history), J_history[-1] < J_history[0], 1 < -b / float(w[0]) < 2
    (100, True, True)
    """
    cost, rate, steps = Cost(X, y, loss, lambda_), scalar("alpha", alpha), count("num_iters", num_iters)
    if rate < 0:
        raise InputError(f"The learning rate alpha must not be negative; got {rate:g}.")
    m, every = cost.m, ceil(steps / 10)
    history: list[float] = []
    # A cost that rises early may yet settle. One that still rises in the last tenth has not.
    late, rise = steps - max(every, 2), (0.0, 0.0)
    with np.errstate(all="ignore"):
        first = last = point = cost.point(w_in, b_in)
        points = plain_steps(cost.objective, first, lambda gradient: rate / m * gradient)
        for step, point in enumerate(islice(points, steps)):
            if not isfinite(point.value):
                break
            if step < _KEPT_COSTS:
                history.append(point.value / m)
            if verbose and (step % every == 0 or step == steps - 1):
                print(f"Iteration {step:{len(str(steps))}d}: Cost {point.value / m:.10g}")
            if step >= late and point.value - last.value > rise[1] - rise[0]:
                rise = last.value, point.value
            last = point
    _warn_of_climb(cost, rate, rise if point.value <= first.value else (first.value, point.value))
    return shaped_like(w_in, last.theta[1:, 0]), float(last.theta[0, 0]), history


def _warn_of_climb(cost: Cost, rate: float, rise: tuple[float, float]) -> None:
    before, after = rise
    if after <= before * (1 + PROMISED_GAP):
        return
    # After a perfect fit, the cost is all rounding, and may go either way.
    rounding = 1e-20 * cost.objective.evaluate(np.zeros_like(cost.objective.penalty.l2)).value
    if not after <= rounding:
        warnings.warn(divergence(before / cost.m, after / cost.m, rate), ConvergenceWarning, stacklevel=3)
