"""What `oddsmith fit` found, as JSON and as tables."""

from collections.abc import Collection
from typing import Any

from oddsmith.checks.findings import Findings
from oddsmith.cli.figures import (
    counted_fields,
    evaluation_fields,
    show_confusion,
    task_facts,
    task_fields,
)
from oddsmith.cli.terminal import show_facts, show_paragraphs, show_table, show_text
from oddsmith.diagnostics.assessment import Assessment
from oddsmith.diagnostics.contributions import Contributions
from oddsmith.diagnostics.evaluation import FIGURE_NAMES
from oddsmith.diagnostics.tables import figure_table
from oddsmith.model import Model, Spec

_MAIN_FIGURES = {
    "log_loss",
    "set_log_loss",
    "concordance",
    "accuracy",
    "auc",
    "error_cost",
    "rmse",
    "mae",
    "r2",
}
_MOST_DRIVERS = 15


def json_fields(found: Findings, passes: int) -> dict[str, Any]:
    model, spec = found.model, found.model.spec
    is_linear, scores = spec.form == "linear", 0 if len(model.coef) == 1 else slice(None)
    fields = {
        **task_fields(model),
        "form": spec.form,
        "lambda": spec.strength if is_linear else None,
        "l1_ratio": spec.l1_ratio,
        "standardize": is_linear and spec.standardize,
        "degree": spec.degree,
        "flags": _flags_to_reproduce(spec) if is_linear else "",
        "rows_used": model.record.rows_used,
        "passes": passes,
        "terms": model.term_names,
        "coef": model.coef[scores],
        "intercept": model.intercept[scores],
        **({"cut_points": model.family.cuts} if model.cut_names else {}),
        "importance": Contributions.of(model, "importance").importance(),
        "cost": model.record.cost,
        "accuracy": found.training.figures.get("accuracy"),
        "training": evaluation_fields(found.training),
        **found.summary.json_fields(),
    }
    if found.assessment is not None:
        fields |= _assessment_fields(found.assessment)
    if found.test is not None:
        fields["test"] = counted_fields(found.test)
    results = {"lr_tests": found.lr_tests, "marginal_effects": found.marginal_effects, **found.checks}
    fields |= {name: result.as_json() for name, result in results.items() if result is not None}
    return fields | {"alarms": found.alarms, "notes": [note.text for note in found.notes]}


def _assessment_fields(assessment: Assessment) -> dict[str, Any]:
    fields: dict[str, Any] = {"held_out": None, "verdict": assessment.verdict}
    if assessment.held_out is not None:
        fields["held_out"] = {**evaluation_fields(assessment.held_out), "method": assessment.method}
    if (latest := assessment.latest) is not None:
        fields["latest"] = {"column": latest.column, **counted_fields(latest.evaluation)}
    return fields


def _flags_to_reproduce(spec: Spec) -> str:
    """Those that give a linear model again, without a search."""
    flags = [f"--lambda {spec.strength:.15g}"]
    if spec.standardize:
        flags.append("--standardize")
    if spec.l1_ratio:
        flags.append(f"--l1-ratio {spec.l1_ratio:.15g}")
    if spec.degree > 1:
        flags.append(f"--degree {spec.degree}")
    return " ".join(flags)


def show_findings(found: Findings) -> None:
    """What a reader needs comes first, and fits one screen."""
    model = found.model
    show_facts(_headlines(found))
    _show_figures(found, _MAIN_FIGURES)
    _show_drivers(model)
    _show_figures(found, FIGURE_NAMES.keys() - _MAIN_FIGURES)
    rows_name = "Training rows" if found.held_out is None else "Held-out rows"
    show_confusion(model, found.held_out or found.training, rows_name)
    show_facts([*task_facts(model), *_method_facts(found)])
    coefficients = found.summary if model.spec.form == "linear" else None
    for result in (coefficients, found.lr_tests, found.marginal_effects, *found.checks.values()):
        if result is not None:
            for table in result.tables():
                show_table(table)
            show_facts([] if found.summary.shrunk else result.facts())  # or they repeat those above
            show_text(*result.notes)


def _headlines(found: Findings) -> list[tuple[str, str]]:
    from oddsmith.explanation.overview import description

    facts = [("Model", description(found.model))]
    if found.assessment is not None:
        facts += [("Verdict", found.assessment.verdict.text), ("To try", found.assessment.verdict.advice)]
    facts += [("Check", text) for text in found.alarms]
    return [(name, text) for name, text in facts if text]


def _show_figures(found: Findings, keys: Collection[str]) -> None:
    held_out, training = found.held_out, found.training
    columns: dict[str, dict[str, float]] = {}
    if held_out is not None:
        columns |= {"held out": held_out.figures, "±": held_out.standard_errors}
        columns["no features"] = held_out.baseline
    columns["training rows"] = training.figures
    if found.assessment is not None and found.assessment.latest is not None:
        columns["latest rows"] = found.assessment.latest.evaluation.figures
    if found.test is not None:
        columns["test file"] = found.test.figures
    columns.setdefault("no features", training.baseline)
    chosen = {name: {key: each[key] for key in keys if key in each} for name, each in columns.items()}
    if any(chosen.values()):
        show_table(figure_table(chosen))


def _show_drivers(model: Model) -> None:
    from oddsmith.explanation import explain

    if explanation := explain(model):
        print(explanation.table(_MOST_DRIVERS).text())
        rest = len(explanation) - _MOST_DRIVERS
        more = [f"... and {rest:,} more, whose importance --json gives."] if rest > 0 else []
        show_paragraphs([*more, *explanation.notes])


def _method_facts(found: Findings) -> list[tuple[str, str]]:
    spec, record = found.model.spec, found.model.record
    facts = [("Rows used", f"{record.rows_used:,}")]
    if found.assessment is not None and found.assessment.method:
        facts.append(("Held out by", found.assessment.method))
    if spec.form == "additive":
        return facts
    facts.append(("Penalty", _penalty_text(spec)))
    if spec.degree > 1:
        facts.append(("Degree", str(spec.degree)))
    if found.search is not None:
        facts += [("Chosen by", found.search.method), ("To reproduce", _flags_to_reproduce(spec))]
    return [*facts, ("Cost J", f"{record.cost:.7g}")]


def _penalty_text(spec: Spec) -> str:
    if not spec.strength:
        return "none"
    parts = [f"λ = {spec.strength:g}"]
    if spec.l1_ratio:
        parts.append(f"L1 share {spec.l1_ratio:g}")
    if spec.standardize:
        parts.append("on standardised terms")
    return ", ".join(parts)
