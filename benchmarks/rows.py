"""What is timed, against whom, and the ratio that it should reach."""

from dataclasses import dataclass
from typing import Any

import numpy as np

CV_STRENGTHS = np.logspace(-5, 1, 10)
LEARNING_RATE = 0.1


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    peers: tuple[str, ...]  # "library:setting", likely winners first, so that the rest are cut off early
    floor: float
    problem: str
    task: str = "fit"
    loss: str = "logistic"
    lam: float = 1.0
    l1_ratio: float = 0.0  # 0 or 1
    size: int = 0  # rows to predict, or gradient steps
    threads: int | None = None  # a cap for both sides

    @property
    def target(self) -> float:
        """The largest error that counts as a right answer."""
        return {
            "path": 1e-4,
            "lasso-cv": 1e-4,
            "elastic-net-cv": 1e-4,
            "tune": 0.322,
            "formula": 1e-5,
            "outcome": 1e-5,
        }.get(self.task, 1e-8)


def path_lambdas(X: Any, y: Any) -> Any:
    """100 values from the largest useful one down to 1e-3 of it, or 1e-2 on wide data, as glmnet does."""
    return abs(X.T @ (y - y.mean())).max() * np.logspace(0, -3 if X.shape[0] > X.shape[1] else -2, 100)


def row(name: str, title: str, peers: tuple[str, ...], floor: float, problem: str = "", **rest: Any) -> Row:
    return Row(name, title, tuple(dict.fromkeys(peers)), floor, problem or name, **rest)


CHOLESKY, CG, LBFGS = "sklearn:newton-cholesky", "sklearn:newton-cg", "sklearn:lbfgs"
CD, CD_GRAM = "sklearn:newton-cd", "sklearn:newton-cd-gram"
MANY = (CG, LBFGS, "intelex:lbfgs", "intelex:newton-cg", CD)
DENSE = (CHOLESKY, "intelex:lbfgs", CD_GRAM, *MANY, "glum:irls-ls", "snapml:primal", "snapml:dual")
SPARSE = (CG, "sklearn:liblinear-dual", "sklearn:liblinear", LBFGS, "snapml:dual", "sklearn:sag", *MANY)
LASSO = ("sklearn:liblinear", CD)
RIDGE = ("sklearn-ridge:cholesky", "intelex-ridge:auto", "sklearn-ridge:lsqr", "sklearn-ridge:sparse_cg")
WIDE_PATH = ("adelie:naive", "sklearn-path:newton-cd", "skglm:prox-newton")
PATH = ("glum-path:irls-cd", *WIDE_PATH)
PREDICT = ("sklearn-predict:", "intelex-predict:")
SCRIPT = ("script:newton-cholesky", "script:newton-cd-gram", "script:lbfgs")
STATSMODELS = ("statsmodels:newton", "statsmodels:lbfgs")
FORMULA = ("r:glm", "statsmodels-formula:newton")
ORDINAL = ("r-outcome:clm", "r-outcome:polr", "statsmodels-outcome:newton")
MATCHED = ("r-outcome:breslow", "r-outcome:exact", "statsmodels-outcome:newton")
CV = ("sklearn-cv:newton-cholesky", "sklearn-cv:newton-cd-gram")
CLUSTER = ("dask-ml:newton", "spark:lbfgs", "dask-ml:lbfgs")
SOFTMAX: dict[str, Any] = {"loss": "multinomial"}
SUMMARY: dict[str, Any] = {"task": "summary", "lam": 0.0}

MAIN = [
    row("tall-correlated", "600,000 x 90, correlated", DENSE, 5),
    row("tall-float32", "600,000 x 90, float32", (f"{CHOLESKY}-float64", *DENSE), 5),
    row("tall-column-major", "600,000 x 90, column-major", DENSE, 5),
    row("tall-independent", "600,000 x 90, independent", DENSE, 2),
    row("mixed-units", "500,000 x 40, mixed units, rare class", DENSE, 5),
    row("adult-one-hot", "Adult, one-hot, 32,561 x 108", DENSE, 5),
    row("wide", "30,000 x 800", DENSE, 6),
    row("fashion", "Fashion-MNIST, shirts against the rest", DENSE, 8),
    row("multinomial", "100,000 x 100, 10 classes", (*MANY, CHOLESKY, CD_GRAM), 6, "ten-classes", **SOFTMAX),
    row("one-vs-all", "100,000 x 100, 10 classes, one-vs-all", DENSE, 6, "ten-classes"),
    row("digits", "5,000 digits x 400, 10 classes", MANY, 2, **SOFTMAX),
    row("ridge", "Ridge, 100,000 x 100", RIDGE, 2, "regression", loss="squared"),
    row("small", "700 x 12", (*DENSE, "sklearn:liblinear"), 2),
    row("small-summary", "Fit and standard errors, 200 x 3", STATSMODELS, 1.5, "tiny", **SUMMARY),
    row(
        "categories",
        "500,000 rows, 9 categories, 1,222 levels",
        ("glum:irls-ls", CHOLESKY, CD_GRAM, *SPARSE),
        8,
    ),
    row("text", "150,000 x 60,000 synthetic tf-idf", SPARSE, 8),
    row("newsgroups-2", "20 Newsgroups, tf-idf, two classes", SPARSE, 2),
    row("newsgroups-20", "20 Newsgroups, tf-idf, 20 classes", (*MANY, "sklearn:sag"), 4, **SOFTMAX),
    row("sms-spam", "SMS spam, 5,574 x 50,643", SPARSE, 4),
    row("sms-spam-weak", "SMS spam, λ = 1e-4", SPARSE, 2, "sms-spam", lam=1e-4),
    row(
        "lasso-newsgroups", "One lasso fit, 20 Newsgroups, two classes", LASSO, 2, "newsgroups-2", l1_ratio=1
    ),
    row("a9a", "a9a, 32,561 x 123, sparse", (CHOLESKY, CD_GRAM, "glum:irls-ls", *SPARSE), 2),
    row("amazon", "Amazon access, 15,626 levels", SPARSE, 2),
    row("leukemia", "Leukemia, 128 x 12,625", (*SPARSE, "snapml:primal"), 2),
    row("predict-one", "predict_proba, one row", PREDICT, 2, "million", task="predict", size=1),
    row(
        "predict-million",
        "predict_proba, 1,000,000 x 20",
        PREDICT,
        1.5,
        "million",
        task="predict",
        size=10**6,
    ),
    row("csv", "Whole process: 1,000,000-row CSV", SCRIPT, 3, "million-table", task="file"),
    row(
        "path-tall",
        "Lasso path, 100,000 x 100",
        (*PATH, "sklearn-path:newton-cd-gram"),
        6,
        "medium",
        task="path",
    ),
    row("path-leukemia", "Lasso path, leukemia", PATH, 1, "leukemia", task="path"),
    row("path-newsgroups", "Lasso path, 20 Newsgroups", WIDE_PATH, 1, "newsgroups-2", task="path"),
    row("cv", "10 λ x 5 folds, 100,000 x 100", CV, 5, "medium", task="cv"),
    row("adult-tuned", "Whole process: Adult, tuned and scored", SCRIPT, 4, "adult-one-hot", task="tune"),
    row("summary", "Fit and standard errors, 100,000 x 100", STATSMODELS, 5, "medium", **SUMMARY),
    row("formula", "Formula and standard errors, 200,000 rows", FORMULA, 5, "formula-table", task="formula"),
    row("birthwt", "Formula and standard errors, birthwt", FORMULA, 1, task="formula"),
    row("ordinal", "Five ordered classes, 100,000 rows", ORDINAL, 10, task="outcome"),
    row("matched", "Matched sets of one case, 100,000 rows", MATCHED, 10, task="outcome"),
    row("matched-several", "Sets of one to three cases, 100,000 rows", MATCHED[1:], 10, task="outcome"),
    row("each", "fit_each, 1,000 x 10,000 with 5 covariates", ("statsmodels-each:",), 15, task="each"),
    row("descent", "Gradient descent, 10,000 x 20", ("loop:",), 100, task="descent", size=10),
    row(
        "descent-six", "Gradient descent, six points", ("loop:",), 1, "six-points", task="descent", size=10**4
    ),
    row("cluster", "600,000 x 90 on two workers", CLUSTER, 10, "tall-correlated", task="cluster"),
    row("start-up", "Whole process: 100-row file", SCRIPT, 2, "hundred-table", task="start"),
]
SWEEP = [
    row("mid-size", "5,000 x 50", DENSE, 3),
    row("3-columns", "500,000 x 3", DENSE, 2),
    row("3000-columns", "4,000 x 3,000", (*MANY, *DENSE), 2),
    row("100-classes", "10,000 x 30, 100 classes", MANY, 2, **SOFTMAX),
    row("integers", "100,000 x 50, integers", DENSE, 2),
    row("frame", "100,000 x 50, pandas frame", DENSE, 2),
    row("weak-lambda", "100,000 x 100, λ = 1e-6", DENSE, 2, "medium", lam=1e-6),
    row("strong-lambda", "100,000 x 100, λ = 1e6", DENSE, 2, "medium", lam=1e6),
    row("rare-positives", "300,000 x 30, 0.01% positives", DENSE, 2),
    row("one-thread", "100,000 x 100, one thread", DENSE, 2, "medium", threads=1),
]


def namesake(task: str, title: str, peers: tuple[str, ...], problem: str, **rest: Any) -> Row:
    return row(task, f"{title}, 100,000 x 100", peers, 2, problem, task=task, **rest)


SAME, RIDGE_SAME = ("sklearn-namesake:",), ("sklearn-namesake:cholesky", "sklearn-namesake:sparse_cg")
WARM = tuple(f"sklearn-namesake:{solver}" for solver in ("newton-cholesky", "lbfgs", "newton-cg"))
NAMESAKES = [
    namesake(
        "least-squares",
        "LinearRegression",
        ("intelex-namesake:", *SAME),
        "regression",
        loss="squared",
        lam=0.0,
    ),
    namesake("lasso-cv", "LassoCV", SAME, "regression"),
    namesake("elastic-net-cv", "ElasticNetCV", SAME, "regression"),
    namesake("ridge-classifier", "RidgeClassifier, 10 classes", RIDGE_SAME, "ten-classes"),
    namesake("target-alphas", "Ridge, an alpha for each of 10 targets", RIDGE_SAME, "ten-targets"),
    namesake("warm-start", "warm_start over 10 λ", WARM, "medium"),
]
# These have no peer. They are timed against another commit, and stay off the page.
UNRIVALLED = [
    row("cv-newsgroups", "LogisticRegressionCV(), 20 Newsgroups", (), 1, "newsgroups-2", task="default-cv")
]
GROUPS = {"main": MAIN, "sweep": SWEEP, "namesakes": NAMESAKES}
ROWS = {each.name: each for each in MAIN + SWEEP + NAMESAKES + UNRIVALLED}
