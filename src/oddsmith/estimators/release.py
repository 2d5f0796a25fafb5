"""Where scikit-learn's releases differ from each other, the estimators follow the one that is installed."""

import sklearn

_RELEASE = tuple(map(int, sklearn.__version__.split(".")[:2]))

HAS_NEW_TABLES = _RELEASE >= (1, 10)
"""Whether the CV tables have their new shapes by default, and always an axis of L1 shares."""

SCORERS_SEE_CLASS_WEIGHTS = _RELEASE >= (1, 10)
"""Whether a scorer weighs held-out rows by their class weights too."""
