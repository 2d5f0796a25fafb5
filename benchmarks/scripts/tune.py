"""A raw table to a tuned and scored scikit-learn model. Arguments: file, solver, tolerance."""

import json
import sys

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

X = pd.read_csv(sys.argv[1], skipinitialspace=True)
y = X.pop(X.columns[-1])
encoder = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    remainder=OneHotEncoder(handle_unknown="ignore"),
)
tuner = LogisticRegressionCV(
    solver=sys.argv[2], tol=float(sys.argv[3]), scoring="neg_log_loss", max_iter=1000
)
pipeline = make_pipeline(encoder, tuner)
folds = StratifiedKFold(5, shuffle=True, random_state=0)
scores = cross_validate(pipeline, X, y, cv=folds, scoring=["neg_log_loss", "roc_auc", "accuracy"])
pipeline.fit(X, y)
print(json.dumps({"held_out": {"log_loss": -scores["test_neg_log_loss"].mean()}}))
