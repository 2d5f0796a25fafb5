"""Sums of many like numbers round one way, which must not pass for curvature or for independence."""

import numpy as np
import pytest
from scipy import sparse

from oddsmith import DataWarning, LinearRegression, Ridge


def counts_in_single_precision(seed, n_rows, n_terms):
    """Each row has three counts in all, so only their rounding keeps the terms apart from the intercept."""
    rng = np.random.default_rng(seed)
    shares = np.arange(1, n_terms + 1) ** -1.5
    places = np.arange(n_rows).repeat(3), rng.choice(n_terms, 3 * n_rows, p=shares / shares.sum())
    counts = sparse.csr_array((np.ones(3 * n_rows), places), (n_rows, n_terms))
    X = sparse.csr_array(counts * 10 ** rng.uniform(-3, 4, n_terms)).astype(np.float32)
    return X, counts.minimum(2) @ rng.normal(size=n_terms) + rng.normal(size=n_rows)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(30_000, 40), (40_000, 170)], ids=["quick QR", "slow QR"])
@pytest.mark.parametrize("seed", range(3))
def test_nearly_dependent_sparse_terms_reach_the_least_squares(seed, shape):
    X, y = counts_in_single_precision(seed, *shape)
    terms = np.column_stack([np.ones(len(y)), X.toarray()])
    basis = np.linalg.qr(terms / np.linalg.norm(terms, axis=0))[0]
    model = Ridge(alpha=0, max_iter=30).fit(X, y)
    found = np.square(y - terms @ np.append(model.intercept_, model.coef_)).sum()
    assert found == pytest.approx(np.square(y - basis @ (basis.T @ y)).sum(), rel=1e-8)


def test_a_level_of_one_row_in_a_million_is_found_to_be_dependent():
    rng = np.random.default_rng(0)
    codes = np.append(rng.integers(0, 4, 999_999), 4)
    X = sparse.csr_array((np.full(len(codes), 0.3), (np.arange(len(codes)), codes)))
    y = codes + rng.normal(size=len(codes))
    means = np.bincount(codes, y) / np.bincount(codes)
    with pytest.warns(DataWarning, match="Not estimable.*'x5'"):
        baseline_last = Ridge(alpha=0, max_iter=10).fit(X, y)
    np.testing.assert_allclose(baseline_last.coef_, (means - means[4]) / 0.3, atol=1e-6)
    least_norm = LinearRegression().fit(X, y)
    np.testing.assert_allclose(least_norm.coef_, (means - means.mean()) / 0.3, atol=1e-6)
