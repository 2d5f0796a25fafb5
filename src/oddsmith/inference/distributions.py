"""Tail areas and quantiles. A `df` of infinity is the large-sample case, which needs no SciPy."""

from math import erfc, inf, sqrt
from numbers import Real

import numpy as np

from oddsmith.arrays import Array
from oddsmith.errors import InputError

SMALLEST_P = float(np.finfo(float).tiny)
"""No p-value is 0, so one that would round to it is given as this upper bound."""


def two_sided_p(z: Array, df: float) -> Array:
    """Of Student's t, or of the normal distribution."""
    if df == inf:
        p = np.array([erfc(abs(value) / sqrt(2)) for value in z.ravel().tolist()]).reshape(z.shape)
    else:
        from scipy.special import stdtr

        p = 2 * stdtr(df, -np.abs(z))
    return np.asarray(np.maximum(p, SMALLEST_P))


def joint_p(statistic: Array, count: Array, df: float) -> Array:
    """Of F, or of χ², for a test of `count` coefficients together."""
    from scipy.special import chdtrc, fdtrc

    p = chdtrc(count, statistic) if df == inf else fdtrc(count, df, statistic)
    return np.asarray(np.maximum(p, SMALLEST_P))


def critical_value(level: float, df: float) -> float:
    """How many standard errors each half of an interval spans."""
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"level must be between 0 and 1, such as 0.95; got {level!r}.")
    if df == inf:
        from statistics import NormalDist

        return -NormalDist().inv_cdf((1 - level) / 2)
    from scipy.special import stdtrit

    return -float(stdtrit(df, (1 - level) / 2))
