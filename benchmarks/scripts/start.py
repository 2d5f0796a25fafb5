"""The shortest scikit-learn script that fits a numeric file. Arguments: file, solver, tolerance."""

import json
import sys

import numpy as np
from sklearn.linear_model import LogisticRegression

data = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
model = LogisticRegression(solver=sys.argv[2], tol=float(sys.argv[3])).fit(data[:, :-1], data[:, -1])
print(json.dumps({"coef": model.coef_.tolist(), "intercept": model.intercept_.tolist()}))
