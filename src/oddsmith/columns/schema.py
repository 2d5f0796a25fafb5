"""What the first reading of a table found: its Columns, and what is needed to choose their roles."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from oddsmith.columns.column import Column, TrainingLayout


@dataclass(frozen=True)
class ColumnSummary:
    filled: int
    distinct: int | None = None
    """Known for text, targets and likely IDs."""
    whole: bool = False
    counts_rows: bool = False
    missing_codes: Mapping[float, int] = field(default_factory=dict)
    """Numbers such as 999 that lie far from the others, with their counts."""
    may_be_measurement: bool = False
    """Whether only their leading zeros made codes of its numbers."""


@dataclass
class Schema:
    title: str
    """Names the table in messages."""
    names: list[str]
    target: str | None
    rows: int
    types: dict[str, Column] = field(default_factory=dict)
    summaries: dict[str, ColumnSummary] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    layout: TrainingLayout = field(default_factory=TrainingLayout)
