import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from oddsmith.blocks import DenseBlock, PolynomialBlock, SideBySide, SparseBlock
from oddsmith.partitions import Batch
from oddsmith.partitions.coalescing import coalesced

rng = np.random.default_rng(0)
X, CODES = rng.normal(size=(30, 2)), rng.integers(0, 3, (30, 1)).astype(np.uint16)
LEVELS, POSITIVE = np.eye(3)[CODES[:, 0]], np.maximum(X, 0)


@pytest.mark.parametrize(
    ("block", "terms"),
    [
        (DenseBlock(X).shifted(np.array([1.0, 2.0])), X - [1, 2]),
        (PolynomialBlock(X[:, :1], 2), X[:, :1] ** [1, 2]),
        (SparseBlock.from_scipy(scipy.sparse.csr_array(POSITIVE)), POSITIVE),
        (SideBySide(DenseBlock(X), SparseBlock.from_codes(CODES, 3)), np.hstack([X, LEVELS])),
    ],
    ids=["dense", "polynomial", "sparse", "categories"],
)
def test_scraps_join_into_the_rows_that_they_were(block, terms):
    whole = Batch(block, np.arange(30), X[:, 0])
    (found,) = coalesced([whole.rows(0, 0), whole.rows(0, 11), whole.rows(11, 11), whole.rows(11, 30)])
    assert_allclose(found.block.times(np.eye(block.n_terms)), terms)
    assert_array_equal(found.targets, np.arange(30))
    assert_array_equal(found.weights, X[:, 0])
    assert found.offsets is None


def test_large_batches_are_not_copied():
    large, small = (Batch(DenseBlock(np.zeros((rows, 100))), np.zeros(rows)) for rows in (2000, 5))
    found = coalesced([small, small, large, large, small])
    assert [batch.block.n_rows for batch in found] == [10, 2000, 2000, 5]
    assert found[1] is large
