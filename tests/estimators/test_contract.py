"""The estimators behave as scikit-learn expects."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from oddsmith import LogisticRegression, Ridge


@pytest.mark.filterwarnings("ignore::oddsmith.DataWarning")
@parametrize_with_checks([LogisticRegression(), LogisticRegression(multiclass="ovr"), Ridge()])
def test_check_estimator(estimator, check):
    check(estimator)
