import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def study():
    """A small table, its dummy matrix, and a target of each kind. No test may change them."""
    random, rows = np.random.default_rng(0), 400
    X = pd.DataFrame(
        {
            "age": random.normal(45, 10, rows),
            "region": random.choice(["east", "north", "west"], rows, p=[0.2, 0.6, 0.2]),
            "dose": random.gamma(2, 1, rows),
        }
    )
    dummies = pd.get_dummies(X.region, drop_first=True, dtype=float)
    design = np.column_stack([np.ones(rows), X.age, dummies, X.dose])
    scores = design @ [-2, 0.03, 0.5, -0.6, 0.3]
    targets = {
        "binary": (scores + random.logistic(size=rows) > 0).astype(int),
        "multinomial": (np.outer(scores, [0, 1, -0.5]) + random.gumbel(size=(rows, 3))).argmax(axis=1),
        "linear": scores + random.normal(size=rows) * X.dose.to_numpy(),
    }
    return X, design, targets


@pytest.fixture(params=["binary", "multinomial", "linear"])
def kind(request):
    return request.param


@pytest.fixture
def ours(kind):
    from oddsmith import LogisticRegression, Ridge

    return lambda **options: (
        Ridge(0, **options) if kind == "linear" else LogisticRegression(np.inf, **options)
    )


@pytest.fixture
def theirs(kind):
    import statsmodels.discrete.discrete_model as discrete
    from statsmodels.regression.linear_model import OLS

    def fit(y, design, **options):
        if kind == "linear":
            return OLS(y, design).fit(use_t=True, **options)
        model = discrete.Logit if kind == "binary" else discrete.MNLogit
        return model(y, design).fit(disp=0, tol=1e-12, **options)

    return fit
