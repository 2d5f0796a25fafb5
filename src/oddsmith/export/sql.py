"""A model as one SELECT, which returns a table's columns and then those of `predict`."""

from collections.abc import Iterable, Sequence
from textwrap import wrap

from oddsmith.errors import InputError
from oddsmith.export.dialects import DIALECTS, SqlDialect
from oddsmith.export.program import UNREAD_SPELLINGS, Program, letter_cases, number_of_level
from oddsmith.model import Model
from oddsmith.terms.expression import ByInterval, ByLevel, Call, Cell, Constant, Expression, IfMissing

_OPERATORS = {"add": " + ", "multiply": " * ", "divide": " / "}
# A longer run of one operator is cut into brackets, since databases limit how deep an expression may be.
_LONGEST_RUN = 32
_LONG_LINE = 1000


def to_sql(model: Model, table: str, dialect: str = "sqlite") -> str:
    """A dot in `table` parts a schema from a table."""
    if dialect not in DIALECTS:
        raise InputError(f"The dialect must be one of {', '.join(DIALECTS)}; got {dialect!r}.")
    if not (isinstance(table, str) and all(table.split("."))):
        raise InputError(f"The table needs a name, such as 'customers' or 'sales.customers'; got {table!r}.")
    writer = _Writer(Program(model), DIALECTS[dialect])
    stages, outputs = writer.stages(), writer.outputs(model.output_names)
    count = sum(map(len, stages))
    if count > writer.dialect.most_results:
        raise InputError(
            f"This model needs {count:,} working columns, too many for {dialect}. Export it to ONNX."
        )
    source = f"{'.'.join(map(writer.dialect.identifier, table.split('.')))} AS t"
    comment = "".join(
        f"-- {line}\n" for line in wrap(f"A model exported by oddsmith. {UNREAD_SPELLINGS}", 100)
    )
    return comment + _LAYOUTS[dialect](source, stages, outputs)


Named = dict[str, str]
"""The SQL of some results, by their quoted names."""


def _listed(results: Named) -> str:
    return ",\n  ".join(f"{sql} AS {name}" for name, sql in results.items())


def _for_each_row(stages: Sequence[Named]) -> str:
    """A subquery of one row. OFFSET stops a planner from repeating each result wherever it is used."""
    query = f"SELECT {_listed(stages[0])}"
    for stage in stages[1:]:
        query = f"SELECT *, {_listed(stage)}\nFROM ({query} LIMIT 1 OFFSET 0) AS s"
    return f"({query} LIMIT 1 OFFSET 0) AS s"


def _with_subqueries(source: str, stages: Sequence[Named], outputs: Named) -> str:
    """SQLite has no lateral join and no way to leave a column out, so each output has its own subquery."""
    working = _for_each_row(stages)
    own = {name: f"(SELECT {sql} FROM {working})" for name, sql in outputs.items()}
    return f"SELECT t.*,\n  {_listed(own)}\nFROM {source}"


def _with_lateral_join(source: str, stages: Sequence[Named], outputs: Named) -> str:
    return f"SELECT t.*,\n  {_listed(outputs)}\nFROM {source}\nCROSS JOIN LATERAL {_for_each_row(stages)}"


def _with_exclusion(source: str, stages: Sequence[Named], outputs: Named) -> str:
    for stage in stages:
        source = f"(SELECT *, {_listed(stage)}\nFROM {source}) AS t"
    working = ", ".join(name for stage in stages for name in stage)
    return f"SELECT * EXCLUDE ({working}),\n  {_listed(outputs)}\nFROM {source}"


_LAYOUTS = {"sqlite": _with_subqueries, "postgres": _with_lateral_join, "duckdb": _with_exclusion}


class _Writer:
    def __init__(self, program: Program, dialect: SqlDialect) -> None:
        self.program, self.dialect = program, dialect
        self._prefix = "v"
        while any(column.name.lower().startswith(f"_{self._prefix}") for column in program.inputs):
            self._prefix += "v"
        self._cells = [dialect.number(column) for column in program.inputs]
        self._shared: dict[Expression, str] = {}
        """What the scores' choices test, which is worked out once beforehand."""
        self._shared_sql: Named = {}

    def stages(self) -> list[Named]:
        stages: list[Named] = []
        for results in self.program.stages:
            names = [f'"_{self._prefix}{len(self._cells) + at}"' for at in range(len(results))]
            sql = [self._sql(each, shares=not stages) for each in results]
            stages.append(dict(zip(names, sql, strict=True)))
            self._cells += names
        return [self._shared_sql, *stages] if self._shared_sql else stages

    def outputs(self, names: Sequence[str]) -> Named:
        program, dialect = self.program, self.dialect
        if program.labels:
            labels = (
                f"WHEN {code} THEN {dialect.literal(label)}" for code, label in enumerate(program.labels)
            )
            prediction = f"CASE {self._sql(program.class_code)} {' '.join(labels)} END"
            results = [
                f"CASE WHEN {self._sql(program.scores[0])} IS NOT NULL THEN {sql} END"
                for sql in (prediction, *map(self._sql, program.probabilities))
            ]
        else:
            results = list(map(self._sql, program.scores))
        return dict(zip(map(dialect.identifier, names), results, strict=True))

    def _sql(self, expression: Expression, shares: bool = False) -> str:
        """With `shares`, it may use and add to what is worked out beforehand."""

        def of(part: Expression) -> str:
            return self._sql(part, shares)

        if shares and isinstance(expression, Cell | Call) and expression in self._shared:
            return self._shared[expression]
        match expression:
            case Constant(value):
                return self.dialect.literal(value)
            case Cell(column):
                return self._cells[column]
            case Call(function, arguments) if function in _OPERATORS:
                return _joined(_OPERATORS[function], list(map(of, arguments)))
            case Call(function, arguments):
                return self.dialect.function(function, list(map(of, arguments)))
            case IfMissing(column, then, otherwise):
                return _case([(f"{of(Cell(column))} IS NULL", of(then))], of(otherwise))
            case ByLevel(column, levels, values, otherwise):
                tests = (self._is_level(column, level, shares) for level in levels)
                return _case(list(zip(tests, map(of, values), strict=True)), of(otherwise))
        assert isinstance(expression, ByInterval)
        argument = self._share(expression.argument) if shares else of(expression.argument)
        *below, last = map(of, expression.values)
        tests = (f"{argument} < {self.dialect.literal(float(edge))}" for edge in expression.edges)
        return _case(list(zip(tests, below, strict=True)), last)

    def _share(self, argument: Expression) -> str:
        if argument not in self._shared:
            name = self._shared[argument] = f'"_{self._prefix}x{len(self._shared)}"'
            self._shared_sql[name] = self._sql(argument)
        return self._shared[argument]

    def _is_level(self, at: int, level: str | None, shares: bool) -> str:
        column = self.program.inputs[at]
        if not column.is_text:
            test = "IS NULL" if level is None else f"= {self.dialect.literal(number_of_level(level))}"
            return f"{self._cells[at]} {test}"
        text, spellings = self._text(at, shares), column.spellings(level)
        literals = (
            self._in_lower_case(spellings) if column.ignores_case else map(self.dialect.literal, spellings)
        )
        tests = [f"{text} IS NULL"] if level is None else []
        if spellings:
            tests.append(f"{text} IN ({', '.join(literals)})")
        return " OR ".join(tests) or "1 = 0"

    def _text(self, at: int, shares: bool) -> str:
        """A category's cell, in the form in which it is compared with the levels."""
        column = self.program.inputs[at]
        text = f"CAST({self.dialect.cell(column)} AS TEXT)"
        if column.ignores_case:
            text = f"LOWER(TRIM({text}))"
        if not shares:
            return text
        name = f'"_{self._prefix}t{at}"'
        self._shared_sql[name] = text
        return name

    def _in_lower_case(self, spellings: list[str]) -> Iterable[str]:
        """Databases differ in what LOWER does beyond ASCII, so there each lowers the usual cases itself."""
        literals = []
        for text in (each.strip(" ") for each in spellings):
            if text.isascii():
                literals.append(self.dialect.literal(text.lower()))
            else:
                literals += [f"LOWER({self.dialect.literal(each)})" for each in letter_cases(text)]
        return dict.fromkeys(literals)


def _case(branches: Sequence[tuple[str, str]], otherwise: str) -> str:
    whens = "".join(f"WHEN {test} THEN {value} " for test, value in branches)
    return f"CASE {whens}ELSE {otherwise} END" if branches else otherwise


def _joined(operator: str, parts: list[str]) -> str:
    while len(parts) > _LONGEST_RUN:
        parts = [
            _joined(operator, parts[at : at + _LONGEST_RUN]) for at in range(0, len(parts), _LONGEST_RUN)
        ]
    if sum(map(len, parts)) > _LONG_LINE:
        operator = f"\n   {operator}"
    return f"({operator.join(parts)})"
