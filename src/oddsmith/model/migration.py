"""Model files of earlier versions, restated as the current one. Each step works on the file's plain JSON."""

from typing import Any

Document = dict[str, Any]


def from_version_1(old: Document) -> Document:
    """Version 1 kept a few of the user's choices, and described its terms by column."""
    training, encoding, statistics = old["training"], old["encoding"], old["statistics"]
    spec = {name: training[name] for name in ("strength", "l1_ratio", "standardize", "intercept", "firth")}
    spec |= {"target": old["target"], "degree": encoding["degree"], "missing": encoding["missing"]}
    spec["task"] = "regression" if old["kind"] == "linear" else "classification"
    spec["multiclass"] = "ovr" if old["kind"] == "ovr" else "multinomial"
    spec["errors"] = statistics["errors"] if statistics else "plain"
    terms = _terms_of(encoding, len(old["terms"]))
    return old | {
        "spec": spec,
        "class_weights": training["class_weights"],
        "encoding": {name: encoding[name] for name in ("n_columns", "names", "missing")} | {"terms": terms},
    }


def _terms_of(encoding: Document, n_coefficients: int) -> list[Document]:
    categories = {int(column): category for column, category in encoding["categories"].items()}
    if encoding["n_columns"] > n_coefficients + len(categories):
        raise ValueError("its column count is invalid")
    factors = [{"kind": "Factor", "column": column, **categories[column]} for column in sorted(categories)]
    columns = [column for column in range(encoding["n_columns"]) if column not in categories]
    numbers = {"kind": "Numbers", "columns": columns} | {
        name: encoding[name] for name in ("degree", "imputed", "means")
    }
    return [numbers, *factors] if columns else factors


STEPS = {1: from_version_1}
"""From each earlier version to the next."""
