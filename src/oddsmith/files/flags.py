"""From the flags that `oddsmith fit` and `fit_files` share to a spec, with the defaults of a fit to files."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from oddsmith.errors import InputError
from oddsmith.files.data import Data
from oddsmith.fitting.additive.fit import MOST_COLUMNS
from oddsmith.model.spec import FileSpec, Spec
from oddsmith.notes import Note, listing
from oddsmith.readers.options import ReadOptions
from oddsmith.sources.trials import with_counts_or_shares
from oddsmith.tuning.choices import Tuning

Part = TypeVar("Part", Spec, FileSpec, ReadOptions, Tuning)

_DEFAULTS = {"missing": "impute", "drop_unlabelled": True}
_FIELD_NAMES = {"lambda_": "strength", "iterations": "max_iterations"}
# Each of these asks for plain terms, unless it has the value that stands for its absence.
_PLAIN_FLAGS = {
    "linear": False,
    "strength": None,
    "l1_ratio": None,
    "degree": None,
    "standardize": False,
    "penalty_factor": None,
    "bounds": None,
    "intercept": True,
    "multiclass": "multinomial",
    "solver": None,
    "learning_rate": None,
    "max_iterations": None,
}
_BY_COLUMN = ("penalty_factor", "reference", "monotone", "bounds")
_STATISTICS_FLAGS = ("firth", "cluster")
# These imply λ = 0 unless another is given, and leave out incomplete rows as R does.
_ANALYSIS_FLAGS = ("formula", "survey_weight", "survey_strata", "trials", "order", "matched")
# A formula says these things itself.
_BESIDE_A_FORMULA = {"target": None, "features": (), "degree": None, "intercept": True}


def spec_of(flags: Mapping[str, Any], needs_no_penalty: str | None = None) -> Spec:
    """Each flag goes to the field of its name, in whichever part of the spec. One that is None is not given.

    `needs_no_penalty` names a flag of the caller's own that means λ = 0, as some of these do.
    """
    given = {_FIELD_NAMES.get(name, name): value for name, value in flags.items() if _is_given(value)}
    given = _DEFAULTS | _with_analysis(given)
    given |= _implied(given, needs_no_penalty) | {"form": _form(given, needs_no_penalty)}
    given.pop("linear", None)
    given["read"] = _taken(ReadOptions, given)
    given |= {
        "formula": given.get("formula"),
        "files": _taken(FileSpec, given),
        "tuning": _taken(Tuning, given),
    }
    spec = _taken(Spec, given)
    if given:
        raise TypeError(f"{next(iter(given))!r} is not an option of a fit to files.")
    return spec


def reaches_spec(flag: str) -> bool:
    """Whether `spec_of` takes it. The command's other flags are about what it prints and writes."""
    own = {field.name for part in (Spec, FileSpec, ReadOptions, Tuning) for field in fields(part)}
    return flag in {*own, *_FIELD_NAMES, *_PLAIN_FLAGS, *_ANALYSIS_FLAGS}


def _is_given(value: Any) -> bool:
    return value is not None and not (isinstance(value, Mapping) and not value)


def _with_analysis(given: dict[str, Any]) -> dict[str, Any]:
    if given.keys().isdisjoint(_ANALYSIS_FLAGS):
        return given
    given = {"strength": 0.0, "missing": "drop"} | given
    for name, absent in _BESIDE_A_FORMULA.items() if "formula" in given else ():
        if given.get(name, absent) != absent:
            raise InputError(f"The formula gives the {name}, so it cannot be set apart from it.")
    given |= _outcome(given)
    given["survey"] = "survey_weight" in given or "survey_strata" in given
    if "survey_weight" in given:
        if "weight" in given:
            raise InputError("--weight counts rows, and --survey-weight is for a sample. Choose one.")
        given["weight"] = given.pop("survey_weight")
    return given


def _outcome(given: Mapping[str, Any]) -> dict[str, Any]:
    """What follows from a target of trials, of ordered classes or of matched cases."""
    from oddsmith.terms.formula.response import Response

    has_counts = "formula" in given and Response.of(given["formula"]).is_counts
    if has_counts and "trials" in given:
        raise InputError("cbind( ) already gives the trials. Leave out --trials, or name only the successes.")
    if not has_counts and given.keys().isdisjoint(("trials", "order", "matched")):
        return {}
    if given.get("task", "classification") != "classification":
        raise InputError("Trials, ordered classes and matched sets are for classification. Leave out --task.")
    outcome = {"task": "classification", "in_sets": "matched" in given}
    if has_counts or "trials" in given:
        outcome["grouped"] = "counts" if has_counts else "auto"
    return outcome


def _statistics_flag(given: Mapping[str, Any]) -> str | None:
    wishes = [f"--{name}" for name in _STATISTICS_FLAGS if given.get(name)]
    errors = given.get("errors")
    wants_errors = errors == "robust" or (errors == "plain" and "strength" not in given)
    return next(iter(wishes), f"--errors {errors}" if wants_errors else None)


def _form(given: Mapping[str, Any], needs_no_penalty: str | None) -> str:
    is_plain = any(given.get(name, absent) != absent for name, absent in _PLAIN_FLAGS.items())
    if not (is_plain or needs_no_penalty or _statistics_flag(given)):
        return "additive"
    if flags := [f"--{name}" for name in ("pairs", "steps") if given.get(name)]:
        raise InputError(
            f"{flags[0]} is for the additive model, but other flags ask for a linear one. Leave it out."
        )
    return "linear"


def _implied(given: Mapping[str, Any], needs_no_penalty: str | None) -> dict[str, Any]:
    """What follows from the flags that were given, and from those that were not."""
    implied: dict[str, Any] = {}
    if flag := _statistics_flag(given) or needs_no_penalty:
        if given.get("strength"):
            raise InputError(f"{flag} is for a fit without a penalty. Pass --lambda 0, or leave it out.")
        implied["strength"] = 0.0
    implied["choose_strength"] = "strength" not in {*given, *implied}
    if implied["choose_strength"]:
        implied["standardize"] = True
    implied["wanted"] = tuple(
        name for by in _BY_COLUMN if isinstance(named := given.get(by), Mapping) for name in named
    )
    if isinstance(pairs := given.get("pairs"), list | tuple):
        implied["wanted"] += tuple(name for pair in pairs for name in pair)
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
        "--reference on the target": roles.target in (spec.reference or {}),
        "A cost of errors": spec.tuning.error_costs,
    }
    flags = [flag for flag, value in for_classes.items() if value]
    if flags and roles.task == "regression":
        raise InputError(
            f"{flags[0]} needs classes, but the target {roles.target!r} was taken for regression. "
            "Pass --task classification, or another --target."
        )
    if isinstance(weights, Mapping):
        weights = {data.label(typed, "--class-weight"): weight for typed, weight in weights.items()}
    if spec.form == "additive" and (reason := _why_not_additive(data)):
        if spec.pairs or spec.steps:
            raise InputError(
                f"{reason}, so --pairs and --steps cannot be used. Choose fewer with --features."
            )
        data.notes.append(Note(f"{reason}, so the model is linear.", "decision"))
        spec = replace(spec, form="linear")
    if spec.form == "linear" and spec.monotone:
        spec = _with_signs_bounded(spec, data)
    spec = replace(spec, task=roles.task, target=roles.target, positive=roles.positive, class_weight=weights)
    if spec.formula is not None:
        from oddsmith.files.formula import with_formula

        spec = with_formula(spec)
    return with_counts_or_shares(spec, data.source)


def _with_signs_bounded(spec: Spec, data: Data) -> Spec:
    """A straight line has one direction whatever its sign, so "auto" asks nothing more of it."""
    if spec.degree > 1 or spec.tuning.choose_degree:
        raise InputError("--monotone cannot hold polynomial terms to one direction. Leave out --degree.")
    ways, roles = spec.monotone if isinstance(spec.monotone, Mapping) else {}, data.roles
    words = [name for at, name in enumerate(roles.features) if roles.columns[at].kind == "text"]
    if unordered := [name for name in ways if name in words]:
        raise InputError(f"--monotone names {listing(unordered)}, but only a number column has a direction.")
    signs = {name: (0.0, None) if way == "up" else (None, 0.0) for name, way in ways.items()}
    return replace(spec, bounds=signs | dict(spec.bounds or {}) or None)


def _why_not_additive(data: Data) -> str | None:
    if data.is_sparse:
        return "The file is sparse, and curves need a table"
    if (count := len(data.roles.features)) > MOST_COLUMNS:
        return f"There are {count:,} features, and curves are fitted to at most {MOST_COLUMNS}"
    return None
