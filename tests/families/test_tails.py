"""A loss keeps its digits where it is tiny, and stays finite where it is huge."""

import numpy as np
from numpy.testing import assert_allclose

from oddsmith.families import Logistic


def test_the_logistic_tails_keep_their_digits():
    scores, family = np.array([[-2000.0], [-100], [100], [2000]]), Logistic()
    values, gradients = family.value_and_gradient(scores, family.expected(np.zeros(4, int), np.array([1])))
    assert_allclose(values[:, 0], [0, np.exp(-100), 100, 2000], rtol=1e-15)
    assert_allclose(gradients[:, 0], [0, np.exp(-100), 1, 1], rtol=1e-15)
