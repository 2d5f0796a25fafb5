"""From the flags that `oddsmith fit` and `fit_files` share to a spec, with the defaults of a fit to files."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from oddsmith.errors import InputError
from oddsmith.fitting.files.opening import Data
from oddsmith.model.spec import FileSpec, Spec
from oddsmith.model.tuning import Tuning
from oddsmith.readers.options import ReadOptions

Part = TypeVar("Part", Spec, FileSpec, ReadOptions, Tuning)

_DEFAULTS = {"missing": "impute", "drop_unlabelled": True}
_FIELD_NAMES = {"lambda_": "strength", "iterations": "max_iterations"}
_STATISTICS_FLAGS = ("firth", "cluster")


def spec_of(flags: Mapping[str, Any], needs_no_penalty: str | None = None) -> Spec:
    """Each flag goes to the field of its name, in whichever part of the spec. One that is None is not given.

    `needs_no_penalty` names a flag of the caller's own that means λ = 0, as some of these do.
    """
    given = _DEFAULTS | {
        _FIELD_NAMES.get(name, name): value for name, value in flags.items() if _is_given(value)
    }
    given |= _implied(given, needs_no_penalty)
    given["read"] = _taken(ReadOptions, given)
    given |= {"files": _taken(FileSpec, given), "tuning": _taken(Tuning, given)}
    spec = _taken(Spec, given)
    for name in given:
        raise TypeError(f"{name!r} is not an option of a fit to files.")
    return spec


def _is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, Mapping) and not value)


def _implied(given: Mapping[str, Any], needs_no_penalty: str | None) -> dict[str, Any]:
    """What follows from the flags that were given, and from those that were not."""
    implied: dict[str, Any] = {}
    wishes = [f"--{name}" for name in _STATISTICS_FLAGS if given.get(name)]
    wishes += ["--errors robust"] * (given.get("errors") == "robust")
    if flag := next(iter(wishes), needs_no_penalty):
        if given.get("strength"):
            raise InputError(f"{flag} is for a fit without a penalty. Pass --lambda 0, or leave it out.")
        implied["strength"] = 0.0
    implied["choose_strength"] = "strength" not in {*given, *implied}
    if implied["choose_strength"]:
        implied["standardize"] = True
    if "cluster" in given:
        implied["errors"] = "clustered"
    if given.get("degree") == "auto":
        implied |= {"degree": 1, "choose_degree": True}
    if "learning_rate" in given:
        if given.get("solver", "gd") != "gd":
            raise InputError("--learning-rate is for --solver gd. The other solvers choose their own steps.")
        implied["solver"] = "gd"
    return implied


def _taken(kind: type[Part], given: dict[str, Any]) -> Part:
    """Made of the entries that are its fields, which are removed."""
    return kind(**{field.name: given.pop(field.name) for field in fields(kind) if field.name in given})


def settled(spec: Spec, data: Data) -> Spec:
    """With what only the files can tell: the target, the task, and the labels that the user meant."""
    roles, weights = data.roles, spec.class_weight
    for_classes = {
        "--class-weight": weights,
        "--firth": spec.firth,
        "A cost of errors": spec.tuning.error_costs,
    }
    for flag in (flag for flag, value in for_classes.items() if value and roles.task == "regression"):
        raise InputError(
            f"{flag} needs classes, but the target {roles.target!r} was taken for regression. "
            "Pass --task classification, or another --target."
        )
    if isinstance(weights, Mapping):
        weights = {data.label(typed, "--class-weight"): weight for typed, weight in weights.items()}
    return replace(spec, task=roles.task, target=roles.target, positive=roles.positive, class_weight=weights)
