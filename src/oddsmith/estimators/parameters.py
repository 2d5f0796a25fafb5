"""What each of the estimators' parameters means, written once for every docstring that lists it."""

from collections.abc import Collection
from typing import Any

from oddsmith.docstrings import Glossary

_NO_EFFECT = "Accepted for scikit-learn's sake. It could not change the optimum."

# Each is a type and then, after a colon, a description.
MEANINGS = {
    # The rows
    "X": "array, sparse matrix, data frame or Dask collection: A row for each case. Text columns are "
    "categories, and columns that have names are matched by them.",
    "y": "array or series: The target of each row. Where it is optional, X may instead be a frame or a file "
    "that holds it, with any weights and design that the fit named.",
    "sample_weight": "array: How many rows each row counts for.",
    "offset": "array: Added to each row's score, with no coefficient.",
    "cluster": "array: Rows with the same label are treated as dependent by the standard errors.",
    "groups": "array: Rows with the same label are held out together.",
    "params": "dict: Metadata for the splitter and the scorer, under scikit-learn's metadata routing.",
    "level": "float: The confidence level of the intervals.",
    # The penalty
    "C": "float: 1 / λ, so a smaller value is a stronger penalty. np.inf means none.",
    "alpha": "float: The penalty λ. 0 means none.",
    "l1_ratio": "float: The L1 share of the penalty, from 0 (ridge) to 1 (lasso).",
    "penalty": '{"l2", "l1", "elasticnet", None}: The older way to choose the kind of penalty. '
    "Prefer `l1_ratio`.",
    "penalty_factor": "dict or list of float: Multiplies λ for some columns or terms. 0 leaves one "
    "unpenalised.",
    "standardize": "bool: Whether to penalise the coefficients of unit-variance terms. They are still "
    "reported in your units.",
    "bounds": "dict: The lowest and highest coefficient of some columns or terms, as in "
    '{"income": (0, None)}.',
    "positive": "bool: Whether to hold every coefficient at 0 or above.",
    "firth": "bool: Whether to use Firth's method in place of a penalty. It gives finite estimates where "
    "the classes separate.",
    # The model
    "fit_intercept": "bool: Whether to fit an intercept, which is never penalised.",
    "degree": "int: Every product of the number columns up to this degree becomes a term.",
    "missing": '{"error", "impute", "drop"}: Whether a missing cell is refused, takes the training mean and '
    "an indicator term, or leaves its row out of the fit.",
    "reference": 'dict: The baseline level of some columns, as in {"race": "white"}.',
    "min_level": "int: A category's levels with fewer rows than this are pooled into one.",
    "class_weight": '"balanced" or dict: A weight for each label. "balanced" gives every class the same '
    "total weight.",
    "multiclass": '{"multinomial", "ovr"}: From three classes up, one softmax model, or a model of each '
    "class against the rest.",
    "errors": '{"auto", "plain", "robust"}: The kind of standard errors of a fit with no penalty. Weights '
    'that are not whole numbers bring those of a survey, unless this is "plain".',
    # Choosing the penalty
    "cv": "int, splitter or list of (train, test) rows: The folds. They are used exactly as given.",
    "scoring": "str or callable: A scikit-learn scorer. By default, the model's own loss is used.",
    "random_state": "int: Seeds any folds that are drawn at random. A fit itself involves no chance.",
    # The solver
    "solver": '{"auto", "newton", "lbfgs", "gd"}: "gd" is the textbook\'s gradient descent. '
    'scikit-learn\'s other solver names mean "auto", which is the fastest.',
    "learning_rate": 'float: The step of solver="gd".',
    "tol": "float: The gap to the optimum, as a share of the cost. It can only tighten the default of 1e-9.",
    "max_iter": "int: The most steps. Stopping short of the optimum gives a ConvergenceWarning.",
    "warm_start": "bool: Whether to start from the present `coef_` and `intercept_`. That saves steps "
    "where the data or the penalty has changed little.",
    "n_jobs": "int: Threads; by default as many as BLAS may use. The result is the same for any number.",
    "copy_X": "bool: Accepted for scikit-learn's sake. X is never changed.",
    "dual": f"bool: {_NO_EFFECT}",
    "gcv_mode": f"str: {_NO_EFFECT}",
    "intercept_scaling": f"float: {_NO_EFFECT}",
    "precompute": f"bool or array: {_NO_EFFECT}",
    "selection": f"str: {_NO_EFFECT}",
    "verbose": f"int: {_NO_EFFECT}",
}

documented = Glossary(MEANINGS).documented


def refuse_file_options(names: Collection[str]) -> None:
    if names:
        raise TypeError(f"{min(names)!r} is not an option for rows in memory.")


def arguments(names: dict[str, Any]) -> dict[str, Any]:
    """A constructor's arguments, from its `locals()`, to pass on to its parent's.

    scikit-learn reads an estimator's parameters from its signature, so it cannot take `**kwargs`.
    """
    return {name: value for name, value in names.items() if name not in ("self", "__class__")}
