"""What a reader must be told about a fit's standard errors, or about why it has none."""

from math import isclose, isnan

from oddsmith.inference.covariance import (
    degrees_of_freedom,
    has_variance,
    how_to_unpenalise,
    is_reweighted,
    statistics_of,
    why_no_errors,
)
from oddsmith.inference.goodness import goodness_of
from oddsmith.model import Model
from oddsmith.notes import counted

FIRTH_NOTE = (
    "Firth's method, with errors from the inverse Fisher information. Near separation, trust its profile "
    "intervals and likelihood-ratio tests over the z tests."
)
_ORDINAL_NOTE = (
    "The log odds of a class or any lower one are its cut-point less the score. So an odds ratio above 1 "
    "favours the higher classes, alike at every cut-point."
)
# Clustered errors are known to be too small with fewer clusters than about this.
_ENOUGH_CLUSTERS = 30


def summary_notes(model: Model) -> list[str]:
    if model.spec.strength:
        notes = _penalty_notes(model)
    elif model.statistics is None:
        notes = [f"There are no standard errors. {why_no_errors(model)}"]
    elif model.spec.firth:
        notes = [FIRTH_NOTE, *error_notes(model)]
    else:
        notes = error_notes(model)
    if len(model.family.cuts):
        notes.append(_ORDINAL_NOTE)
    if model.not_estimable:
        count = counted(len(model.not_estimable), "term")
        causes = "the sets or earlier terms" if model.family.compares_within_sets else "earlier terms"
        notes.append(f"Not estimable: {count} that {causes} determine.")
    return notes


def _penalty_notes(model: Model) -> list[str]:
    notes = [
        "The penalty shrinks these figures toward no effect, so they have no standard errors or "
        f"p-values. For those, fit without it: {how_to_unpenalise(model)}."
    ]
    if model.encoding.categories:
        notes.append("No level is a baseline here: compare two levels by their coefficients' difference.")
    return notes


def is_weighted(model: Model) -> bool:
    return not isclose(statistics_of(model).observations, model.record.rows_used)


def error_notes(model: Model) -> list[str]:
    """What a reader must know about the kind of standard errors."""
    statistics = statistics_of(model)
    notes = []
    if statistics.errors == "robust":
        notes.append("Standard errors are robust (HC0).")
    if statistics.errors == "survey":
        notes += _survey_notes(model)
    elif is_weighted(model):
        notes.append(
            f"Weights count as repeated rows, {statistics.observations:,.10g} in all, and the errors depend "
            "on that sum. If they are a survey's, pass --survey-weight, or survey_weights= to oddsmith.fit."
        )
    has_few_clusters = 0 < statistics.clusters < _ENOUGH_CLUSTERS
    if has_few_clusters or statistics.errors == "clustered":
        caution = " With so few, they tend to be too small." if has_few_clusters else ""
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
    strata = f" in {statistics.strata:,} strata" if statistics.strata > 1 else ""
    notes = [
        f"Standard errors are those of a survey of {counted(statistics.units, 'sampling unit')}{strata}. "
        "The deviances use weights scaled to a mean of 1, and there is no AIC or BIC."
    ]
    if not model.spec.survey:
        notes.append(
            "Weights that are not whole numbers were taken for a survey's. To count them as rows, pass "
            'errors="plain" (--errors plain).'
        )
    if isnan(degrees_of_freedom(model)):
        notes.append("The design has too few sampling units for so many terms, so there are no tests.")
    return notes
