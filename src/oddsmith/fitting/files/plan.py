"""What to fit to files, with the defaults that `oddsmith fit` and `fit_files` share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

from oddsmith.errors import InputError
from oddsmith.fitting.files.opening import Choices, Data
from oddsmith.model.spec import Spec
from oddsmith.readers.options import ReadOptions
from oddsmith.selection.choices import Tuning
from oddsmith.terms.encoding import MissingPolicy

Fields = TypeVar("Fields", Choices, ReadOptions, "Plan")


@dataclass(frozen=True)
class Plan:
    lambda_: float | None = None
    """None chooses it, on standardised terms."""
    l1_ratio: float = 0.0
    penalty_factor: Mapping[str, float] | None = None
    standardize: bool = False
    degree: int | Literal["auto"] = 1
    intercept: bool = True
    multiclass: Literal["multinomial", "ovr"] = "multinomial"
    missing: MissingPolicy = "impute"
    class_weight: Mapping[Any, float] | str | None = None
    error_costs: tuple[float, float] | None = None
    firth: bool = False
    errors: Literal["plain", "robust"] = "plain"
    folds: int | None = None
    seed: int = 0
    solver: str | None = None
    learning_rate: float | None = None
    iterations: int | None = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.learning_rate is not None and self.solver not in (None, "gd"):
            raise InputError("--learning-rate is for --solver gd. The other solvers choose their own steps.")
        self._options("classification"), self.tuning  # a bad value is refused before any file is read

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.lambda_ is None, self.degree == "auto", self.error_costs, self.folds, self.seed)

    def options(self, data: Data, progress: Callable[[int, int, float], None] | None = None) -> Spec:
        roles, weights = data.roles, self.class_weight
        for_classes = {"--class-weight": weights, "--firth": self.firth, "A cost of errors": self.error_costs}
        for flag in (flag for flag, value in for_classes.items() if value and roles.task == "regression"):
            raise InputError(
                f"{flag} needs classes, but the target {roles.target!r} was taken for regression. "
                "Pass --task classification, or another --target."
            )
        if isinstance(weights, Mapping):
            weights = {data.label(typed, "--class-weight"): weight for typed, weight in weights.items()}
        return self._options(
            roles.task,
            errors=self.errors if roles.cluster is None else "clustered",
            class_weight=weights,
            target=roles.target,
            positive=roles.positive,
            progress=progress,
        )

    def _options(self, task: Literal["classification", "regression"], **from_files: Any) -> Spec:
        return Spec(
            task,
            strength=1.0 if self.lambda_ is None else self.lambda_,
            l1_ratio=self.l1_ratio,
            penalty_factors=self.penalty_factor or None,
            standardize=self.standardize or self.lambda_ is None,
            degree=1 if self.degree == "auto" else self.degree,
            intercept=self.intercept,
            multiclass=self.multiclass,
            missing=self.missing,
            drop_unlabelled=True,
            firth=self.firth,
            solver=self.solver or ("auto" if self.learning_rate is None else "gd"),
            max_iterations=self.iterations,
            learning_rate=self.learning_rate,
            n_jobs=self.n_jobs,
            **from_files,
        )


def planned(keywords: Mapping[str, Any], needs_no_penalty: str | None = None) -> tuple[Choices, Plan]:
    """From keywords named after the flags. Those that are None keep their defaults.

    `needs_no_penalty` names a flag of the caller's own that means λ = 0, as some of these do.
    """
    rest = dict(keywords)
    wishes = {"--firth": rest.get("firth"), "--cluster": rest.get("cluster") is not None}
    wishes["--errors robust"] = rest.get("errors") == "robust"
    if flag := next((flag for flag, is_given in wishes.items() if is_given), needs_no_penalty):
        if rest.get("lambda_"):
            raise InputError(f"{flag} is for a fit without a penalty. Pass --lambda 0, or leave it out.")
        rest["lambda_"] = 0.0
    rest["read"] = taken(ReadOptions, rest)
    choices, plan = taken(Choices, rest), taken(Plan, rest)
    for name in rest:
        raise TypeError(f"{name!r} is not an option of a fit to files.")
    return choices, plan


def taken(kind: type[Fields], keywords: dict[str, Any]) -> Fields:
    """Made of the keywords that are its fields, which are removed."""
    found = {field.name: keywords.pop(field.name, None) for field in fields(kind)}
    return kind(**{name: value for name, value in found.items() if value is not None})
