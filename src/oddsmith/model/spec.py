"""Everything that the user asked for. A front door builds it, and the model keeps it."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from math import inf, nextafter
from numbers import Integral, Real
from typing import Any, Literal, get_args

from oddsmith.errors import InputError
from oddsmith.readers.options import ReadOptions
from oddsmith.terms.cells import MissingPolicy
from oddsmith.terms.numbers import LARGEST_DEGREE
from oddsmith.tuning.choices import Tuning

Pairs = Literal["auto"] | int | Sequence[tuple[str | int, str | int]]
Monotone = Literal["auto"] | Mapping[str, str]
AskedErrors = Literal["auto", "plain", "robust", "clustered"]

SOLVERS = ("auto", "newton", "lbfgs", "gd")


@dataclass(frozen=True)
class FileSpec:
    """What the user says about files and their columns, as typed. None leaves it to the defaults."""

    target: str | None = None
    features: tuple[str, ...] | None = None
    drop: tuple[str, ...] = ()
    weight: str | None = None
    group: str | None = None
    cluster: str | None = None
    offset: str | None = None
    time: str | None = None
    positive: str | None = None
    task: str | None = None
    wanted: tuple[str, ...] = ()
    """Columns that other options name, which are never left out as IDs or counts of the rows."""
    read: ReadOptions = field(default_factory=ReadOptions)
    survey_strata: str | None = None
    trials: str | None = None
    matched: str | None = None
    formula: str | None = None
    """It names the target and the features, once the table's columns are known."""

    @property
    def by_row(self) -> dict[str, str]:
        """The columns that say something else of each row than its features and target, by their use."""
        uses = ("weight", "offset", "group", "cluster", "survey_strata", "trials", "matched")
        return {use: name for use in uses if (name := getattr(self, use)) is not None}

    def __post_init__(self) -> None:
        if len({self.group, self.cluster} - {None}) > 1:
            raise InputError("--group and --cluster both say which rows belong together. Name one column.")


_NOTHING_CHOSEN = Tuning(choose_strength=False)


@dataclass(frozen=True)
class Spec:
    """A flag, a keyword of `fit_files` or an estimator's parameter reaches the field of the same name."""

    task: Literal["classification", "regression"] = "classification"
    strength: float = 1.0
    """λ."""
    l1_ratio: float = 0.0
    penalty_factor: Mapping[str, float] | Sequence[float] | None = None
    """Multiplies λ, by column or term name, or as a list with one for each column or each term."""
    output_factors: tuple[float, ...] | None = None
    """Multiplies λ for each target."""
    bounds: Mapping[str, Sequence[float | None]] | None = None
    """The lowest and the highest coefficient, or None for no limit, by column or term name."""
    nonnegative: bool = False
    """Whether every coefficient is held at 0 or above."""
    standardize: bool = False
    degree: int = 1
    formula: str | None = None
    """In R's notation. It gives the terms, in place of one for each column."""
    intercept: bool = True
    multiclass: Literal["multinomial", "ovr"] = "multinomial"
    least_squares: bool = False
    """Whether classes are fitted as targets of 1 and -1."""
    grouped: Literal["auto", "counts", "shares"] | None = None
    """What the target holds, where each row stands for some trials. The front door settles "auto"."""
    order: tuple[str, ...] | None = None
    """An ordinal target's levels, lowest first."""
    in_sets: bool = False
    """Whether the rows are matched in sets."""
    missing: MissingPolicy = "error"
    complete: tuple[str, ...] = ()
    """The columns in which a missing cell leaves its row out, whatever `missing` says."""
    form: Literal["linear", "additive"] = "linear"
    """An additive model chooses its own terms and penalties, so λ and the degree do not apply to it."""
    pairs: Pairs | None = None
    """By default "auto", but none beside `steps`."""
    monotone: Monotone | None = None
    """Either "up" or "down", by column."""
    steps: bool = False
    reference: Mapping[str, Any] | None = None
    """The baseline level, by column. On the target, the base class."""
    min_level: int = 1
    """A category's levels with fewer rows than this are pooled."""
    drop_unlabelled: bool = False
    class_weight: Mapping[Any, float] | str | None = None
    positive: Any = None
    """Fit this label against all the others."""
    firth: bool = False
    errors: AskedErrors = "auto"
    """Weights that are fractions bring a survey's errors, unless these are "plain"."""
    survey: bool = False
    """Whether the rows are a survey's, whatever their weights."""
    solver: str = "auto"
    tolerance: float | None = None
    max_iterations: int | None = None
    learning_rate: float | None = None
    n_jobs: int | None = None
    target: str = "y"
    tuning: Tuning = _NOTHING_CHOSEN
    """What is chosen from the data. In a model's spec, the other fields hold the values that were chosen."""
    files: FileSpec | None = None

    def __post_init__(self) -> None:
        _check_values(self)
        for name, check in _CHECKS_IF_GIVEN.items():
            if (given := getattr(self, name)) is not None:
                check(given)
        if self.bounds is not None:
            object.__setattr__(self, "bounds", _checked_bounds(self.bounds))
        if self.order is not None:
            object.__setattr__(self, "order", _checked_order(self.order))
        if self.absorbs_intercept:
            object.__setattr__(self, "intercept", False)
        _check_method(self)
        if self.grouped or self.absorbs_intercept:
            _check_outcome(self)

    @property
    def feature_references(self) -> dict[str, Any]:
        return {name: level for name, level in (self.reference or {}).items() if name != self.target}

    @property
    def absorbs_intercept(self) -> bool:
        """Cut-points or sets then do its work, so the model has none, yet categories keep their baselines."""
        return self.order is not None or self.in_sets

    @property
    def has_l1(self) -> bool:
        return self.l1_ratio > 0 and self.strength > 0


_CHOICES = {
    "task": ("classification", "regression"),
    "multiclass": ("multinomial", "ovr"),
    "missing": ("error", "impute", "drop"),
    "errors": get_args(AskedErrors),
    "solver": SOLVERS,
}
_FLAGS = {"intercept": "fit_intercept", "standardize": "standardize", "firth": "firth", "steps": "steps"}


def _check_values(spec: Spec) -> None:
    for name, allowed in _CHOICES.items():
        if getattr(spec, name) not in allowed:
            raise InputError(f"{name} must be one of {', '.join(allowed)}; got {getattr(spec, name)!r}.")
    for name, label in _FLAGS.items():
        if getattr(spec, name) not in (True, False):
            raise InputError(f"{label} must be True or False; got {getattr(spec, name)!r}.")
    require_number("The penalty λ", spec.strength, 0, inf, "a finite number, 0 or more")
    require_number("l1_ratio", spec.l1_ratio, 0, nextafter(1, 2), "between 0 and 1")
    require_count("min_level", spec.min_level)
    require_count("degree", spec.degree)
    if spec.degree > LARGEST_DEGREE:
        raise InputError(
            f"The degree is {spec.degree:,}, and the limit is {LARGEST_DEGREE:,}. Lower the degree."
        )


def _check_method(spec: Spec) -> None:
    if (spec.bounds or spec.nonnegative) and (spec.firth or spec.solver == "gd"):
        method = "Firth's method" if spec.firth else "Gradient descent"
        raise InputError(f"{method} cannot keep coefficients within bounds. Fit without one or the other.")
    if spec.solver == "gd" and spec.has_l1:
        raise InputError(
            "Gradient descent needs a smooth cost, and an L1 penalty is not. Use another solver."
        )


def _check_jobs(given: Any) -> None:
    if not isinstance(given, int | Integral):
        raise InputError(f"n_jobs must be a whole number or None; got {given!r}.")


def _check_reference(given: Any) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"reference must be a dict of levels by column; got {given!r}.")


def _checked_order(given: Any) -> tuple[str, ...]:
    is_list = isinstance(given, Collection) and not isinstance(given, str | Set)
    if not is_list or len(levels := tuple(map(str, given))) < 2:
        raise InputError(f"order must list two or more levels of the target, lowest first; got {given!r}.")
    return levels


def _check_outcome(spec: Spec) -> None:
    """Refuse what has no meaning for successes out of trials, ordered classes or matched sets."""
    asked = {"trials": spec.grouped, "ordered classes": spec.order, "matched sets": spec.in_sets}
    outcome, *others = (name for name, given in asked.items() if given)
    if others:
        raise InputError(f"A model is of {outcome} or of {others[0]}, but not both. Choose one.")
    refused = {
        "--multiclass ovr": spec.multiclass == "ovr",
        "--degree auto": spec.tuning.choose_degree,
        "--firth": spec.firth and not spec.grouped,
        "--class-weight": spec.class_weight is not None and not spec.order,
        "--positive": (spec.positive is not None or (spec.files and spec.files.positive))
        and not spec.in_sets,
        "--reference on the target": spec.target in (spec.reference or {}) and not spec.in_sets,
        "A survey design": spec.survey and spec.in_sets,
    }
    for flag in (flag for flag, given in refused.items() if given):
        raise InputError(f"{flag} cannot be used with {outcome}. Leave it out.")


def _check_class_weight(given: Any) -> None:
    if isinstance(given, Mapping):
        for weight in given.values():
            require_number("A class weight", weight, 0, inf, "a finite number that is not negative")
    elif not (isinstance(given, str) and given == "balanced"):
        raise InputError(f'class_weight must be "balanced" or a dict of weights by label; got {given!r}.')


def _check_pairs(given: Any) -> None:
    if isinstance(given, str):
        is_sound = given == "auto"
    elif isinstance(given, Collection):
        is_sound = all(isinstance(pair, list | tuple) and len(pair) == len(set(pair)) == 2 for pair in given)
    else:
        is_sound = isinstance(given, Integral) and int(given) >= 0
    if not is_sound:
        raise InputError(
            f'pairs must be "auto", a count, or a list of pairs of different names; got {given!r}.'
        )


def _check_monotone(given: Any) -> None:
    ways = given.values() if isinstance(given, Mapping) else ["up" if given == "auto" else None]
    if not all(way in ("up", "down") for way in ways):
        raise InputError(f'monotone must be "auto", or give "up" or "down" for some columns; got {given!r}.')


def _checked_bounds(given: Any) -> dict[str, list[float | None]]:
    """With None for an infinite limit, as a model file holds them."""
    if not isinstance(given, Mapping):
        raise InputError(f'bounds must be a dict such as {{"income": (0, None)}}; got {given!r}.')
    checked = {}
    for name, pair in given.items():
        try:
            low, high = (
                side * inf if limit is None else float(limit)
                for side, limit in zip((-1, 1), pair, strict=True)
            )
        except (TypeError, ValueError):
            low, high = inf, -inf
        if isinstance(pair, str) or not (low <= high and low < inf and high > -inf):
            raise InputError(
                f"The bounds of {name!r} must be (lowest, highest), each a number or None; got {pair!r}."
            )
        checked[name] = [None if abs(limit) == inf else limit for limit in (low, high)]
    return checked


def _check_penalty_factors(given: Any) -> None:
    if not isinstance(given, Collection):
        raise InputError(f"penalty_factor must be a dict or a list of numbers; got {given!r}.")
    for factor in given.values() if isinstance(given, Mapping) else given:
        if factor not in (True, False):
            require_number("Each penalty factor", factor, 0, inf, "a finite number, 0 or more")


def require_count(name: str, count: Any) -> None:
    if not (isinstance(count, int | Integral) and int(count) >= 1):
        raise InputError(f"{name} must be a whole number, 1 or more; got {count!r}.")


def require_number(name: str, value: Any, low: float, above: float, wanted: str) -> None:
    if not (isinstance(value, float | int | Real) and low <= float(value) < above):
        raise InputError(f"{name} must be {wanted}; got {value!r}.")


_CHECKS_IF_GIVEN: dict[str, Callable[[Any], None]] = {
    "max_iterations": lambda given: require_count("max_iter", given),
    "learning_rate": lambda given: require_number(
        "The learning rate", given, 1e-300, inf, "a positive number"
    ),
    "n_jobs": _check_jobs,
    "class_weight": _check_class_weight,
    "pairs": _check_pairs,
    "monotone": _check_monotone,
    "penalty_factor": _check_penalty_factors,
    "reference": _check_reference,
}
