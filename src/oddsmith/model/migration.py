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
        "columns": _columns_of(old),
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


def _columns_of(old: Document) -> Document:
    """Version 1 kept the types of a file's columns by name, and nothing for a fit in Python."""
    reading, encoding = old.get("reading", {}), old["encoding"]
    if not (types := reading.get("columns")):
        features: Document = {
            column: {"kind": "text", "spelling": "apart"}
            | {"missing": [] if encoding["missing"] == "error" or {"", "?"} & {*category["levels"]} else None}
            | {"levels": [level for level in category["levels"] if level is not None]}
            for column, category in encoding["categories"].items()
        }
        return {"features": features, "guessed": True, "layout": {"first_index": reading.get("first_index")}}

    def column(name: str) -> Document:
        # It read 12% as 0.12 beside any other number, a time as a date, and Parquet's durations as numbers.
        known = types[name]
        guessed = known["kind"] == "date" or (known["kind"] == "number" and "separator" not in known)
        return {"levels": [], **known, "bare": "fraction", "last_year": 2069, "guessed": guessed}

    def shared(key: str) -> Any:
        return next((known[key] for known in types.values() if key in known), None)

    named, offset = reading.get("separator"), reading.get("offset")
    return {
        "features": {str(at): column(name) for at, name in enumerate(encoding["names"])},
        "target": column(old["target"]),
        "offset": offset and [offset, column(offset)],
        "layout": {
            "separator": named or shared("separator"),
            "separator_was_named": bool(named),
            "width": shared("width"),
        },
    }


STEPS = {1: from_version_1}
"""From each earlier version to the next."""
