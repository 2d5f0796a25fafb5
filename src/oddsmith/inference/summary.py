"""The table of coefficients. It needs only the model, so a loaded one gives the same."""

from dataclasses import dataclass
from functools import cached_property
from math import isclose, nan
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.covariance import (
    degrees_of_freedom,
    equation_coefficients,
    estimable_in_summary,
    how_to_unpenalise,
    is_reweighted,
    statistics_of,
    why_no_errors,
)
from oddsmith.inference.display import (
    Result,
    Table,
    as_given,
    for_json,
    format_number,
    format_total,
    interval_header,
    table_of,
)
from oddsmith.inference.distributions import critical_value, two_sided_p
from oddsmith.inference.goodness import Goodness, goodness_of
from oddsmith.model import Model
from oddsmith.model.parameters import estimated_terms
from oddsmith.notes import counted

INTERCEPT = "(Intercept)"
# Clustered errors are known to be too small with fewer clusters than about this.
_ENOUGH_CLUSTERS = 30


def _figure(name: str) -> Any:
    """A figure of the whole fit: a number, or an array where there are several outputs."""
    return property(lambda summary: as_given(getattr(summary.goodness, name)))


@dataclass(frozen=True, eq=False, repr=False)
class Summary(Result):
    """Each array runs over `terms`, and has a row for each of `equations` where there are several.

    NaN stands where there is no value: for a term that is not estimable, and for the errors of a
    penalised fit.
    """

    model: Model
    equations: tuple[str, ...]
    terms: Array
    coef: Array
    se: Array
    z: Array
    """Each coefficient in standard errors; for a linear model or a survey it follows Student's t."""
    p: Array
    low: Array
    high: Array
    level: float
    notes: tuple[str, ...]

    deviance = _figure("deviance")
    null_deviance = _figure("null_deviance")
    df_residual = _figure("df_residual")
    log_likelihood = _figure("log_likelihood")
    aic = _figure("aic")
    bic = _figure("bic")
    pseudo_r2 = r2 = _figure("pseudo_r2")
    adjusted_r2 = _figure("adjusted_r2")
    residual_sd = _figure("residual_sd")

    @cached_property
    def goodness(self) -> Goodness:
        return goodness_of(self.model)

    @property
    def shrunk(self) -> bool:
        return self.model.spec.strength > 0

    @property
    def has_errors(self) -> bool:
        return self.model.statistics is not None

    @property
    def has_intercept(self) -> bool:
        return self.model.spec.intercept

    @property
    def leading(self) -> int:
        """How many rows come before those of the model's terms: the intercept, or the cut-points."""
        return self.has_intercept + len(self.model.family.cuts)

    @property
    def estimable(self) -> Array:
        return estimable_in_summary(self.model)

    @cached_property
    def reference(self) -> list[str | None]:
        """For each term of a category, the level that it is against. Under a penalty there is none."""
        levels: list[str | None] = [None] * self.leading
        for term in self.model.encoding.coefficients:
            category = self.model.encoding.categories.get(term.columns[0])
            has_one = category and term.kind == "level" and category.has_baseline
            levels.append(category.levels[0] if category and has_one else None)
        return levels

    @property
    def odds_ratio(self) -> Array:
        return self._odds(self.coef)

    @property
    def odds_low(self) -> Array:
        return self._odds(self.low)

    @property
    def odds_high(self) -> Array:
        return self._odds(self.high)

    def _odds(self, logs: Array) -> Array:
        odds = as_odds(self.model, logs)
        odds[..., : len(self.model.family.cuts)] = nan  # a cut-point is no ratio
        return odds

    def _fields(self) -> dict[str, Array]:
        names = ["coef", *["se", "z", "p", "low", "high"] * self.has_errors]
        if self.model.family.has_odds:
            names += ["odds_ratio", *["odds_low", "odds_high"] * self.has_errors]
        return {"term": self.terms} | {name: getattr(self, name) for name in names}

    def tables(self) -> list[Table]:
        mark, (low, high) = " (shrunk)" * self.shrunk, interval_header(self.level)
        labels = {
            "coef": f"coef{mark}",
            "se": "std error",
            "z": statistic_name(self.model),
        }
        labels |= {"p": "p", "low": low, "high": high, "odds_ratio": f"odds ratio{mark}"}
        shown = [
            (labels[name], np.atleast_2d(rows)) for name, rows in self._fields().items() if name in labels
        ]
        return [
            table_of(title, ("term", self.terms), [(label, rows[at]) for label, rows in shown])
            for at, title in enumerate(self.equations)
        ]

    def facts(self) -> list[tuple[str, str]]:
        model, fit = self.model, self.goodness
        facts = [("Rows", f"{model.record.rows_used:,}")]
        if model.record.incomplete:
            facts.append(("Incomplete rows left out", f"{model.record.incomplete:,}"))
        if model.statistics is None:
            return [*facts, ("λ", f"{model.spec.strength:g}")]
        if _is_weighted(model):
            facts.append(("Sum of weights", f"{model.statistics.observations:,.10g}"))
        facts.append(("Residual df", f"{fit.df_residual[0]:,.10g}"))
        linear = model.family.has_dispersion
        figures = [
            ("Residual sum of squares" if linear else "Deviance", fit.deviance, format_total),
            ("Total sum of squares" if linear else "Null deviance", fit.null_deviance, format_total),
            ("Residual sd", fit.residual_sd, format_number),
            ("AIC", fit.aic, format_total),
            ("BIC", fit.bic, format_total),
            ("R²" if linear else "Pseudo-R² (McFadden)", fit.pseudo_r2, format_number),
            ("Adjusted R²", fit.adjusted_r2, format_number),
        ]
        return facts + [
            (label, "; ".join(shown(value) or "none" for value in values.tolist()))
            for label, values, shown in figures
            if not np.isnan(values).all()
        ]

    def json_fields(self) -> dict[str, Any]:
        """What `--json` adds without a penalty. `se` and `p` are laid out like the model's `coef`."""
        if self.shrunk:
            return {}
        model, fields = self.model, {}

        def like_model(values: Array, of_first_class: float = nan) -> tuple[Any, Any]:
            rows = np.atleast_2d(values)[:, len(model.family.cuts) :]
            before = (model.family.base_scores, 0), (int(not self.has_intercept), 0)
            rows = np.pad(rows, before, constant_values=of_first_class)
            return for_json(as_given(rows[:, 0])), for_json(as_given(rows[:, 1:]))

        if model.family.base_scores:
            fields["intercept"], fields["coef"] = like_model(np.nan_to_num(self.coef), 0.0)
        fields["intercept_se"], fields["se"] = like_model(self.se)
        fields["intercept_p"], fields["p"] = like_model(self.p)
        saturated = model.statistics.saturated_deviance if model.statistics else 0.0
        fields["deviance"] = for_json(max(2 * model.record.cost * model.record.weight - saturated, 0.0))
        fields["summary"] = {
            "errors": model.statistics and model.statistics.errors,
            "level": self.level,
            **{name: for_json(as_given(values)) for name, values in self.goodness._asdict().items()},
            "table": self.records(),
            "notes": list(self.notes),
        }
        return fields


def summarise(model: Model, level: float = 0.95) -> Summary:
    """The coefficients of any model, with errors, tests and intervals where they hold."""
    first = int(not model.spec.intercept)
    estimable = estimated_terms(model)[first:]
    coef = as_given(np.where(estimable, equation_coefficients(model)[:, first:], nan))
    se: Array
    se, df = np.full(coef.shape, nan), np.inf
    if model.statistics is not None:
        df = degrees_of_freedom(model)
        se = as_given(
            np.where(estimable & has_variance(model), np.array(model.statistics.se)[:, first:], nan)
        )
    terms = np.array([*model.cut_names, *[INTERCEPT, *model.term_names][first:]], object)
    if len(cuts := model.family.cuts):
        cut_se = model.statistics.cut_se if model.statistics and has_variance(model) else cuts * nan
        coef, se = np.append(cuts, coef), np.append(cut_se, se)
    tests = wald(coef, se, df, level)
    return Summary(model, equation_names(model), terms, coef, se, *tests, level, tuple(_notes(model)))


def wald(estimate: Array, se: Array, df: float, level: float) -> tuple[Array, Array, Array, Array]:
    """z, p, and the two ends of the interval."""
    reach = critical_value(level, df)
    with np.errstate(all="ignore"):
        z = estimate / se
        return z, two_sided_p(z, df), estimate - reach * se, estimate + reach * se


def as_odds(model: Model, logs: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.exp(logs) if model.family.has_odds else np.full(logs.shape, nan)


def statistic_name(model: Model) -> str:
    return "z" if model.statistics is None or degrees_of_freedom(model) == np.inf else "t"


def has_variance(model: Model) -> bool:
    """Without residual degrees of freedom a survey still has errors, though no tests."""
    statistics = statistics_of(model)
    return statistics.most_tested > 0 if statistics.errors == "survey" else degrees_of_freedom(model) > 0


def equation_names(model: Model) -> tuple[str, ...]:
    if model.classes is None:
        count = len(model.intercept)
        return (model.target,) if count == 1 else tuple(f"{model.target}[{at}]" for at in range(count))
    comparisons = model.family.comparisons(model.classes.tolist())
    return tuple(f"{model.target}: {label} against {others}" for label, others in comparisons)


def _is_weighted(model: Model) -> bool:
    return not isclose(statistics_of(model).observations, model.record.rows_used)


def error_notes(model: Model) -> list[str]:
    """What a reader must know about the kind of standard errors."""
    statistics, notes = statistics_of(model), []
    if statistics.errors == "robust":
        notes.append("Standard errors are robust (HC0).")
    if statistics.errors == "survey":
        notes += _survey_notes(model)
    elif _is_weighted(model):
        notes.append(
            f"Weights count as repeated rows, {statistics.observations:,.10g} in all, and the errors depend "
            "on that sum. If they are a survey's, pass --survey-weight, or survey_weights= to oddsmith.fit."
        )
    if 0 < statistics.clusters < _ENOUGH_CLUSTERS or statistics.errors == "clustered":
        caution = " With so few, they tend to be too small." * (statistics.clusters < _ENOUGH_CLUSTERS)
        notes.append(f"Standard errors allow for {counted(statistics.clusters, 'cluster')}.{caution}")
    if is_reweighted(model):
        notes.append("Class weights rule out the plain errors, AIC and BIC, and the deviances are weighted.")
    if not has_variance(model):
        notes.append("No rows are left over to estimate the noise, so there are no standard errors.")
    elif model.family.has_dispersion and goodness_of(model).is_exact:
        notes.append("The fit is exact, so the standard errors and tests reflect only rounding.")
    return notes


def _survey_notes(model: Model) -> list[str]:
    statistics = statistics_of(model)
    strata = f" in {statistics.strata:,} strata" * (statistics.strata > 1)
    notes = [
        f"Standard errors are those of a survey of {counted(statistics.units, 'sampling unit')}{strata}. "
        "The deviances use weights scaled to a mean of 1, and there is no AIC or BIC."
    ]
    if not model.spec.survey:
        notes.append(
            "Weights that are not whole numbers were taken for a survey's. To count them as rows, pass "
            'errors="plain" (--errors plain).'
        )
    if np.isnan(degrees_of_freedom(model)):
        notes.append("The design has too few sampling units for so many terms, so there are no tests.")
    return notes


ORDINAL_NOTE = (
    "The log odds of a class or any lower one are its cut-point less the score. So an odds ratio above 1 "
    "favours the higher classes, alike at every cut-point."
)
FIRTH_NOTE = (
    "Firth's method, with errors from the inverse Fisher information. Near separation, trust its profile "
    "intervals and likelihood-ratio tests over the z tests."
)


def _notes(model: Model) -> list[str]:
    if model.spec.strength:
        notes = [
            "The penalty shrinks these figures toward no effect, so they have no standard errors or "
            f"p-values. For those, fit without it: {how_to_unpenalise(model)}."
        ]
        if model.encoding.categories:
            notes.append("No level is a baseline here: compare two levels by their coefficients' difference.")
    elif model.statistics is None:
        notes = [f"There are no standard errors. {why_no_errors(model)}"]
    else:
        notes = [FIRTH_NOTE] * model.spec.firth + error_notes(model)
    if len(model.family.cuts):
        notes.append(ORDINAL_NOTE)
    if model.not_estimable:
        count = counted(len(model.not_estimable), "term")
        causes = "the sets or earlier terms" if model.family.compares_within_sets else "earlier terms"
        notes.append(f"Not estimable: {count} that {causes} determine.")
    return notes
