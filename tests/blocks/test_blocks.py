"""Every kind of storage gives the products of the matrix that it stands for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.preprocessing import PolynomialFeatures

from oddsmith.blocks import DenseBlock, PolynomialBlock, SideBySide, SparseBlock
from oddsmith.blocks.tables import TableBlock, Tables
from oddsmith.objective.row_space import narrowed

ROWS = 2003


def tables(rng):
    """A curve on each of two axes and a pair of them, against interpolation by tent functions."""
    positions = rng.random((ROWS, 2)) * [6, 3]
    positions[5], positions[6] = [0, 3], [6, 0]
    down, across = ((1 - abs(positions[:, [at]] - np.arange(size))).clip(0) for at, size in enumerate([7, 4]))
    first, second, both = rng.normal(size=(7, 5)), rng.normal(size=(4, 2)), rng.normal(size=(4, 7, 9))
    X = np.hstack([down @ first, across @ second, np.einsum("ra,rd,adt->rt", across, down, both)])
    return TableBlock(positions, Tables([[0], [1], [1, 0]], [first, second, both])), X


@pytest.fixture(params=["dense", "column-major", "polynomial", "sparse", "coded", "side by side", "tables"])
def pair(request):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 60))
    thinned = X * (rng.random(X.shape) < 0.1)
    codes = rng.integers(5, size=(ROWS, 3)) + np.array([0, 5, 10])
    coded, one_hot = SparseBlock.from_codes(codes.astype(np.uint16), 15), np.eye(15)[codes].sum(axis=1)
    return {
        "tables": tables(rng),
        "dense": (DenseBlock(X), X),
        "column-major": (DenseBlock(np.asfortranarray(X)), X),
        "polynomial": (PolynomialBlock(X[:, :3], 3), PolynomialFeatures(3).fit_transform(X[:, :3])[:, 1:]),
        "sparse": (SparseBlock.from_scipy(sparse.csr_array(thinned)), thinned),
        "coded": (coded, one_hot),
        "side by side": (SideBySide(DenseBlock(X[:, :4]), coded), np.hstack([X[:, :4], one_hot])),
    }[request.param]


@pytest.mark.parametrize("width", [1, 2, 9])
def test_products(pair, width):
    block, X = pair[0].rows(3, ROWS), pair[1][3:]
    rng = np.random.default_rng(1)
    W, R = rng.normal(size=(X.shape[1], width)), rng.normal(size=(len(X), width))
    assert_allclose(block.times(W), X @ W, atol=1e-10)
    assert_allclose(block.times_once(W), X @ W, atol=1e-10)
    assert_allclose(block.t_times(R), X.T @ R, atol=1e-10)
    assert_allclose(block.power_sums(R), [X.T @ R, X.T**2 @ R], atol=1e-9)


def test_second_order_products(pair):
    block, X = pair
    for weights in (np.ones(ROWS), np.random.default_rng(1).random(ROWS)):
        gram = (X.T * weights) @ X
        assert_allclose(block.gram(weights), gram, atol=1e-9)
    assert_allclose(block.quadratic_forms(gram), np.sum(X @ gram * X, axis=1), rtol=1e-11)


def test_views_and_copies(pair):
    block, X = pair
    rows, terms, shift = np.array([5, 1, 1, 900]), np.array([0, 3, 7, 14]), np.eye(X.shape[1])[2]
    assert_allclose(block.take(rows).dense(), X[rows])
    assert_allclose(block.rows(7, 99).columns(terms).dense(), X[7:99, terms])
    assert_allclose(block.shifted(shift).squared().dense(), (X - shift) ** 2)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_narrowing_keeps_scores_and_penalty(is_sparse):
    rng = np.random.default_rng(2)
    X, penalty = rng.normal(size=(20, 600)) * (rng.random((20, 600)) < 0.03), rng.uniform(1, 9, (600, 1))
    fewer = narrowed(SparseBlock.from_scipy(sparse.csr_array(X)) if is_sparse else DenseBlock(X), penalty)
    A = fewer.block.dense()
    assert A.shape[1] < 150
    # Equal kernels mean that every ridge-penalised fit has equal scores.
    assert_allclose(A / fewer.penalty.T @ A.T, X / penalty.T @ X.T, atol=1e-9)
    new = rng.normal(size=(A.shape[1], 2))
    assert_allclose(X @ fewer.widen(new), A @ new, atol=1e-9)
    assert_allclose(fewer.narrow(fewer.widen(new)), new, atol=1e-9)
