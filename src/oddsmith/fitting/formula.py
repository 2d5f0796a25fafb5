"""The terms of a formula, learnt from rows wherever they live."""

from dataclasses import replace
from functools import partial

from oddsmith.model import Spec
from oddsmith.notes import Note
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.counting import Tally, count_rows
from oddsmith.sources.source import Source
from oddsmith.terms.distribution import Distribution
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.formula.algebra import Formula, expand, named_columns
from oddsmith.terms.formula.compiler import (
    Compiler,
    distributions,
    learnt_arguments,
    with_categories,
)
from oddsmith.terms.formula.syntax import Node


def learn_formula(source: Source, spec: Spec) -> tuple[Source, Tally, list[Note], Encoding]:
    """Like `count_rows`, with the encoding. The source's columns are those of the formula's right side."""
    assert spec.formula is not None
    rows, tally, notes = count_rows(source.mapped(partial(_categorised, text=spec.formula)), spec)
    formula = _expanded(spec.formula, tally.census.names or ())
    arguments = learnt_arguments(formula)
    # R places knots before it leaves out incomplete rows.
    totals = source.total(partial(_distributions, arguments=arguments)) if arguments else ()
    found = dict(zip(arguments, totals, strict=True))
    booleans = tally.census.booleans | {
        at for at, each in tally.columns.features.items() if each.kind == "boolean"
    }
    compiler = Compiler(formula, tally.census, found, spec.missing, spec.feature_references, notes, booleans)
    return rows, tally, notes, compiler.encoding()


def _expanded(text: str, features: tuple[str, ...]) -> Formula:
    """The front door has checked the names, and has not read those that the formula only takes away."""
    return expand(text, (*features, *named_columns(text)), features)


def _categorised(chunk: Chunk, text: str) -> Chunk:
    return replace(chunk, inputs=with_categories(_expanded(text, chunk.inputs.names or ()), chunk.inputs))


def _distributions(chunk: Chunk, arguments: list[Node]) -> tuple[Distribution, ...]:
    return distributions(arguments, chunk.inputs)
