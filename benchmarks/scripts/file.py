"""Polars and scikit-learn on a file with text columns. Arguments: file, solver, tolerance."""

import json
import sys

import polars as pl
from sklearn.linear_model import LogisticRegression

frame = pl.read_csv(sys.argv[1])
numbers, dummies = frame.select(pl.col(pl.Float64)), frame.select(pl.col(pl.String)).to_dummies()
X = numbers.hstack(dummies.select(sorted(dummies.columns))).to_numpy()
model = LogisticRegression(solver=sys.argv[2], tol=float(sys.argv[3]), max_iter=100_000)
model.fit(X, frame["y"].to_numpy())
print(json.dumps({"coef": model.coef_.tolist(), "intercept": model.intercept_.tolist()}))
