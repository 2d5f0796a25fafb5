"""Each of scikit-learn's spellings of a penalty means the same here, and contradictions are named."""

import numpy as np
import pytest
from sklearn import linear_model as peer

from oddsmith import InputError, LogisticRegression, LogisticRegressionCV, examples

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, y = examples.exams().X, examples.exams().y


@pytest.mark.parametrize(
    ("spelled", "plain"),
    [
        ({"alpha": 4}, {"C": 0.25}),
        ({"alpha": 0}, {"C": np.inf}),
        ({"penalty": None}, {"C": np.inf}),
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"solver": "newton-cd"}, {}),
        ({"solver": "newton-cd-gram"}, {}),
    ],
)
def test_spellings_agree(spelled, plain):
    found, expected = (LogisticRegression(**chosen).fit(X, y).coef_ for chosen in (spelled, plain))
    np.testing.assert_array_equal(found, expected)


def test_the_installed_releases_defaults_are_accepted():
    model = LogisticRegression(**peer.LogisticRegression().get_params()).fit(X, y)
    np.testing.assert_allclose(model.coef_, LogisticRegression().fit(X, y).coef_, 1e-6)


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        ({"penalty": "elasticnet"}, "plain L2"),
        ({"penalty": "l2", "l1_ratio": 0.5}, "l1_ratio=0.5 is ignored"),
        ({"penalty": "l1", "l1_ratio": 0.5}, "l1_ratio=0.5 is ignored"),
        ({"penalty": None, "C": 3}, "C and alpha are ignored"),
        ({"firth": True, "alpha": 3}, "C and alpha are ignored"),
        ({"alpha": 1, "C": 3}, "alpha=1 is ignored"),
    ],
)
def test_a_contradiction_is_named(chosen, words):
    with pytest.warns(UserWarning, match=words):
        LogisticRegression(**chosen).fit(X, y)


def test_a_search_of_l1_shares_may_include_zero():
    LogisticRegressionCV(Cs=[1], penalty="elasticnet", l1_ratios=[0, 0.5], cv=2).fit(X, y)


@pytest.mark.parametrize(
    "chosen",
    [{"alpha": 2, "C": 2}, {"alpha": -1}, {"alpha": "1"}, {"penalty": "elasticnet", "l1_ratio": None}],
)
def test_an_unclear_penalty_is_refused(chosen):
    with pytest.raises(InputError):
        LogisticRegression(**chosen).fit(X, y)
