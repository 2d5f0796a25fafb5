"""Each loss's derivatives, against finite differences, and its tails, against their limits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith.families import Gaussian, Logistic, Multinomial


@pytest.mark.parametrize("loss", [Logistic(), Multinomial(4), Gaussian()], ids=type)
def test_derivatives_match_finite_differences(loss):
    rng = np.random.default_rng(0)
    scores, change = 3 * rng.normal(size=(2, 50, loss.width))
    targets = rng.normal(size=(50, 1)) if loss.quadratic else rng.integers(max(loss.width, 2), size=50)
    expected = loss.expected(targets, np.array([0]))
    below, here, above = (loss.value_and_gradient(scores + h * change, expected) for h in (-1e-6, 0, 1e-6))
    assert_allclose((above[0] - below[0])[:, 0] / 2e-6, np.sum(here[1] * change, axis=1), atol=1e-6)
    curvature, bent = loss.curvature(scores, targets), (above[1] - below[1]) / 2e-6
    assert_allclose(loss.hessian_times(curvature, change), bent, atol=1e-6)
    weights = np.column_stack(list(loss.contrast_weights(curvature)))
    assert_allclose((change @ loss.contrasts.T * weights) @ loss.contrasts, bent, atol=1e-6)


def test_the_logistic_tails_keep_their_digits():
    scores = np.array([[-2000.0], [-100], [100], [2000]])
    values, slopes = Logistic().value_and_gradient(scores, np.ones((4, 1)))
    assert_allclose(values[:, 0], [0, np.exp(-100), 100, 2000], rtol=1e-15)
    assert_allclose(slopes[:, 0], [0, np.exp(-100), 1, 1], rtol=1e-15)
