"""Typical fits read their rows only so often. A count, unlike a time, is the same on a busy machine."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from oddsmith import Lasso, LogisticRegression, LogisticRegressionCV, Ridge


def numbers(rng, rows, columns):
    X = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    return X, X


def words(rng, rows, columns):
    shares = 1 / np.arange(1, columns + 1)
    chosen = rng.choice(columns, 20 * rows, p=shares / shares.sum())
    X = sparse.csr_array((np.full(len(chosen), 0.2), (np.arange(len(chosen)) // 20, chosen)), (rows, columns))
    return X, X


def levels(rng, rows, columns):
    frame = pd.DataFrame(rng.integers(30, size=(rows, columns))).add_prefix("c").astype("category")
    return frame, pd.get_dummies(frame).to_numpy(np.float32)


FITS = {
    "small": (LogisticRegression(), numbers, 700, 12, 2, 11),
    "small, with errors": (LogisticRegression(np.inf), numbers, 200, 3, 2, 16),
    "middling": (LogisticRegression(), numbers, 5000, 50, 2, 11),
    "tall": (LogisticRegression(), numbers, 100_000, 20, 2, 7),
    "tall, with errors": (LogisticRegression(np.inf), numbers, 100_000, 20, 2, 11),
    "many classes": (LogisticRegression(), numbers, 20_000, 40, 8, 15),
    "one against the rest": (LogisticRegression(multiclass="ovr"), numbers, 20_000, 40, 4, 21),
    "ridge": (Ridge(), numbers, 50_000, 40, 0, 4),
    "lasso": (Lasso(0.01), numbers, 50_000, 40, 0, 5),
    "logistic lasso": (LogisticRegression(0.01, l1_ratio=1), numbers, 50_000, 40, 2, 9),
    "text": (LogisticRegression(), words, 10_000, 4000, 2, 16),
    "categories": (LogisticRegression(), levels, 20_000, 5, 2, 12),
    "folds": (LogisticRegressionCV(cv=5), numbers, 20_000, 20, 2, 27),
}


@pytest.mark.parametrize("name", FITS)
def test_a_typical_fit_stays_within_its_passes(name):
    estimator, make, rows, columns, classes, budget = FITS[name]
    rng = np.random.default_rng(0)
    X, matrix = make(rng, rows, columns)
    scores = matrix @ rng.standard_normal((matrix.shape[1], max(classes, 1)))
    scores = 1.5 * (scores - scores.mean(axis=0)) / scores.std() + rng.gumbel(size=scores.shape)
    assert estimator.fit(X, scores.argmax(axis=1) if classes else scores[:, 0]).n_passes_ <= budget
