"""What `oddsmith fit` found, as tables and as JSON."""

from dataclasses import dataclass
from typing import Any

from oddsmith.cli.figures import (
    counted_fields,
    evaluation_fields,
    show_confusion,
    show_figures,
    task_facts,
    task_fields,
)
from oddsmith.cli.terminal import show_facts, show_table, show_text
from oddsmith.diagnostics.contributions import Contributions
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.inference import Summary
from oddsmith.inference.display import Result
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.selection.results import Assessment, Search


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
    test: Evaluation | None = None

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
        fields |= {name: result.records() for name, result in extras.items() if result is not None}
        return fields | {"notes": [note.text for note in self.notes]}

    def show(self) -> None:
        show_facts([*task_facts(self.model), *self._facts()])
        for result in (self.summary, self.lr_tests, self.marginal_effects):
            if result is not None:
                for table in result.tables():
                    show_table(table)
                show_facts([] if self.summary.shrunk else result.facts())  # or they repeat those above
                show_text(*result.notes)
        self._show_figures()

    def _facts(self) -> list[tuple[str, str]]:
        model, spec = self.model, self.model.spec
        if spec.form == "additive":
            return [("Rows used", f"{model.record.rows_used:,}"), ("Model", "additive")]
        penalty = f"λ = {spec.strength:g}" if spec.strength else "none"
        if spec.strength:
            penalty += f", L1 share {spec.l1_ratio:g}" * bool(spec.l1_ratio)
            penalty += ", on standardised terms" * spec.standardize
        facts = [("Rows used", f"{model.record.rows_used:,}"), ("Penalty", penalty)]
        facts += [("Degree", str(model.spec.degree))] * (model.spec.degree > 1)
        if self.search is not None:
            facts += [("Chosen by", self.search.method), ("To reproduce", self.flags)]
        return [*facts, ("Cost J", f"{model.record.cost:.7g}")]

    def _show_figures(self) -> None:
        held_out, training = self.held_out, {"training rows": self.training.figures}
        latest = self.assessment and self.assessment.latest
        others = {"latest rows": latest and latest.evaluation, "test file": self.test}
        training |= {name: found.figures for name, found in others.items() if found}
        if held_out is None:
            show_figures({**training, "no features": self.training.baseline})
            show_confusion(self.model, self.training, "Training rows")
        else:
            columns = {
                "held out": held_out.figures,
                "±": held_out.standard_errors,
                "no features": held_out.baseline,
            }
            show_figures(columns | training)
            show_confusion(self.model, held_out, "Held-out rows")
        if (assessment := self.assessment) is not None:
            verdict = assessment.verdict
            facts = [
                ("Held out by", assessment.method),
                ("Verdict", verdict.text),
                ("To try", verdict.advice),
            ]
            show_facts([fact for fact in facts if fact[1]])
