"""The table of coefficients. It needs only the model, so a loaded one gives the same."""

from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import Any

import numpy as np

from oddsmith.arrays import Array
from oddsmith.inference.caveats import is_weighted, summary_notes
from oddsmith.inference.covariance import (
    equation_coefficients,
    estimable_in_summary,
    has_variance,
)
from oddsmith.inference.display import (
    Table,
    as_given,
    for_json,
    format_number,
    format_total,
    tables_of,
)
from oddsmith.inference.goodness import Goodness, goodness_of
from oddsmith.inference.wald import WaldResult, as_odds, wald
from oddsmith.model import Model
from oddsmith.model.parameters import estimated_terms

INTERCEPT = "(Intercept)"


def _figure(name: str) -> Any:
    """A figure of the whole fit: a number, or an array where there are several outputs."""
    return property(lambda summary: as_given(getattr(summary.goodness, name)))


@dataclass(frozen=True, eq=False, repr=False)
class Summary(WaldResult):
    """Each array runs over `terms`, and has a row for each of `equations` where there are several.

    NaN stands where there is no value: for a term that is not estimable, and for the errors of a
    penalised fit.
    """

    terms: Array
    coef: Array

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
        encoding = self.model.encoding
        baselines = {at: each.levels[0] for at, each in encoding.categories.items() if each.has_baseline}
        levels: list[str | None] = [None] * self.leading
        for term in encoding.coefficients:
            levels.append(baselines.get(term.columns[0]) if term.kind == "level" else None)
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
        names = ["coef", "se", "z", "p", "low", "high"] if self.has_errors else ["coef"]
        if self.model.family.has_odds:
            names += ["odds_ratio", "odds_low", "odds_high"] if self.has_errors else ["odds_ratio"]
        return {"term": self.terms} | {name: getattr(self, name) for name in names}

    def tables(self) -> list[Table]:
        mark = " (shrunk)" if self.shrunk else ""
        figures = [(f"coef{mark}", self.coef)]
        if self.has_errors:
            figures += self._test_columns() + self._interval_columns(self.low, self.high)
        if self.model.family.has_odds:
            figures.append((f"odds ratio{mark}", self.odds_ratio))
        return tables_of(self.equations, ("term", self.terms), figures)

    def facts(self) -> list[tuple[str, str]]:
        model, fit = self.model, self.goodness
        facts = [("Rows", f"{model.record.rows_used:,}")]
        if model.record.incomplete:
            facts.append(("Incomplete rows left out", f"{model.record.incomplete:,}"))
        if model.statistics is None:
            return [*facts, ("λ", f"{model.spec.strength:g}")]
        if is_weighted(model):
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
        model = self.model
        fields = {}
        if model.family.base_scores:
            fields["intercept"], fields["coef"] = self._like_model(np.nan_to_num(self.coef), 0.0)
        fields["intercept_se"], fields["se"] = self._like_model(self.se)
        fields["intercept_p"], fields["p"] = self._like_model(self.p)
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

    def _like_model(self, values: Array, of_base_class: float = nan) -> tuple[Any, Any]:
        """Figures for each term, laid out as the model's intercept and coefficients are."""
        rows = np.atleast_2d(values)[:, len(self.model.family.cuts) :]
        padding = (self.model.family.base_scores, 0), (0 if self.has_intercept else 1, 0)
        rows = np.pad(rows, padding, constant_values=of_base_class)
        return for_json(as_given(rows[:, 0])), for_json(as_given(rows[:, 1:]))


def summarise(model: Model, level: float = 0.95) -> Summary:
    """The coefficients of any model, with errors, tests and intervals where they hold."""
    statistics, cuts = model.statistics, model.family.cuts
    coef = _by_term(model, equation_coefficients(model), cuts)
    if statistics is not None and has_variance(model):
        se = _by_term(model, np.array(statistics.se), np.array(statistics.cut_se))
    else:
        se = np.full(coef.shape, nan)
    leading = [INTERCEPT] if model.spec.intercept else model.cut_names
    terms = np.array([*leading, *model.term_names], object)
    notes = tuple(summary_notes(model))
    return Summary(terms, coef, equations=equation_names(model), notes=notes, **wald(model, coef, se, level))


def _by_term(model: Model, by_coefficient: Array, by_cut: Array) -> Array:
    """From (equations, intercept and terms) to the summary's layout, with NaN where nothing was estimated."""
    rows = np.where(estimated_terms(model), by_coefficient, nan)
    if len(by_cut):
        return np.append(by_cut, rows[0, 1:])
    return as_given(rows if model.spec.intercept else rows[:, 1:])


def equation_names(model: Model) -> tuple[str, ...]:
    if model.classes is None:
        count = len(model.intercept)
        return (model.target,) if count == 1 else tuple(f"{model.target}[{at}]" for at in range(count))
    comparisons = model.family.comparisons(model.classes.tolist())
    return tuple(f"{model.target}: {label} against {others}" for label, others in comparisons)
