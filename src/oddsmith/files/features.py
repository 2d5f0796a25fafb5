"""Which columns of a file are features, and which are left out as names, IDs or counts of the rows."""

from collections.abc import Iterable

from oddsmith.columns.advice import column_flag
from oddsmith.columns.column import TYPO_SHARE
from oddsmith.columns.names import (
    is_id_name,
    is_margin,
    is_row_label,
    listed,
    looks_like_id,
    may_name_codes,
    quoted,
)
from oddsmith.columns.schema import Schema
from oddsmith.errors import InputError
from oddsmith.model.spec import FileSpec
from oddsmith.notes import Note

_FEWEST_NAMES = 20
# 1, 2, 3 in a table of a few rows is as likely to be a measurement.
_FEWEST_ROWS_COUNTED = 6
_MOST_ROWS_PER_ID = 20
_MOST_LISTED = 20
_COUNTS_ROWS = "a count of the rows (--features keeps it)"


def choose_features(schema: Schema, choices: FileSpec) -> tuple[list[str], list[str], list[Note]]:
    """The features, the columns that were left out unasked, and the notes that say why.

    A column that a flag names is never left out as an ID. But a formula's dot may stand for any column.
    """
    by_formula, named = choices.formula is not None, set(choices.features or ())
    offered = named if named or by_formula else schema.types.keys() - choices.by_row.values()
    spare = offered - {schema.target, *choices.drop}
    candidates = [name for name in schema.types if name in spare]
    if by_formula and not candidates:
        return [], [], []
    wanted = {*choices.wanted, *choices.read.columns_named(schema.names), *(() if by_formula else named)}
    reasons = {name: reason for name in candidates if (reason := _why_left_out(schema, name, name in wanted))}
    if len(reasons) == len(candidates):  # a count of the rows is then all that there is to go by
        reasons = {name: reason for name, reason in reasons.items() if reason != _COUNTS_ROWS}
    notes = [
        f"Left out {listed([name for name in reasons if reasons[name] == reason], _MOST_LISTED)}: {reason}."
        for reason in dict.fromkeys(reasons.values())
    ]
    if len(reasons) == len(candidates):
        raise InputError(
            " ".join([f"{schema.title} has no column to use as a feature.", *notes])
            + " If it should have more columns, pass --separator."
        )
    features = [name for name in candidates if name not in reasons]
    return features, list(reasons), [Note(text, "decision") for text in notes]


def _why_left_out(schema: Schema, name: str, is_wanted: bool) -> str | None:
    summary = schema.summaries[name]
    if not summary.filled:
        return "no values"
    if is_wanted:
        return None
    if is_row_label(name) and is_margin(summary.filled, schema.rows):
        return "a few cells under no name (--features keeps them)"
    if is_identifier(schema, name) or _is_named_id(schema, name):
        if summary.may_be_measurement and not may_name_codes(name):
            raise InputError(
                f"{schema.title}: column {quoted(name)} holds many different numbers with leading zeros, "
                f"which could be IDs or a measurement. Pass {column_flag('--numeric', name)} if they are a "
                f"measurement, or else {column_flag('--drop', name)}"
            )
        return "names or IDs (--features keeps them)"
    return _COUNTS_ROWS if summary.counts_rows and summary.filled >= _FEWEST_ROWS_COUNTED else None


def is_identifier(schema: Schema, name: str) -> bool:
    """Whether most of its cells name one row alone."""
    summary = schema.summaries[name]
    if name.startswith("__index_level_"):  # pandas' row labels, which repeat where frames were stacked
        return True
    if schema.types[name].kind == "text":
        return summary.filled > _FEWEST_NAMES and 2 * (summary.distinct or 0) > summary.filled
    return summary.whole and summary.distinct == summary.filled and looks_like_id(name)


def _is_named_id(schema: Schema, name: str) -> bool:
    """Whether it has the name of an ID and many values, each on a few rows if they are text."""
    summary = schema.summaries[name]
    distinct = summary.distinct or 0
    if distinct <= _FEWEST_NAMES or not (is_id_name(name) or is_row_label(name)):
        return False
    if schema.types[name].kind != "text":
        return summary.whole
    return summary.filled <= _MOST_ROWS_PER_ID * distinct and not _has_finer_category(schema, distinct)


def _has_finer_category(schema: Schema, levels: int) -> bool:
    """In a table of such codes, a manager's ID is one more category, and not what the rows are about."""
    return any(
        column.kind == "text"
        and (schema.summaries[name].distinct or 0) > levels
        and not (looks_like_id(name) or is_identifier(schema, name))
        for name, column in schema.types.items()
    )


def repeated_id(schema: Schema, left_out: Iterable[str]) -> str | None:
    """Of several, the one with the fewest values. Row labels say nothing about the rows."""
    counts = {name: schema.summaries[name].distinct or 0 for name in left_out if not is_row_label(name)}
    repeating = (
        (distinct, name)
        for name, distinct in counts.items()
        if _FEWEST_NAMES < distinct <= (1 - TYPO_SHARE) * schema.summaries[name].filled
    )
    return min(repeating, default=(0, None))[1]
