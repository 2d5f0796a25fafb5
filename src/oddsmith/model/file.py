"""The model file: versioned JSON, described in docs/model-format.md."""

import os
from dataclasses import dataclass, fields, replace
from datetime import date, datetime
from math import inf
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from oddsmith.atomic import replacing
from oddsmith.columns.coded import label_array
from oddsmith.columns.column import Columns
from oddsmith.errors import InputError
from oddsmith.families import FAMILIES, Binomial, Family, Matched, Ordinal, Signs
from oddsmith.model.migration import STEPS
from oddsmith.model.model import Model, Record
from oddsmith.model.parameters import check_statistics
from oddsmith.model.profile import Profile
from oddsmith.model.spec import Spec
from oddsmith.model.statistics import Statistics
from oddsmith.model.stored import as_plain, from_plain
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.term import require

FORMAT = "oddsmith-model"
VERSION = 2


@dataclass
class _Header:
    format: str
    version: int


@dataclass
class _Contents(_Header):
    """A field that `Model` also has is copied as it is, unless it is one of the `_ARRAYS`."""

    kind: str
    target: str
    classes: list[bool | int | float | str] | None
    against_rest: bool
    threshold: float
    terms: list[str]
    coef: list[list[float]]
    intercept: list[float]
    not_estimable: tuple[int, ...]
    class_weights: tuple[float, ...] | None
    encoding: Encoding
    spec: Spec
    record: Record
    statistics: Statistics | None
    columns: Columns
    classes_are_dates: bool = False
    cuts: tuple[float, ...] = ()
    profile: Profile | None = None


_ARRAYS = ("classes", "coef", "intercept")
_COPIED = [each.name for each in fields(Model) if each.name not in ("family", *_ARRAYS)]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    classes = None if model.classes is None else model.classes.tolist()
    are_dates = bool(classes) and all(isinstance(label, date) for label in classes or [])
    if not (are_dates or all(isinstance(label, bool | int | float | str) for label in classes or [])):
        raise InputError("Only a model whose labels are text, numbers, booleans or dates can be saved.")
    if not (np.isfinite(model.coef).all() and np.isfinite(model.intercept).all()):
        raise InputError("A coefficient is missing or infinite, so the file could not be loaded again.")
    contents = _Contents(
        FORMAT,
        VERSION,
        model.family.kind,
        model.target,
        terms=model.term_names,
        classes_are_dates=are_dates,
        cuts=tuple(model.family.cuts.tolist()),
        **{name: getattr(model, name) for name in (*_ARRAYS, *_COPIED)},
    )
    text = msgspec.json.format(msgspec.json.encode(as_plain(contents)), indent=1)
    with replacing(Path(path)) as temporary:
        temporary.write_bytes(text + b"\n")


def load_model(path: str | os.PathLike[str]) -> Model:
    text = Path(path).read_bytes()
    try:
        document = msgspec.json.decode(text)
        header = from_plain(document, _Header)
        if header.format != FORMAT or header.version < 1:
            raise ValueError(f"its format is {header.format!r}, version {header.version}")
        if header.version <= VERSION:
            return _model(from_plain(_migrated(document, header.version), _Contents))
    except (ValueError, OverflowError, RecursionError, msgspec.MsgspecError) as cause:
        raise InputError(f"{path} is damaged, or is not an oddsmith model: {cause}.") from None
    raise InputError(
        f"{path} has model format version {header.version}, which is newer than the {VERSION} "
        "that this release reads. Upgrade oddsmith."
    )


def _migrated(document: dict[str, Any], version: int) -> dict[str, Any]:
    try:
        for older in range(version, VERSION):
            document = STEPS[older](document)
    except (KeyError, TypeError, AttributeError) as cause:
        raise ValueError(f"a part is absent or of the wrong type ({cause})") from None
    return document


def _model(contents: _Contents) -> Model:
    labels = _labels(contents)
    contents.encoding.check(len(contents.terms))
    contents.columns.check(contents.encoding.n_columns)
    family = _family(contents, len(labels))
    _check_classes(contents, family, labels)
    _check_coefficients(contents, family, len(labels))
    model = Model(
        family,
        coef=np.array(contents.coef, float),
        intercept=np.array(contents.intercept, float),
        classes=label_array(labels) if labels else None,
        **{name: getattr(contents, name) for name in _COPIED},
    )
    require(model.term_names == contents.terms, "its terms do not follow from its encoding")
    if model.profile:
        model.profile.check(model.encoding, len(model.intercept))
    if model.statistics:
        check_statistics(model.statistics, model)
    if model.class_weights and model.spec.class_weight != "balanced":  # JSON's keys are only text
        weights = dict(zip(labels, model.class_weights, strict=True))
        return replace(model, spec=replace(model.spec, class_weight=weights))
    return model


def _labels(contents: _Contents) -> list[Any]:
    labels: list[Any] = contents.classes or []
    if not contents.classes_are_dates:
        return labels
    return [(datetime if ":" in text else date).fromisoformat(text) for text in map(str, labels)]


def _family(contents: _Contents, n_classes: int) -> Family:
    require(contents.kind in FAMILIES, "its kind is unknown")
    spec = contents.spec
    asked = {
        Signs.kind: spec.least_squares,
        Binomial.kind: spec.grouped,
        Ordinal.kind: spec.order,
        Matched.kind: spec.in_sets,
    }
    is_as_asked = all(bool(given) == (contents.kind == kind) for kind, given in asked.items())
    require(is_as_asked, "its loss does not suit its kind")
    family, cuts = FAMILIES[contents.kind].of(n_classes), np.array(contents.cuts, float)
    require(len(cuts) == len(family.cuts) and (np.diff(cuts) > 0).all(), "its cut-points are invalid")
    return family.with_cuts(cuts)


def _check_classes(contents: _Contents, family: Family, labels: list[Any]) -> None:
    count = len(labels)
    fewest, most = (2, 2 if family.has_event else inf) if family.has_classes else (0, 0)
    require(fewest <= count <= most and len(set(labels)) == count, "its classes do not suit its kind")
    require(len({isinstance(label, str) for label in labels}) < 2, "its classes mix text and numbers")
    require(len(contents.class_weights or labels) == count, "its class weights do not suit its classes")
    require((contents.spec.task == "regression") == (not labels), "its task does not suit its kind")
    require(0 <= contents.threshold <= 1, "its threshold is not a probability")


def _check_coefficients(contents: _Contents, family: Family, n_classes: int) -> None:
    n_terms = len(contents.terms)
    scores = family.width * len(family.outputs(n_classes, len(contents.intercept)))
    require(len(contents.intercept) == len(contents.coef) == scores > 0, "it has the wrong number of scores")
    require(all(len(row) == n_terms for row in contents.coef), "its coefficients and terms differ")
    require(all(0 <= term < n_terms for term in contents.not_estimable), "a term is out of range")
