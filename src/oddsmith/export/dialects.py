"""How each database spells a name, a literal, a function and a typed column. sqlglot does the spelling."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from oddsmith.errors import InputError
from oddsmith.export import library
from oddsmith.export.program import InputColumn

_FUNCTIONS = {"min": "LEAST", "max": "GREATEST", "log": "LN"}
_DOUBLE = "CAST({} AS DOUBLE PRECISION)"
_DAYS = f"({_DOUBLE.format('EXTRACT(EPOCH FROM {})')} / 86400)"
# A Julian day has too few digits for more than milliseconds, so what lies beyond them is rounding.
_SQLITE_DAYS = "(ROUND((JULIANDAY({}) - 2440587.5) * 86400000) / 86400000)"


@dataclass(frozen=True)
class SqlDialect:
    name: str
    numbers: dict[str, str]
    """By the kind of a column: a template that gives it as a float, or as NULL."""
    most_results: int
    """How many columns a query may have."""

    def identifier(self, name: str) -> str:
        return self._spelt(library("sqlglot").exp.to_identifier(name, quoted=True), name)

    def literal(self, value: Any) -> str:
        if isinstance(value, float):
            if value < 0:
                return f"(-{self.literal(-value)})"
            # Without an exponent, DuckDB would take it for a decimal.
            return repr(value) if "e" in repr(value) else f"{value!r}e0"
        return self._spelt(library("sqlglot").exp.convert(value), str(value))

    def _spelt(self, node: Any, text: str) -> str:
        if "\0" in text:
            raise InputError(f"{text!r} holds a NUL character, which SQL cannot. Rename it, and fit again.")
        return str(node.sql(self.name))

    def function(self, name: str, arguments: list[str]) -> str:
        return f"{_function_name(name, self.name)}({', '.join(arguments)})"

    def number(self, column: InputColumn) -> str:
        value = self.numbers.get(column.column.kind, self.numbers["number"]).format(self.cell(column))
        for marker in column.missing_numbers:
            value = f"NULLIF({value}, {self.literal(marker)})"
        return value

    def cell(self, column: InputColumn) -> str:
        # SQLite takes a quoted name that it does not know for a string, unless the table is named too.
        return f"t.{self.identifier(column.name)}"


@cache
def _function_name(name: str, dialect: str) -> str:
    call = f"{_FUNCTIONS.get(name, name.upper())}({'a, b' if name in ('min', 'max', 'power') else 'a'})"
    return str(library("sqlglot").transpile(call, write=dialect)[0].partition("(")[0])


def _typed(double: str) -> dict[str, str]:
    return {"number": f"NULLIF({double}, {_DOUBLE.format(repr('NaN'))})", "date": _DAYS, "duration": _DAYS}


# Any number column may be boolean, and PostgreSQL has no cast that takes both. Its text keeps every digit.
_FROM_TEXT = "REPLACE(REPLACE(CAST({} AS TEXT), 'true', '1'), 'false', '0')"
DIALECTS = {
    "sqlite": SqlDialect("sqlite", {"number": _DOUBLE, "date": _SQLITE_DAYS}, 2000),
    "duckdb": SqlDialect("duckdb", _typed(_DOUBLE), 100_000),
    "postgres": SqlDialect("postgres", _typed(_DOUBLE.format(_FROM_TEXT)), 1600),
}
