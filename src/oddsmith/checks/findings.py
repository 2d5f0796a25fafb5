"""All that is said of a fit, in the terminal and in the report: its figures, statistics and alarms."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from oddsmith.diagnostics.assessment import Assessment
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.fitting.selection.held_out import assess
from oddsmith.fitting.selection.scoring import evaluate
from oddsmith.inference import Summary, summarise
from oddsmith.inference.display import Result
from oddsmith.model import Model, Spec
from oddsmith.notes import Note
from oddsmith.readers.sources import InputFile
from oddsmith.selection.results import Search
from oddsmith.sources.counting import usable_rows
from oddsmith.sources.fingerprint import excerpt_of
from oddsmith.sources.source import MemorySource, Source

# Rows times terms cubed, up to which Firth's profile intervals come unasked.
_CHEAP_PROFILES = 1e10
# Rows times terms squared times columns, up to which a report tests each column unasked.
_CHEAP_TESTS = 2e10


@dataclass(frozen=True)
class Extras:
    """The statistics that were asked for. The fields are flags of `oddsmith fit`."""

    profile: bool = False
    lr_tests: bool = False
    marginal_effects: bool = False
    diagnostics: bool = False
    bootstrap: int | None = None

    def wants_profile(self, model: Model, source: Source) -> bool:
        """Firth's method is for small or separated data, where intervals from standard errors are poor."""
        work = model.record.rows_used * model.coef.size**3
        is_cheap = isinstance(source, MemorySource) and work < _CHEAP_PROFILES
        is_plain = model.statistics is not None and model.statistics.errors == "plain"
        return self.profile or (model.spec.firth and is_plain and is_cheap)


@dataclass(frozen=True)
class Findings:
    model: Model
    summary: Summary
    training: Evaluation
    search: Search | None
    assessment: Assessment | None
    test: Evaluation | None = None
    lr_tests: Result | None = None
    marginal_effects: Result | None = None
    checks: dict[str, Result] = field(default_factory=dict)
    """The other results to show, by their key in the JSON."""
    alarms: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, model: Model, search: Search | None, source: Source, spec: Spec, *, held_out: bool, curves: bool
    ) -> "Findings":
        """The figures of the model that `fit_tuned` made of the source and the spec."""
        if held_out:
            assessment = assess(source, spec, spec.tuning, model, curves=curves)
            return cls(model, summarise(model), assessment.training, search, assessment)
        rows = source.mapped(partial(usable_rows, spec=model.spec))
        training = evaluate(model, rows, curves=curves, error_costs=spec.tuning.error_costs)
        return cls(model, summarise(model), training, search, None)

    @property
    def notes(self) -> list[Note]:
        parts = (self.model.record, self.assessment or self.training, self.test)
        return list(dict.fromkeys(note for part in parts if part is not None for note in part.notes))

    @property
    def held_out(self) -> Evaluation | None:
        return None if self.assessment is None else self.assessment.held_out

    def with_test(self, files: list[InputFile], spec: Spec, memory: int | None) -> "Findings":
        """The files are read as `spec` had the training files read."""
        from oddsmith.files.evaluating import Evaluator

        assert spec.files is not None
        read, costs = replace(spec.files.read, categorical=()), spec.tuning.error_costs
        evaluator = Evaluator(read, weight=spec.files.weight, error_costs=costs, memory=memory)
        test, _ = evaluator.run(self.model, files)
        notes = tuple(replace(note, text=f"Test file: {note.text}") for note in test.notes)
        return replace(self, test=replace(test, notes=notes))

    def with_statistics(self, source: Source, extras: Extras) -> "Findings":
        """A fit with no penalty gets the cheap checks unasked, and shows only what is alarming in them."""
        found = self
        asks_for_tests = extras.profile or extras.lr_tests or extras.marginal_effects
        if self.model.statistics is not None or asks_for_tests or extras.diagnostics:
            found = self._with_tests(source, extras)._with_diagnostics(source, extras.diagnostics)
        if extras.bootstrap:
            from oddsmith.checks.bootstrap import validate

            validation = validate(self.model, source, extras.bootstrap, self.model.spec.tuning.seed)
            found = replace(found, checks=found.checks | {"validation": validation})
        return found

    def _with_tests(self, source: Source, extras: Extras) -> "Findings":
        from oddsmith.fitting import inference
        from oddsmith.inference.proportional_odds import why_untestable

        model, tests = self.model, dict[str, Any]()
        if extras.wants_profile(model, source):
            tests["summary"] = inference.profile_intervals(model, source)
        if extras.lr_tests:
            tests["lr_tests"] = inference.column_tests(model, source)
        if extras.marginal_effects:
            tests["marginal_effects"] = inference.marginal_effects(model, source)
        if len(model.family.cuts) > 1 and not why_untestable(model):
            tests["checks"] = {"proportional_odds": inference.proportional_odds_test(model, source)}
        return replace(self, **tests)

    def _with_diagnostics(self, source: Source, are_shown: bool) -> "Findings":
        from oddsmith.checks.alarms import alarms, diagnose, diagnose_cheaply

        checks = (diagnose if are_shown else diagnose_cheaply)(self.model, source)
        shown = self.checks | checks if are_shown else self.checks
        return replace(self, alarms=alarms(self.model, checks), checks=shown)

    def for_report(self, source: Source) -> dict[str, Any]:
        """The keywords of `write_report`. Without a penalty, the report ranks the columns by their tests."""
        model, tests = self.model, self.lr_tests
        work = model.record.rows_used * model.coef.size**2 * model.encoding.n_columns
        if tests is None and model.statistics is not None and work < _CHEAP_TESTS:
            from oddsmith.fitting.inference import column_tests

            tests = column_tests(model, source)
        sample, fingerprint = excerpt_of(source.mapped(partial(usable_rows, spec=model.spec)))
        return {
            "search": self.search,
            "assessment": self.assessment,
            "training": self.training,
            "test": self.test,
            "summary": self.summary,
            "column_tests": tests,
            "marginal_effects": self.marginal_effects,
            "checks": self.checks,
            "notes": [Note(text) for text in self.alarms],
            "sample": sample,
            "fingerprint": fingerprint,
        }
