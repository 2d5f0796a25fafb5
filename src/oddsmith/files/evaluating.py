"""A saved model's figures on files that hold the true values."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from oddsmith.columns.column import Column
from oddsmith.diagnostics.budget import Budget
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.diagnostics.sums import Costs
from oddsmith.errors import InputError
from oddsmith.files.applying import open_new
from oddsmith.fitting.selection.scoring import evaluate
from oddsmith.model import Model
from oddsmith.notes import Note
from oddsmith.partitions.streamed import OnRows
from oddsmith.readers.libsvm import is_libsvm
from oddsmith.readers.options import ReadOptions, Request
from oddsmith.readers.sources import Input, InputFile, open_sources
from oddsmith.readers.training import stream_table
from oddsmith.sources.fingerprint import Excerpt, excerpt_of
from oddsmith.terms.guesses import merged


@dataclass(frozen=True)
class Evaluator:
    """How to read and score the files. The fields are the flags of `oddsmith evaluate`."""

    read: ReadOptions
    target: str | None = None
    weight: str | None = None
    by: str | None = None
    top: Budget | None = None
    error_costs: Costs = None
    memory: int | None = None
    allow_drift: bool = True

    def run(
        self,
        model: Model,
        paths: Input | Iterable[Input],
        for_report: bool = False,
        on_rows: OnRows | None = None,
    ) -> tuple[Evaluation, Excerpt | None]:
        """A report also needs curves, and an excerpt of the rows."""
        inputs = open_sources(paths)
        by = None if self.by is None else (self.by, self._type_of(self.by, inputs))
        files = open_new(
            model,
            inputs,
            self.read,
            labelled=True,
            target=self.target,
            weight=self.weight,
            by=by,
            memory=self.memory,
            allow_drift=self.allow_drift,
        )
        source = files.source(on_rows)
        found = evaluate(model, source, curves=for_report, error_costs=self.error_costs, top=self.top)
        excerpt = excerpt_of(source) if for_report else None
        notes = [*files.notes, *found.notes, *self._on_unused_weights(model)]
        return replace(found, notes=tuple(merged(notes))), excerpt

    def _on_unused_weights(self, model: Model) -> list[Note]:
        name = model.spec.files and model.spec.files.weight
        if not name or self.weight is not None:
            return []
        text = f"The fit was weighted by {name!r}, but these rows count alike. To weigh them, pass --weight."
        return [Note(text, "decision")]

    def _type_of(self, name: str, inputs: list[InputFile]) -> Column:
        if is_libsvm(inputs[0]):
            raise InputError(f"{inputs[0].name} is LIBSVM text, which has no column for --by to name.")
        with stream_table(inputs, Request(self.read, target=name, columns=()).within(self.memory)) as table:
            return table.schema.types[name]
