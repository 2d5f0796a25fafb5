"""From an expanded formula, and sums over the rows, to an encoding."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from oddsmith.columns.inputs import Inputs
from oddsmith.columns.tables import typed
from oddsmith.notes import Note, counted
from oddsmith.terms.basis import Basis, evaluated
from oddsmith.terms.calculus import ONE, ZERO, columns_in
from oddsmith.terms.cells import Cells, MissingPolicy
from oddsmith.terms.census import Census
from oddsmith.terms.distribution import Distribution
from oddsmith.terms.encoding import Encoding
from oddsmith.terms.expression import Expression, IfMissing
from oddsmith.terms.factor import Factor
from oddsmith.terms.formula.algebra import Formula
from oddsmith.terms.formula.arithmetic import STATISTICS, Arithmetic
from oddsmith.terms.formula.smooth import Mixing
from oddsmith.terms.formula.syntax import Node
from oddsmith.terms.formula.variables import Variable
from oddsmith.terms.numbers import Numbers
from oddsmith.terms.plain import check_references, levels_of
from oddsmith.terms.product import MOST_PLACES, Product
from oddsmith.terms.term import Term, level_label


def with_categories(formula: Formula, inputs: Inputs) -> Inputs:
    """With codes in place of the numbers that the formula makes categories, so that a census counts them."""
    variables = map(Variable.of, formula.variables)
    wanted = {variable.column for variable in variables if variable.function == "factor"} - {None}
    if not wanted:
        return inputs
    inputs = typed(inputs)
    cells = Cells(inputs, inputs.names)
    columns = [
        cells.coded(at)._replace(declared=True) if cells.name(at) in wanted else column
        for at, column in enumerate(inputs.as_columns())
    ]
    return replace(inputs, matrix=None, columns=columns)


def learnt_arguments(formula: Formula) -> list[Node]:
    """Those whose distribution over the rows is needed: of `ns`, `cut`, `mean` and the like."""
    variables = map(Variable.of, formula.variables)
    arguments = [variable.argument for variable in variables if variable.learns_from_values]
    nodes = (node for whole in (*formula.variables, *formula.offsets) for node in whole.walk())
    arguments += [node.parts[0] for node in nodes if node.is_call(*STATISTICS) and node.parts]
    return list(dict.fromkeys(arguments))


def distributions(arguments: list[Node], inputs: Inputs) -> tuple[Distribution, ...]:
    """As in R, a row counts once, at any weight."""
    values = evaluated(list(map(Arithmetic.over(inputs).value, arguments)), Cells(inputs, inputs.names))
    return tuple(map(Distribution.of, values.T))


@dataclass(frozen=True)
class Compiler:
    formula: Formula
    census: Census
    distributions: Mapping[Node, Distribution]
    """Of each of the `learnt_arguments`."""
    missing: MissingPolicy
    reference: Mapping[str, Any]
    notes: list[Note]
    booleans: Collection[int]
    """The columns of true and false, which R codes as it does categories."""

    def encoding(self) -> Encoding:
        check_references(self.census, self.reference)
        terms = self._terms()
        offsets = tuple(self._basis(node, (self._arithmetic.value(node),)) for node in self.formula.offsets)
        terms += self._missing_cell_terms()
        return Encoding(self.census.n_columns, self.census.names, tuple(terms), self.missing, False, offsets)

    def _terms(self) -> list[Term]:
        codings = {node: self._codings(Variable.of(node)) for node in self.formula.variables}
        # Without an intercept, the first category stands in for it and keeps every level.
        needs_intercept = not self.formula.intercept
        terms = []
        for at, nodes in enumerate(self.formula.terms):
            parts = []
            for node in nodes:
                part, with_every_level = codings[node]
                if with_every_level is not None:
                    if needs_intercept or not self.formula.has_margin(at, node):
                        part = with_every_level
                    needs_intercept = False
                parts.append(part)
            terms.append(Product(tuple(parts)) if len(parts) > 1 else parts[0])
            if terms[-1].width > MOST_PLACES:
                raise nodes[-1].error(f"This interaction has more than the limit of {MOST_PLACES:,} terms.")
        return terms

    @cached_property
    def _numbers(self) -> Numbers:
        return Numbers.learn(sorted(self.census.sums), 1, self.census.sums, self.missing == "impute")

    @cached_property
    def _arithmetic(self) -> Arithmetic:
        positions = {self.census.name(column): column for column in range(self.census.n_columns)}
        fills = {column: means[0] for column, means in self._numbers.means.items()}
        return Arithmetic(positions, self.census.levels, fills, distributions=self.distributions)

    def _codings(self, variable: Variable) -> tuple[Term, Term | None]:
        """Its term, and for a category also the term that has no baseline."""
        column = None if variable.column is None else self._arithmetic.positions[variable.column]
        if column is not None and column in self.census.levels:
            factor = self._factor(variable, column)
            return factor, replace(factor, has_baseline=False)
        found = self.distributions[variable.argument] if variable.learns_from_values else None
        argument = self._arithmetic.value(variable.argument)
        if indicators := variable.indicators(argument, found, column in self.booleans):
            every = replace(self._basis(variable.node, (*indicators.values(),)), levels=(*indicators,))
            levels = every.levels[1:] if variable.function == "cut" else ()
            return replace(every, functions=every.functions[1:], levels=levels), every
        return self._basis(variable.node, variable.functions(argument, found), variable.mixing(found)), None

    def _factor(self, variable: Variable, column: int) -> Factor:
        name, census = self.census.name(column), self.census
        if variable.levels is not None:
            declared = [*variable.levels, *census.pools.get(column, {}).values()]
            if unlisted := census.levels[column].keys() - {*declared, None}:
                raise variable.node.error(f"Column {name!r} also has the level {min(map(str, unlisted))!r}.")
            census = replace(census, orders={column: declared})
        reference = self.reference.get(name) if variable.reference is None else variable.reference
        levels = levels_of(census, column, reference, self.missing, self.notes)
        return Factor.learn(column, census, levels, True)

    def _basis(self, node: Node, functions: tuple[Expression, ...], mixing: Mixing = ()) -> Basis:
        columns = columns_in(functions[0])
        if not columns:
            raise node.error("This reads no column, so it is the same on every row.")
        filled = tuple(sorted(columns & self._numbers.means.keys()))
        guessed = tuple(column for column in filled if column not in self._numbers.imputed)
        named = {self._arithmetic.positions[name.value]: name for name in node.names()}
        factors = tuple(
            self._factor(Variable.of(name), column)
            for column, name in named.items()
            if column in self.census.levels and column in columns
        )
        role: Literal["number", "basis"] = "number" if node.kind == "name" else "basis"
        return Basis(node.label, functions, role, filled, guessed, factors, mixing)

    def _missing_cell_terms(self) -> list[Term]:
        found: list[Term] = []
        for column in self._numbers.imputed:
            name, count = self.census.name(column), counted(int(self.census.sums[column][0]), "missing cell")
            self.notes.append(
                Note(f"Column {name!r} has {count}: filled with its mean, and given a term.", "decision")
            )
            found.append(
                Basis(level_label(name, None), (IfMissing(column, ONE, ZERO),), "missing", (column,))
            )
        return found
