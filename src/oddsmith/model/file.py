"""The model file: versioned JSON, described in docs/model-format.md."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from oddsmith.atomic import replacing
from oddsmith.errors import InputError
from oddsmith.families import FAMILIES
from oddsmith.model.model import Model, Record, Training
from oddsmith.model.statistics import Statistics
from oddsmith.terms.encoding import LARGEST_DEGREE, Encoding

FORMAT = "oddsmith-model"
VERSION = 1


@dataclass
class _Header:
    format: str
    version: int


@dataclass
class _Contents(_Header):
    kind: str
    target: str
    classes: list[bool | int | float | str] | None
    against_rest: bool
    threshold: float
    terms: list[str]
    coef: list[list[float]]
    intercept: list[float]
    not_estimable: tuple[int, ...]
    encoding: Encoding
    training: Training
    record: Record
    statistics: Statistics | None
    reading: dict[str, Any] = field(default_factory=dict)


_COPIED = ["target", "against_rest", "threshold", "not_estimable", "encoding", "training", "record"]
_COPIED += ["statistics", "reading"]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    classes = None if model.classes is None else model.classes.tolist()
    are_times = model.classes is not None and model.classes.dtype.kind in "mM"
    if are_times or not all(isinstance(label, bool | int | float | str) for label in classes or []):
        raise InputError("Only a model whose labels are text, numbers or booleans can be saved.")
    if not (np.isfinite(model.coef).all() and np.isfinite(model.intercept).all()):
        raise InputError("A coefficient is missing or infinite, so the file could not be loaded again.")
    contents = _Contents(
        FORMAT,
        VERSION,
        model.family.kind,
        classes=classes,
        terms=model.term_names,
        coef=model.coef.tolist(),
        intercept=model.intercept.tolist(),
        **{name: getattr(model, name) for name in _COPIED},
    )
    text = msgspec.json.format(msgspec.json.encode(contents, enc_hook=lambda value: value.tolist()), indent=1)
    with replacing(Path(path)) as temporary:
        temporary.write_bytes(text + b"\n")


def load_model(path: str | os.PathLike[str]) -> Model:
    text = Path(path).read_bytes()
    try:
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT or header.version < 1:
            raise ValueError(f"its format is {header.format!r}, version {header.version}")
        if header.version <= VERSION:
            return _model(
                msgspec.json.decode(text, type=_Contents, dec_hook=lambda _, raw: np.array(raw, float))
            )
    except (ValueError, OverflowError, RecursionError, msgspec.MsgspecError) as cause:
        raise InputError(f"{path} is damaged, or is not an oddsmith model: {cause}.") from None
    raise InputError(
        f"{path} has model format version {header.version}, which is newer than the {VERSION} "
        "that this release reads. Upgrade oddsmith."
    )


def _model(contents: _Contents) -> Model:
    _check_encoding(contents.encoding, len(contents.terms))
    labels = contents.classes or []
    _require(contents.kind in FAMILIES, "its kind is unknown")
    scores = {"binary": 1, "linear": len(contents.intercept)}.get(contents.kind, len(labels))
    expected_labels = {"binary": 2, "linear": 0}.get(contents.kind, max(len(labels), 2))
    _require(len(set(labels)) == len(labels) == expected_labels, "its classes do not suit its kind")
    _require(len(contents.intercept) == len(contents.coef) == scores > 0, "it has the wrong number of scores")
    _require(
        all(len(row) == len(contents.terms) for row in contents.coef), "its coefficients and terms differ"
    )
    _require(0 <= contents.threshold <= 1, "its threshold is not a probability")
    _require(
        all(0 <= term < len(contents.terms) for term in contents.not_estimable), "a term is out of range"
    )
    _require(
        contents.training.strength >= 0 and 0 <= contents.training.l1_ratio <= 1, "its penalty is invalid"
    )
    is_text = any(isinstance(label, str) for label in labels)
    model = Model(
        FAMILIES[contents.kind].of(len(labels)),
        coef=np.array(contents.coef, float),
        intercept=np.array(contents.intercept, float),
        classes=np.array(labels, object if is_text else None) if labels else None,
        **{name: getattr(contents, name) for name in _COPIED},
    )
    _require(model.term_names == contents.terms, "its terms do not follow from its encoding")
    if model.statistics:
        model.statistics.check(model)
    return model


def _check_encoding(encoding: Encoding, n_terms: int) -> None:
    columns = range(encoding.n_columns)
    # Sizes come first, so that a damaged count is never used to build anything.
    _require(0 < encoding.n_columns <= n_terms + len(encoding.categories), "its column count is invalid")
    _require(1 <= encoding.degree <= LARGEST_DEGREE, "its degree is invalid")
    _require(
        encoding.names is None or len(set(encoding.names)) == len(encoding.names) == len(columns), "bad names"
    )
    used = [*encoding.categories, *encoding.imputed, *encoding.means]
    _require(all(column in columns for column in used), "a column is out of range")
    _require(encoding.number_terms.stop <= n_terms, "its terms do not follow from its encoding")
    _require(set(encoding.imputed) <= encoding.means.keys() - encoding.categories.keys(), "a mean is absent")
    _require(all(len(means) == encoding.degree for means in encoding.means.values()), "a mean is absent")
    for category in encoding.categories.values():
        _require(
            len(category.codes) == len(category.levels) == len(category.shares) > 0, "a category is invalid"
        )


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
