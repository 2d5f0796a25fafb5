import pandas as pd
import pytest
from matplotlib.figure import Figure

from oddsmith import LogisticRegression, examples


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="package")
def customers():
    table = pd.DataFrame(examples.customers(400))
    X, y = table.iloc[:, 1:-1], table["left"]
    return LogisticRegression(missing="impute").fit(X, y), X, y
