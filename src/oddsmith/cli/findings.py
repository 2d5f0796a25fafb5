"""What `oddsmith fit` found, as tables and as JSON."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from oddsmith.cli.figures import (
    counted_fields,
    evaluation_fields,
    show_confusion,
    show_figures,
    task_facts,
    task_fields,
)
from oddsmith.cli.terminal import show_facts, show_paragraphs, show_table, show_text
from oddsmith.diagnostics.contributions import Contributions
from oddsmith.diagnostics.evaluation import FIGURE_NAMES, Evaluation
from oddsmith.explanation import explain
from oddsmith.explanation.overview import description
from oddsmith.inference import Summary
from oddsmith.inference.display import Result
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.selection.results import Assessment, Search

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
_DRIVERS = 15


@dataclass(frozen=True)
class Findings:
    model: Model
    summary: Summary
    training: Evaluation
    search: Search | None
    assessment: Assessment | None
    passes: int
    """Every reading of files that were streamed; in memory, the passes of the fit."""
    lr_tests: Result | None = None
    marginal_effects: Result | None = None
    proportional_odds: Result | None = None
    test: Evaluation | None = None
    checks: dict[str, Result] = field(default_factory=dict)
    """The diagnostics that were asked for, by their key in the JSON."""
    alarms: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[Note]:
        parts = (self.model.record, self.assessment or self.training, self.test)
        return list(dict.fromkeys(note for part in parts if part is not None for note in part.notes))

    @property
    def held_out(self) -> Evaluation | None:
        return None if self.assessment is None else self.assessment.held_out

    @property
    def flags(self) -> str:
        """Those that give this model again, without a search."""
        spec, degree = self.model.spec, self.model.spec.degree
        if spec.form == "additive":
            return ""
        flags = [f"--lambda {spec.strength:.15g}", *["--standardize"] * spec.standardize]
        flags += [f"--l1-ratio {spec.l1_ratio:.15g}"] * bool(spec.l1_ratio)
        return " ".join(flags + [f"--degree {degree}"] * (degree > 1))

    def fields(self) -> dict[str, Any]:
        model, spec = self.model, self.model.spec
        which = 0 if len(model.coef) == 1 else slice(None)
        fields = {
            **task_fields(model),
            "form": spec.form,
            "lambda": None if spec.form == "additive" else spec.strength,
            "l1_ratio": spec.l1_ratio,
            "standardize": spec.standardize,
            "degree": model.spec.degree,
            "flags": self.flags,
            "rows_used": model.record.rows_used,
            "passes": self.passes,
            "terms": model.term_names,
            "coef": model.coef[which],
            "intercept": model.intercept[which],
            **({"cut_points": model.family.cuts} if model.cut_names else {}),
            "importance": Contributions.of(model, "importance").importance(),
            "cost": model.record.cost,
            "accuracy": self.training.figures.get("accuracy"),
            "training": evaluation_fields(self.training),
            **self.summary.json_fields(),
        }
        if (assessment := self.assessment) is not None:
            held_out = self.held_out and {**evaluation_fields(self.held_out), "method": assessment.method}
            fields |= {"held_out": held_out, "verdict": assessment.verdict}
            if (latest := assessment.latest) is not None:
                fields["latest"] = {"column": latest.column, **counted_fields(latest.evaluation)}
        if self.test is not None:
            fields["test"] = counted_fields(self.test)
        extras = {"lr_tests": self.lr_tests, "marginal_effects": self.marginal_effects}
        extras |= {"proportional_odds": self.proportional_odds, **self.checks}
        fields |= {name: result.as_json() for name, result in extras.items() if result is not None}
        return fields | {"alarms": self.alarms, "notes": [note.text for note in self.notes]}

    def show(self) -> None:
        """What a reader needs comes first, and fits one screen."""
        show_facts(
            [("Model", description(self.model)), *self._verdict(), *(("Check", text) for text in self.alarms)]
        )
        self._show_figures(_MAIN_FIGURES)
        self._show_drivers()
        self._show_figures(FIGURE_NAMES.keys() - _MAIN_FIGURES)
        rows_name = "Training rows" if self.held_out is None else "Held-out rows"
        show_confusion(self.model, self.held_out or self.training, rows_name)
        show_facts([*task_facts(self.model), *self._facts()])
        coefficients = self.summary if self.model.spec.form == "linear" else None
        tests = self.proportional_odds, self.lr_tests, self.marginal_effects
        for result in (coefficients, *tests, *self.checks.values()):
            if result is not None:
                for table in result.tables():
                    show_table(table)
                show_facts([] if self.summary.shrunk else result.facts())  # or they repeat those above
                show_text(*result.notes)

    def _verdict(self) -> list[tuple[str, str]]:
        if self.assessment is None:
            return []
        verdict = self.assessment.verdict
        return [fact for fact in (("Verdict", verdict.text), ("To try", verdict.advice)) if fact[1]]

    def _show_drivers(self) -> None:
        if explanation := explain(self.model):
            print(explanation.table(_DRIVERS).text())
            rest = len(explanation) - _DRIVERS
            more = [f"... and {rest:,} more, whose importance --json gives."] * (rest > 0)
            show_paragraphs([*more, *explanation.notes])

    def _facts(self) -> list[tuple[str, str]]:
        model, spec = self.model, self.model.spec
        facts = [("Rows used", f"{model.record.rows_used:,}")]
        if self.assessment is not None and self.assessment.method:
            facts.append(("Held out by", self.assessment.method))
        if spec.form == "additive":
            return facts
        penalty = f"λ = {spec.strength:g}" if spec.strength else "none"
        if spec.strength:
            penalty += f", L1 share {spec.l1_ratio:g}" * bool(spec.l1_ratio)
            penalty += ", on standardised terms" * spec.standardize
        facts += [("Penalty", penalty), *[("Degree", str(spec.degree))] * (spec.degree > 1)]
        if self.search is not None:
            facts += [("Chosen by", self.search.method), ("To reproduce", self.flags)]
        return [*facts, ("Cost J", f"{model.record.cost:.7g}")]

    def _show_figures(self, keys: Collection[str]) -> None:
        held_out, latest = self.held_out, self.assessment and self.assessment.latest
        others = {"training rows": self.training, "latest rows": latest and latest.evaluation}
        columns = {name: each.figures for name, each in (others | {"test file": self.test}).items() if each}
        if held_out is None:
            columns["no features"] = self.training.baseline
        else:
            first = {"held out": held_out.figures, "±": held_out.standard_errors}
            columns = first | {"no features": held_out.baseline} | columns
        chosen = {name: {key: each[key] for key in keys if key in each} for name, each in columns.items()}
        if any(chosen.values()):
            show_figures(chosen)
