"""How the files of this folder were made, by oddsmith 0.1.0: the last release that wrote format 1.

Each NAME.model.json has a NAME.expected.json, with what that release said of it. Run this only with that
release installed, since a later one would record its own answers.
"""

import json
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from scipy.special import expit

import oddsmith
from oddsmith import ElasticNet, Lasso, LogisticRegression, LogisticRegressionCV, Ridge, RidgeCV
from oddsmith.cli.commands import oddsmith as command

NUMBERS = ["age", "income"]
MIXED = ["age", "plan", "income", "member"]
HOLES = ["age", "debt", "plan", "region"]
SUMMARY = ["terms", "equations", "coef", "se", "z", "p", "low", "high", "reference"]
GOODNESS = ["deviance", "null_deviance", "df_residual", "aic", "bic"]

# name: (estimator, columns, target, further arguments of fit by column)
FROM_PYTHON = {
    "array": (LogisticRegression(), NUMBERS, "flag", {}),
    "array-unpenalised": (LogisticRegression(np.inf), NUMBERS, "flag", {}),
    "array-imputed": (LogisticRegression(missing="impute"), ["age", "debt"], "flag", {}),
    "array-multinomial": (LogisticRegression(), NUMBERS, "grade", {}),
    "array-linear": (Ridge(), NUMBERS, "spend", {}),
    "binary": (LogisticRegression(), MIXED, "left", {}),
    "boolean-labels": (LogisticRegression(), NUMBERS, "member", {}),
    "multinomial": (LogisticRegression(), MIXED, "tier", {}),
    "multinomial-unpenalised": (LogisticRegression(np.inf), MIXED, "tier", {}),
    "ovr": (LogisticRegression(multiclass="ovr"), MIXED, "tier", {}),
    "ovr-unpenalised": (LogisticRegression(np.inf, multiclass="ovr"), MIXED, "tier", {}),
    "linear": (Ridge(), MIXED, "spend", {}),
    "linear-unpenalised": (Ridge(0), MIXED, "spend", {}),
    "linear-robust": (Ridge(0, errors="robust"), MIXED, "spend", {}),
    "several-targets": (Ridge(), MIXED, ["spend", "hours"], {}),
    "several-targets-unpenalised": (Ridge(0), MIXED, ["spend", "hours"], {}),
    "imputed": (LogisticRegression(missing="impute"), HOLES, "left", {}),
    "imputed-unpenalised": (LogisticRegression(np.inf, missing="impute"), HOLES, "left", {}),
    "dropped": (LogisticRegression(missing="drop"), HOLES, "left", {}),
    "polynomial": (LogisticRegression(degree=3, standardize=True), MIXED, "left", {}),
    "polynomial-imputed": (Ridge(degree=2, missing="impute"), [*HOLES, "income"], "spend", {}),
    "l1": (LogisticRegression(0.2, l1_ratio=1), MIXED, "left", {}),
    "lasso": (Lasso(0.3), MIXED, "spend", {}),
    "elastic-net": (ElasticNet(0.3, l1_ratio=0.4), MIXED, "spend", {}),
    "plain-errors": (LogisticRegression(np.inf), MIXED, "left", {}),
    "robust-errors": (LogisticRegression(np.inf, errors="robust"), MIXED, "left", {}),
    "clustered-errors": (LogisticRegression(np.inf), MIXED, "left", {"cluster": "shop"}),
    "dependent": (LogisticRegression(np.inf), ["age", "months", "plan"], "left", {}),
    "firth": (LogisticRegression(firth=True), MIXED, "left", {}),
    "class-weights": (LogisticRegression(class_weight={"yes": 3}), MIXED, "left", {}),
    "row-weights": (LogisticRegression(np.inf), MIXED, "left", {"sample_weight": "count"}),
    "no-intercept": (LogisticRegression(np.inf, fit_intercept=False), MIXED, "left", {}),
    "dates": (LogisticRegression(), ["age", "joined"], "left", {}),
    "searched": (LogisticRegressionCV(), MIXED, "left", {}),
    "searched-linear": (RidgeCV(), MIXED, "spend", {}),
}

MIXED_FLAGS = "rows.csv --features age,plan,income,member"
FROM_COMMAND = {
    "default": f"{MIXED_FLAGS} --target left",
    "binary": f"{MIXED_FLAGS} --target flag --lambda 1",
    "multinomial": f"{MIXED_FLAGS} --target tier --lambda 1",
    "ovr": f"{MIXED_FLAGS} --target tier --lambda 1 --multiclass ovr",
    "linear": f"{MIXED_FLAGS} --target spend --lambda 0",
    "imputed": "rows.csv --features age,debt,plan,region --target left --lambda 1",
    "categorical": "rows.csv --features age,shop,plan --categorical shop --target left --lambda 1",
    "polynomial": "rows.csv --features age,debt,plan --target left --lambda 1 --degree 2 --standardize",
    "l1": f"{MIXED_FLAGS} --target left --lambda 5 --l1-ratio 1",
    "plain-errors": f"{MIXED_FLAGS} --target left --lambda 0",
    "robust-errors": f"{MIXED_FLAGS} --target left --errors robust",
    "clustered-errors": f"{MIXED_FLAGS} --target left --cluster shop",
    "firth": f"{MIXED_FLAGS} --target left --firth",
    "class-weights": f"{MIXED_FLAGS} --target left --lambda 1 --class-weight balanced",
    "row-weights": f"{MIXED_FLAGS} --target left --lambda 0 --weight count",
    "against-rest": f"{MIXED_FLAGS} --target tier --lambda 0 --positive gold",
    "positive-first": f"{MIXED_FLAGS} --target left --lambda 0 --positive no",
    "positive-first-threshold": f"{MIXED_FLAGS} --target flag --lambda 1 --positive 0 --error-costs 1,3",
    "offset": f"{MIXED_FLAGS} --target left --lambda 0 --offset exposure",
    "threshold": f"{MIXED_FLAGS} --target left --lambda 1 --error-costs 1,4",
    "spelled": "spelled.csv --target left --lambda 1",
    "headerless": "headerless.csv --lambda 1",
    "libsvm": "rows.svm --lambda 1",
}
NEW_ROWS = {"rows.csv": "new.csv", "spelled.csv": "spelled-new.csv"}
NEW_ROWS |= {"headerless.csv": "headerless-new.csv", "rows.svm": "new.svm"}


def customers(count, seed):
    rng = np.random.default_rng(seed)
    age, income = rng.integers(18, 80, count), rng.lognormal(1, 0.5, count).round(2)
    plan = rng.choice(["basic", "pro", "team"], count)
    score = (age - 45) / 20 - 0.3 * (income - 3) + (plan == "pro") - 0.5
    left = rng.random(count) < expit(score)
    grade = np.digitize(score + rng.logistic(size=count), [-1, 1])
    return pd.DataFrame(
        {
            "age": age,
            "months": 12 * age,
            "income": income,
            "debt": np.where(rng.random(count) < 0.2, np.nan, rng.gamma(2, size=count).round(2)),
            "plan": plan,
            "region": rng.choice(["north", "south", None], count),
            "member": rng.random(count) < 0.4,
            "joined": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 700, count), "D"),
            "shop": rng.integers(1, 9, count),
            "count": rng.integers(1, 4, count),
            "exposure": rng.normal(0, 0.5, count).round(2),
            "left": np.where(left, "yes", "no"),
            "flag": left.astype(int),
            "grade": grade,
            "tier": np.array(["bronze", "gold", "silver"])[grade],
            "spend": (10 + 3 * score + rng.normal(size=count)).round(2),
            "hours": (5 - score + rng.normal(size=count)).round(2),
        }
    )


def write_tables(table, plain, spelled, headerless, libsvm):
    table.to_csv(plain, index=False)
    table[[*NUMBERS, "flag"]].to_csv(headerless, index=False, header=False)
    pd.DataFrame(
        {
            "joined": table["joined"].dt.strftime("%d/%m/%Y"),
            "discount": table["age"].map("{}%".format),
            "fee": table["income"].map("{:.2f} €".format).str.replace(".", ","),
            "debt": table["debt"].astype(object).fillna("N/A").astype(str).str.replace(".", ","),
            "plan": table["plan"].where(table.index % 5 > 0, table["plan"].str.upper()),
            "member": table["member"].map({True: "Yes", False: "No"}),
            "left": table["left"],
        }
    ).to_csv(spelled, index=False, sep=";")
    lines = [f"{2 * row.flag - 1} 1:{row.income} {row.shop + 1}:1\n" for row in table.itertuples()]
    Path(libsvm).write_text("".join(lines))


def read(path):
    return pd.read_csv(path, parse_dates=["joined"])


def plain(values):
    return values.tolist() if isinstance(values, np.ndarray | np.generic) else values


def said_by(model, X):
    """What an estimator says of itself, and of the rows X."""
    summary = model.summary()
    names = SUMMARY + GOODNESS * summary.has_errors + ["odds_ratio"] * hasattr(model, "classes_")
    said = {"summary": {name: plain(getattr(summary, name)) for name in names}}
    if X is not None:
        said["predict"] = plain(model.predict(X))
        if hasattr(model, "classes_"):
            said |= {"classes": plain(model.classes_), "predict_proba": plain(model.predict_proba(X))}
        if summary.has_errors and model.model_.kind != "ovr" and not model.model_.reading.get("offset"):
            said["predict_interval"] = [plain(part) for part in model.predict_interval(X)]
    return said


def run(*words):
    result = CliRunner().invoke(command, words, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def record(name, expected):
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in expected.items()]
    Path(f"{name}.expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record_estimators(rows, new):
    for kind, (model, columns, target, others) in FROM_PYTHON.items():
        name, is_array = f"python-{kind}", kind.startswith("array")
        X, y, X_new = rows[columns], rows[target], new[columns]
        if is_array:
            X, y, X_new = X.to_numpy(), y.to_numpy(), X_new.to_numpy()
        model.fit(X, y, **{keyword: rows[column] for keyword, column in others.items()})
        model.save(f"{name}.model.json")
        expected = {"array_of": columns} if is_array else {"file": "new.csv"}
        if columns == NUMBERS and is_array:
            expected["file"] = "headerless-new.csv"
        if "file" in expected:
            expected["command"] = run("predict", f"{name}.model.json", expected["file"])
        record(name, expected | said_by(oddsmith.load(f"{name}.model.json"), X_new))


def record_commands(new):
    for kind, flags in FROM_COMMAND.items():
        name, file = f"command-{kind}", NEW_ROWS[flags.split()[0]]
        run("fit", *flags.split(), "--model", f"{name}.model.json", "--json")
        expected = {"file": file, "command": run("predict", f"{name}.model.json", file)}
        X = new if file == "new.csv" else None
        record(name, expected | said_by(oddsmith.load(f"{name}.model.json"), X))


if __name__ == "__main__":
    assert oddsmith.__version__ == "0.1.0"
    os.chdir(Path(__file__).parent)
    warnings.simplefilter("ignore", oddsmith.DataWarning)
    write_tables(customers(120, 0), "rows.csv", "spelled.csv", "headerless.csv", "rows.svm")
    later = customers(8, 1)
    later.loc[1, "plan"], later.loc[2, "debt"], later.loc[3, "region"] = "unseen", np.nan, None
    write_tables(later, "new.csv", "spelled-new.csv", "headerless-new.csv", "new.svm")
    pd.read_csv("headerless-new.csv", header=None)[[0, 1]].to_csv(
        "headerless-new.csv", index=False, header=False
    )
    record_estimators(read("rows.csv"), read("new.csv"))
    record_commands(read("new.csv"))
