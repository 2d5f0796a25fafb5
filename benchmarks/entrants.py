"""How each library is called. An entrant sets up, untimed, and returns the function that is timed.

That function returns an answer: `coef` (K, columns), `intercept` (K,), and whatever else its task needs.
Conversions that a peer needs, such as one-hot columns or column-major order, count as set-up.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import CACHE, Answer, Timed, formulas, namesakes, outcomes, problems, screens
from benchmarks.rows import CV_STRENGTHS, LEARNING_RATE, Row, path_lambdas

ENDLESS = 100_000  # The tolerance, or the clock, stops a peer; its iteration limit never does.


@dataclass
class Job:
    row: Row
    X: Any
    y: Any
    setting: str
    tol: float
    threads: int

    @property
    def matrix(self) -> Any:
        return problems.as_matrix(self.X) if "category" in list(getattr(self.X, "dtypes", ())) else self.X

    @property
    def column_major(self) -> Any:
        return by_column(self.X)


def by_column(X: Any) -> Any:
    return X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)


def answer(model: Any, **extra: Any) -> Answer:
    passes = getattr(model, "n_passes_", None)
    return {"coef": model.coef_, "intercept": model.intercept_, "passes": passes, **extra}


def stacked(answers: list[Answer]) -> Answer:
    return {
        "coef": np.vstack([each["coef"] for each in answers]),
        "intercept": np.hstack([each["intercept"] for each in answers]),
    }


def fitting(job: Job, fit: Callable[[Any], Any]) -> Timed:
    """Time `fit(y)`, once per class where the row is one-vs-all."""
    if job.row.loss == "logistic" and job.y.max() > 1:
        targets = [(job.y == k).astype(int) for k in np.unique(job.y)]
        return lambda: stacked([answer(fit(target)) for target in targets])
    return lambda: answer(fit(job.y))


def predicting(job: Job, model: Any) -> Timed:
    model.fit(job.X[:5000], job.y[:5000])
    X = job.X[: job.row.size]
    return lambda: answer(model, passes=None, probability=model.predict_proba(X))


def namesake(job: Job, library: Any, **options: Any) -> Timed:
    def run() -> Answer:
        model = namesakes.CALLS[job.row.task](library, job.X, job.y, **options)
        return answer(model, alpha=getattr(model, "alpha_", None))

    return run


def folds() -> Any:
    from sklearn.model_selection import StratifiedKFold

    return StratifiedKFold(5, shuffle=True, random_state=0)


def process(command: list[Any], **variables: str) -> Timed:
    """Time a whole process that prints its answer as JSON."""

    def run() -> Answer:
        peak = 0
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(list(map(str, command)), stdout=output, env=os.environ | variables)
            try:
                while child.poll() is None:
                    peak = max(peak, memory("VmHWM", child.pid))
                    time.sleep(0.004)
            finally:
                child.kill()
            if child.returncode:
                raise subprocess.CalledProcessError(child.returncode, child.args)
            output.seek(0)
            found = json.load(output)
        scores = found.get("held_out") or {}
        return {key: found.get(key) for key in ("coef", "intercept")} | {
            "log_loss": scores.get("log_loss"),
            "memory": peak,
        }

    return run


def memory(field: str, pid: int | str = "self") -> int:
    """Bytes, from Linux's account of the process."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 for line in lines if line.startswith(field)), 0)


@cache
def on_dask(problem: str) -> Any:
    """X and y, held by two one-thread workers on loopback."""
    import dask.array as da
    from distributed import Client, wait

    client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    X, y = problems.load(problem)
    rows = -(-len(y) // 2)
    arrays = client.persist([da.from_array(X, (rows, -1), name=False), da.from_array(y, rows, name=False)])
    wait(arrays)
    client.rebalance()
    return client, *arrays


@cache
def on_spark(problem: str) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq
    from pyspark.ml.functions import array_to_vector
    from pyspark.sql import SparkSession

    X, y = problems.load(problem)
    if not (path := CACHE / "data" / f"{problem}.parquet").exists():
        rows = pa.FixedSizeListArray.from_arrays(X.ravel(), X.shape[1])
        pq.write_table(pa.table({"x": rows, "label": y}), path, row_group_size=20_000, use_dictionary=False)
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    options = {"spark.driver.memory": "6g", "spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    session = SparkSession.builder.master("local[2]").config(map=options).getOrCreate()
    frame = session.read.parquet(str(path)).select(array_to_vector("x").alias("features"), "label").cache()
    frame.count()
    return frame


def ours(job: Job) -> Timed:
    row, X, y = job.row, job.X, job.y
    if row.task in ("file", "tune", "start"):
        flags = ["--lambda", row.lam] if row.task == "file" else []
        command = Path(sys.executable).with_name("oddsmith")
        return process([command, "fit", problems.csv_file(row.problem), *flags, "--json"])

    import oddsmith

    if row.task in namesakes.CALLS:
        return namesake(job, oddsmith)
    if row.task == "formula":
        return formulas.ours(job)
    if row.task == "outcome":
        return outcomes.ours(job)
    if row.task == "each":
        return screens.ours(job)
    if row.task == "path":
        lambdas = path_lambdas(X, y)
        X = job.column_major if sparse.issparse(X) else X

        def path() -> Answer:
            found = oddsmith.logistic_path(X, y, lambdas=lambdas)
            return {"coef": found.coefs, "intercept": found.intercepts}

        return path
    if row.task == "descent":
        from oddsmith.textbook import gradient_descent

        steps = X, y, np.zeros(X.shape[1]), 0.0, LEARNING_RATE, row.size
        return lambda: dict(zip(("coef", "intercept"), gradient_descent(*steps, verbose=False), strict=False))
    if row.task in ("cv", "default-cv"):
        grid = {"Cs": list(CV_STRENGTHS), "cv": folds()} if row.task == "cv" else {}
        tuner = oddsmith.LogisticRegressionCV(**grid)
        return lambda: answer(tuner.fit(X, y), C=tuner.C_)
    if row.task == "predict":
        return predicting(job, oddsmith.LogisticRegression())
    if row.task == "summary":
        plain = oddsmith.LogisticRegression(C=np.inf)
        return lambda: answer(plain.fit(X, y), se=plain.summary().se)
    if row.task == "cluster":
        _, X, y = on_dask(row.problem)
    if row.loss == "squared":
        return lambda: answer(oddsmith.Ridge(row.lam).fit(X, y))
    mode = "ovr" if row.loss == "logistic" and job.y.max() > 1 else "multinomial"
    model = oddsmith.LogisticRegression(
        1 / row.lam, l1_ratio=row.l1_ratio, multiclass=mode, n_jobs=row.threads
    )
    return lambda: answer(model.fit(X, y))


def sklearn(job: Job) -> Timed:
    from sklearn.linear_model import LogisticRegression

    solver, X = job.setting.removesuffix("-dual").removesuffix("-float64"), job.matrix
    options = {"solver": solver, "tol": job.tol, "max_iter": ENDLESS, "random_state": 0}
    model = LogisticRegression(alpha=job.row.lam, l1_ratio=job.row.l1_ratio, **options)
    if solver == "newton-cd":
        X = by_column(X)
    if solver == "liblinear":  # It penalises the intercept, by less as this scale grows.
        model.set_params(dual=job.setting.endswith("dual"), intercept_scaling=1000)
    widen = job.setting.endswith("float64")
    return fitting(job, lambda y: model.fit(X.astype(np.float64) if widen else X, y))


def intelex(job: Job) -> Timed:
    from sklearnex.linear_model import LogisticRegression

    options = {"solver": job.setting, "tol": job.tol, "max_iter": ENDLESS, "n_jobs": job.threads}
    model, X = LogisticRegression(C=1 / job.row.lam, **options), job.matrix
    return fitting(job, lambda y: model.fit(X, y))


def snapml(job: Job) -> Timed:
    from snapml import LogisticRegression

    options = {"tol": job.tol, "max_iter": ENDLESS, "n_jobs": job.threads, "dual": job.setting == "dual"}
    model, X = LogisticRegression(regularizer=job.row.lam, **options), problems.as_matrix(job.X)
    # Its own intercept came back as 0. A large constant column makes one that is barely penalised.
    constant = np.full((X.shape[0], 1), 30.0)
    X = sparse.hstack([X, constant], format="csr") if sparse.issparse(X) else np.hstack([X, constant])

    def fit(y: Any) -> Any:
        coef = model.fit(X, y).coef_.ravel()
        return SimpleNamespace(coef_=coef[:-1], intercept_=coef[-1] * constant[0])

    return fitting(job, fit)


def glum(job: Job) -> Timed:
    from glum import GeneralizedLinearRegressor

    options = {"family": "binomial", "solver": job.setting, "gradient_tol": job.tol, "l1_ratio": 0}
    alpha = job.row.lam / len(job.y)
    return fitting(job, lambda y: GeneralizedLinearRegressor(alpha=alpha, **options).fit(job.X, y))


def sklearn_ridge(job: Job) -> Timed:
    from sklearn.linear_model import Ridge

    return fitting(job, lambda y: Ridge(job.row.lam, solver=job.setting, tol=job.tol).fit(job.X, y))


def intelex_ridge(job: Job) -> Timed:
    from sklearnex.linear_model import Ridge

    return fitting(job, lambda y: Ridge(job.row.lam, n_jobs=job.threads).fit(job.X, y))


def sklearn_namesake(job: Job) -> Timed:
    from sklearn import linear_model

    solver = {"solver": job.setting} if job.setting else {}
    limits = {} if job.row.task == "least-squares" else {"tol": job.tol, "max_iter": ENDLESS}
    return namesake(job, linear_model, **solver, **limits)


def intelex_namesake(job: Job) -> Timed:
    from sklearnex import linear_model

    return namesake(job, linear_model, n_jobs=job.threads)


def sklearn_predict(job: Job) -> Timed:
    from sklearn.linear_model import LogisticRegression

    return predicting(job, LogisticRegression())


def intelex_predict(job: Job) -> Timed:
    from sklearnex.linear_model import LogisticRegression

    return predicting(job, LogisticRegression(n_jobs=job.threads))


def sklearn_cv(job: Job) -> Timed:
    from sklearn.linear_model import LogisticRegressionCV

    options = {"solver": job.setting, "tol": job.tol, "scoring": "neg_log_loss"}
    model = LogisticRegressionCV(alphas=list(1 / CV_STRENGTHS), cv=folds(), **options)
    return lambda: answer(model.fit(job.X, job.y), C=1 / model.alpha_)


def sklearn_path(job: Job) -> Timed:
    from sklearn.linear_model import LogisticRegression

    X, lambdas = job.column_major if job.setting == "newton-cd" else job.X, path_lambdas(job.X, job.y)
    options = {"solver": job.setting, "tol": job.tol, "max_iter": ENDLESS, "l1_ratio": 1, "warm_start": True}

    def run() -> Answer:
        model = LogisticRegression(**options)
        return stacked([deepcopy(answer(model.set_params(alpha=lam).fit(X, job.y))) for lam in lambdas])

    return run


def glum_path(job: Job) -> Timed:
    from glum import GeneralizedLinearRegressor

    X, alphas = job.column_major, list(path_lambdas(job.X, job.y) / len(job.y))
    options = {"family": "binomial", "solver": job.setting, "gradient_tol": job.tol, "l1_ratio": 1}

    def run() -> Answer:
        model = GeneralizedLinearRegressor(alpha=alphas, alpha_search=True, **options).fit(X, job.y)
        return {"coef": model.coef_path_, "intercept": model.intercept_path_}

    return run


def skglm(job: Job) -> Timed:
    from skglm import SparseLogisticRegression

    X, alphas = job.column_major, path_lambdas(job.X, job.y) / len(job.y)

    def run(alphas: Any = alphas) -> Answer:
        model = SparseLogisticRegression(warm_start=True, max_iter=200)
        fits = (model.set_params(alpha=alpha, tol=job.tol * alpha).fit(X, job.y) for alpha in alphas)
        return stacked([answer(fit) for fit in fits])

    run(alphas[:2])  # Compiles its kernels.
    return run


def adelie(job: Job) -> Timed:
    import adelie as ad

    X, y, alphas = job.column_major, job.y.astype(float), path_lambdas(job.X, job.y) / len(job.y)
    options = {"tol": job.tol, "irls_tol": job.tol, "max_iters": 10**9, "n_threads": job.threads}
    wrap = ad.matrix.sparse if sparse.issparse(X) else ad.matrix.dense

    def run() -> Answer:
        matrix, family = wrap(X, method=job.setting, n_threads=job.threads), ad.glm.binomial(y)
        state = ad.grpnet(matrix, family, lmda_path=alphas, early_exit=False, progress_bar=False, **options)
        return {"coef": state.betas, "intercept": state.intercepts}

    return run


def statsmodels(job: Job) -> Timed:
    from statsmodels.discrete.discrete_model import Logit

    X = np.column_stack([np.ones(len(job.y)), job.X])
    stop = {"tol": job.tol} if job.setting == "newton" else {"pgtol": job.tol, "factr": 1}

    def run() -> Answer:
        found = Logit(job.y, X, check_rank=False).fit(method=job.setting, maxiter=ENDLESS, disp=False, **stop)
        return {"coef": found.params[1:], "intercept": found.params[0], "se": found.bse}

    return run


def loop(job: Job) -> Timed:
    """Gradient descent as a learner first writes it: row by row, with the cost after each step."""
    X, y, (rows, columns) = job.X, job.y, job.X.shape

    def run() -> Answer:
        w, b, costs = np.zeros(columns), 0.0, []
        for _ in range(job.row.size):
            dj_dw, dj_db, cost = np.zeros(columns), 0.0, 0.0
            for i in range(rows):
                miss = 1 / (1 + np.exp(-(X[i] @ w + b))) - y[i]
                for j in range(columns):
                    dj_dw[j] += miss * X[i, j]
                dj_db += miss
            w, b = w - LEARNING_RATE * dj_dw / rows, b - LEARNING_RATE * dj_db / rows
            for i in range(rows):
                p = 1 / (1 + np.exp(-(X[i] @ w + b)))
                cost -= y[i] * np.log(p) + (1 - y[i]) * np.log(1 - p)
            costs.append(cost / rows)
        return {"coef": w, "intercept": b}

    return run


def dask_ml(job: Job) -> Timed:
    from dask_ml.linear_model import LogisticRegression

    _, X, y = on_dask(job.row.problem)
    model = LogisticRegression(C=1 / job.row.lam, solver=job.setting, tol=job.tol, max_iter=ENDLESS)
    return lambda: answer(model.fit(X, y))


def spark(job: Job) -> Timed:
    from pyspark.ml.classification import LogisticRegression

    frame, strength = on_spark(job.row.problem), job.row.lam / len(job.y)
    estimator = LogisticRegression(regParam=strength, standardization=False, tol=job.tol, maxIter=ENDLESS)
    estimator.fit(frame.sample(0.02, seed=0))  # Warms the JVM.

    def run() -> Answer:
        model = estimator.fit(frame)
        return {"coef": model.coefficients.toArray(), "intercept": model.intercept}

    return run


def script(job: Job) -> Timed:
    path = Path(__file__).with_name("scripts") / f"{job.row.task}.py"
    command = [sys.executable, "-W", "ignore", path, problems.csv_file(job.row.problem), job.setting, job.tol]
    return process(command, OMP_NUM_THREADS=str(job.threads), OPENBLAS_NUM_THREADS=str(job.threads))


@dataclass(frozen=True)
class Entrant:
    prepare: Callable[[Job], Timed]
    packages: tuple[str, ...]  # Requirements. The first names the environment, and its version is reported.
    digits: int | None = 3  # The search for a tolerance starts at 10**-digits. None: there is none to set.
    threaded: bool = True
    version: Callable[[], str] | None = None  # Of a peer that is no Python package.

    @property
    def package(self) -> str:
        return self.packages[0].partition(">=")[0]


SKLEARN = ("scikit-learn>=1.10", "pandas", "pyarrow", "polars")
INTELEX = ("scikit-learn-intelex", "pandas", "pyarrow")
ENTRANTS = {
    "oddsmith": Entrant(ours, ("oddsmith",)),
    "sklearn": Entrant(sklearn, SKLEARN),
    "sklearn-ridge": Entrant(sklearn_ridge, SKLEARN),
    "sklearn-namesake": Entrant(sklearn_namesake, SKLEARN, 4),
    "intelex-namesake": Entrant(intelex_namesake, INTELEX, None),
    "sklearn-predict": Entrant(sklearn_predict, SKLEARN, None),
    "sklearn-cv": Entrant(sklearn_cv, SKLEARN),
    "sklearn-path": Entrant(sklearn_path, SKLEARN, 7),
    "script": Entrant(script, SKLEARN),
    "intelex": Entrant(intelex, INTELEX, -1),
    "intelex-ridge": Entrant(intelex_ridge, INTELEX, None),
    "intelex-predict": Entrant(intelex_predict, INTELEX, None),
    "snapml": Entrant(snapml, ("snapml", "pandas", "pyarrow")),
    "glum": Entrant(glum, ("glum",)),
    "glum-path": Entrant(glum_path, ("glum",), 7),
    "skglm": Entrant(skglm, ("skglm",), 4),
    "adelie": Entrant(adelie, ("adelie", "numpy<2"), 12),
    "statsmodels": Entrant(statsmodels, ("statsmodels",), 2),
    "statsmodels-formula": Entrant(formulas.statsmodels, ("statsmodels",), 2),
    "statsmodels-each": Entrant(screens.statsmodels, ("statsmodels",), 4, threaded=False),
    "r": Entrant(formulas.r, ("pandas",), 8, threaded=False, version=formulas.r_version),
    "statsmodels-outcome": Entrant(outcomes.statsmodels, ("statsmodels",), 2),
    "r-outcome": Entrant(outcomes.r, ("pandas",), 4, threaded=False, version=formulas.r_version),
    "loop": Entrant(loop, ("numpy",), None, threaded=False),
    "dask-ml": Entrant(dask_ml, ("dask-ml", "distributed"), 2, threaded=False),
    "spark": Entrant(spark, ("pyspark", "pandas", "pyarrow"), 7, threaded=False),
}
