"""Fit one accuracy peer, and store its time and its test figure for each table.

It needs the peer, pandas, pyarrow and scikit-learn, but not oddsmith, so it can run in its own environment.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

STORE = Path(__file__).with_suffix(".json")
TWO_CLASSES = (
    *("adult", "bank", "telco_churn", "german_credit", "pima", "mlc_churn"),
    *("credit_data", "spam7", "lending_club", "nassCDS", "HI", "flights"),
)
MANY_CLASSES, NUMBERS = ("hpc_data", "BEPS"), ("concrete", "diamonds")
TABLES = (*TWO_CLASSES, *MANY_CLASSES, *NUMBERS)
CREDIT = ("credit_data", "german_credit", "lending_club", "bank")
THREADS = 2

Predict = Callable[[pd.DataFrame], Any]


class Table(NamedTuple):
    name: str
    X: pd.DataFrame
    y: pd.Series
    test_X: pd.DataFrame
    test_y: pd.Series

    @classmethod
    def read(cls, name: str) -> "Table":
        """Every entrant gets the same frames, with text as categories."""
        folder = Path(os.environ["ODDSMITH_REFERENCE_DATA"]) / "accuracy"
        train, test = (pd.read_parquet(folder / f"{name}-{part}.parquet") for part in ("train", "test"))
        words = train.select_dtypes(exclude="number")
        types = {
            each: pd.CategoricalDtype(sorted({*train[each].dropna(), *test[each].dropna()})) for each in words
        }
        train, test = train.astype(types), test.astype(types)
        return cls(name, train, train.pop("target"), test, test.pop("target"))

    def loss(self, predict: Predict) -> float:
        """The test rows' log loss, or their RMSE."""
        found = predict(self.test_X)
        if self.name in NUMBERS:
            return float(np.sqrt(np.mean(np.square(found - self.test_y))))
        return float(log_loss(self.test_y, found))

    def gini(self, predict: Predict) -> float:
        return float(2 * roc_auc_score(self.test_y, predict(self.test_X)[:, 1]) - 1)


def lightgbm(table: Table) -> Predict:
    import lightgbm

    settings: dict[str, Any] = {"objective": "regression" if table.name in NUMBERS else "binary"}
    if table.name in MANY_CLASSES:
        settings = {"objective": "multiclass", "num_class": table.y.nunique()}
    settings |= {"learning_rate": 0.05, "feature_fraction": 0.7, "bagging_fraction": 0.8, "bagging_freq": 1}
    settings |= {"seed": 0, "verbose": -1, "num_threads": THREADS}
    plain_names = {name: f"c{at}" for at, name in enumerate(table.X)}  # it refuses some characters

    def searched(leaves: int) -> tuple[float, Any]:
        rows = lightgbm.Dataset(table.X.rename(columns=plain_names), table.y)
        stop = lightgbm.early_stopping(50, verbose=False)
        folds = {"nfold": 5, "stratified": table.name not in NUMBERS, "return_cvbooster": True}
        run = lightgbm.cv(settings | {"num_leaves": leaves}, rows, 3000, callbacks=[stop], **folds)
        (losses,) = (each for name, each in run.items() if name.endswith("mean"))
        return losses[-1], run["cvbooster"]

    _, boosters = min(map(searched, (4, 31)), key=lambda found: found[0])
    return lambda X: np.mean(boosters.predict(X, num_iteration=boosters.best_iteration), axis=0)


def ebm(table: Table) -> Predict:
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(n_jobs=THREADS).fit(table.X, table.y).predict_proba


def optbinning(table: Table) -> Predict:
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    binning = BinningProcess([*table.X], categorical_variables=[*table.X.select_dtypes("category")])
    return Scorecard(binning, LogisticRegression()).fit(table.X, table.y).predict_proba


PEERS = {"lightgbm": (lightgbm, TABLES), "ebm": (ebm, TWO_CLASSES), "optbinning": (optbinning, CREDIT)}


def stored() -> dict[str, dict[str, dict[str, Any]]]:
    return dict(json.loads(STORE.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy_peers", description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="by default, all of the peer's")
    options = parser.parse_args()
    (fit, usual), results = PEERS[options.peer], stored()
    fit(Table.read("pima"))  # imports and worker processes are not timed
    for table in map(Table.read, options.tables or usual):
        start = time.perf_counter()
        predict = fit(table)
        found = {"seconds": round(time.perf_counter() - start, 3)}
        figure = table.gini if fit is optbinning else table.loss
        results[options.peer][table.name] = found | {figure.__name__: round(figure(predict), 5)}
        print(table.name, results[options.peer][table.name], flush=True)
        STORE.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
