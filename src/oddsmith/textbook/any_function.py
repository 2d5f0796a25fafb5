"""Minimising and checking any function that returns `(J, grad)`."""

import warnings
from collections.abc import Callable, Mapping
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oddsmith.arrays import Array
from oddsmith.errors import ConvergenceWarning, InputError
from oddsmith.objective import Point
from oddsmith.solvers.solution import Status
from oddsmith.textbook.lbfgs import minimise
from oddsmith.textbook.options import Options
from oddsmith.textbook.parameters import documented
from oddsmith.textbook.shapes import numbers, shaped_like

CostFunction = Callable[[Any], tuple[Any, Any]]

# An estimate's own error then adds at most 1e-7 to a relative difference, where 1e-6 passes.
_ERROR_MARGIN = 1e7

# Octave's flag for each ending, and our advice.
_ENDINGS = {
    Status.CONVERGED: (1, None),
    Status.OUT_OF_STEPS: (0, "It has taken MaxIter steps: raise that, or leave it out."),
    Status.STALLED: (-3, "Check the gradient with check_gradient, or scale the features."),
    Status.DIVERGING: (
        -3,
        "J keeps falling as theta grows, so it may have no minimum. "
        "That happens when the classes can be separated: use lambda_ > 0.",
    ),
}


@documented(
    theta0="array: Where to start.",
    options='dict: From `optimset`. "MaxIter" is the most steps. "Display" is "off", "iter" or "final". '
    '"GradObj" can only be "on". "TolFun" and "TolX" are accepted, but the search always goes on as far as '
    "rounding allows.",
    exit_flag="bool: Whether to return Octave's third result too. It is 1 at a minimum, 0 after MaxIter "
    "steps, and -3 where no minimum was found.",
)
def fminunc(
    fun: CostFunction, theta0: ArrayLike, options: Mapping[str, Any] | None = None, *, exit_flag: bool = False
) -> tuple[Any, ...]:
    """Find the minimum of a function, by L-BFGS.

    Each step is theta := theta - t H⁻¹ grad, where H is learnt from the gradients so far and a line
    search picks t. So there is no learning rate to choose.

    Returns
    -------
    tuple
        `(theta, J)`, with theta shaped like `theta0`, and then the exit flag if it was asked for.

    Examples
    --------
    >>> theta, J = fminunc(lambda theta: (((theta - 5) ** 2).sum(), 2 * (theta - 5)), [0, 0])
    >>> theta.round(6).tolist(), round(J, 6)
    ([5.0, 5.0], 0.0)
    """
    chosen = Options.of(options)
    evaluate, start = _started(fun, theta0)

    def show(step: int, value: float) -> None:
        if chosen.display == "iter":
            print(f"Iteration {step:4d}: Cost {value:.10g}")

    with np.errstate(all="ignore"):  # trial points may overflow
        best, status = minimise(evaluate, start, chosen.most_steps, show)
        falls_further = evaluate(2 * best.theta).value < best.value - 1e-6 * abs(best.value)
    if falls_further and best.value < start.value and status is not Status.OUT_OF_STEPS:
        status = Status.DIVERGING
    flag, advice = _ENDINGS[status]
    if advice:
        text = f"fminunc stopped at J = {best.value:.6g} without converging. {advice}"
        warnings.warn(text, ConvergenceWarning, stacklevel=2)
    if chosen.display != "off":
        print(f"{'Stopped' if advice else 'Converged'}: Cost {best.value:.10g}")
    answer = shaped_like(theta0, best.theta), best.value
    return (*answer, flag) if exit_flag else answer


@documented(theta="array: Where to compare them.")
def check_gradient(fun: CostFunction, theta: ArrayLike) -> float:
    """The largest relative difference between the gradient of `fun(theta) -> (J, grad)` and its estimate.

    Entry j is compared with (J(theta + h e_j) - J(theta - h e_j)) / 2h, at the h that suits it.
    A right gradient gives less than 1e-6.

    Returns
    -------
    float
        The largest relative difference.

    Examples
    --------
    >>> check_gradient(lambda theta: ((theta**3).sum(), 3 * theta**2), [1, 2]) < 1e-6
    True
    >>> round(check_gradient(lambda theta: ((theta**3).sum(), theta**2), [1, 2]), 3)
    0.667
    """
    evaluate, point = _started(fun, theta)
    with np.errstate(all="ignore"):
        estimates, errors = np.array([_derivative(evaluate, point, at) for at in range(point.theta.size)]).T
    # A derivative near zero is known to few digits, and must not fail a right gradient.
    sizes = np.max([np.abs(estimates), np.abs(point.gradient), _ERROR_MARGIN * errors + 1e-300], axis=0)
    return float((np.abs(point.gradient - estimates) / sizes).max())


def _derivative(evaluate: Callable[[Array], Point], point: Point, entry: int) -> tuple[float, float]:
    """The surest of a series of ever shorter central differences, and its likely error."""
    unit = np.arange(point.theta.size) == entry
    estimate, least_error = np.nan, np.inf
    for step in max(abs(point.theta[entry]), 1.0) * 10.0 ** -np.arange(2, 16):
        values = np.array([evaluate(point.theta + k * step * unit).value for k in (-2, -1, 1, 2)])
        near, far = (values[2] - values[1]) / (2 * step), (values[3] - values[0]) / (4 * step)
        rounding = 1e-15 * np.abs(values).max() / step
        if rounding > least_error:
            break
        if (error := abs(near - far) + rounding) < least_error:
            estimate, least_error = near + (near - far) / 3, error  # Richardson's extrapolation
    return estimate, least_error


def _started(fun: CostFunction, theta: ArrayLike) -> tuple[Callable[[Array], Point], Point]:
    """`fun` on flat arrays, and its answer at `theta`."""

    def evaluate(flat: Array) -> Point:
        answer = fun(shaped_like(theta, flat.copy()))
        if not (isinstance(answer, tuple | list) and len(answer) == 2 and np.size(answer[0]) == 1):
            raise InputError("fun must return a pair (J, grad), in which J is a single number.")
        gradient = np.array(answer[1], float)
        if gradient.size != flat.size:
            raise InputError(f"grad has shape {gradient.shape}, but theta has shape {np.shape(theta)}.")
        return Point(flat, float(np.asarray(answer[0]).item()), gradient.ravel())

    start = evaluate(numbers("theta", theta).flatten())
    if not (isfinite(start.value) and np.isfinite(start.gradient).all()):
        raise InputError(f"fun gave a cost ({start.value:g}) or gradient that is not finite at the start.")
    return evaluate, start
