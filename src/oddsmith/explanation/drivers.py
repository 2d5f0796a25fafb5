"""A model's columns and pairs in order of importance, each with its effect."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from textwrap import wrap

import numpy as np

from oddsmith.arrays import Array
from oddsmith.diagnostics.contributions import Contributions, lacking_profile
from oddsmith.explanation.probing import Probe
from oddsmith.explanation.traces import Trace, shape_traces
from oddsmith.explanation.twins import joined, twin_columns, twin_notes
from oddsmith.explanation.words import effect_words, outcome_of
from oddsmith.inference.display import Result, Table
from oddsmith.model import Model
from oddsmith.model.profile import Part
from oddsmith.printable import LINE_WIDTH, for_console

_WIDEST_NAME = 32
# An effect under this share of the largest gets no figures.
_SLIGHT = 0.002
_HELD = (
    "A column that interacts is shown with other numbers at their means, and categories at their commonest."
)


@dataclass(frozen=True, eq=False)
class Driver:
    """A column, or columns that act together."""

    columns: Part
    name: str
    importance: float
    """The standard deviation of what it adds to the training rows' scores."""
    share: float
    """Of all the drivers' importance."""
    traces: list[Trace]
    words: str


class WordsTable(Table):
    """Its last column is prose, which is set to the left and wrapped."""

    def text(self) -> str:
        rows = [[*map(for_console, row)] for row in (self.header, *self.rows)]
        names = min(max(len(row[0]) for row in rows), _WIDEST_NAME)
        indent = names + len(self.header[1]) + 4
        lines = [for_console(self.title)]
        for name, share, words in rows:
            if len(name) > names:
                lines, name = [*lines, name], ""
            first, *rest = wrap(words, LINE_WIDTH - indent, break_on_hyphens=False)
            lines += [f"{name:<{names}}  {share:>{len(self.header[1])}}  {first}"]
            lines += [" " * indent + line for line in rest]
        return "\n".join(lines)


class Explanation(Result):
    """The columns and pairs of a model by importance, with their effects in words.

    Only the drivers that are asked for are worked out, so a few cost little however wide the model.
    """

    def __init__(self, model: Model) -> None:
        if model.profile is None:
            raise lacking_profile("Saying what each column does")
        contributions = Contributions(model, model.profile)
        self.model, self.equations = model, (model.target,)
        self._traces: Callable[[Part], list[Trace]] = (
            partial(shape_traces, model) if model.encoding.shapes else Probe(model).traces
        )
        self.parts, self._importances = contributions.parts, contributions.deviations.copy()
        self._twins = self._with_twins_joined()
        self._order: list[int] = np.argsort(-self._importances, kind="stable").tolist()
        self.notes = tuple(twin_notes(model))
        if any(len(part) > 1 for part in self.parts) and not model.encoding.shapes:
            self.notes += (_HELD,)

    def _with_twins_joined(self) -> dict[int, Trace]:
        """The traces of the columns that have twin levels, whose importance is changed to suit."""
        apart = {column: self._traces((column,))[0] for column in twin_columns(self.model)}
        traces = joined(self.model, apart)
        for column, trace in traces.items():
            if (column,) in self.parts:
                variances = apart[column].rulers[0].shares @ np.square(trace.values)
                self._importances[self.parts.index((column,))] = np.sqrt(variances.mean()).round(12)
        return traces

    def __len__(self) -> int:
        return len(self._order)

    @property
    def ranked_parts(self) -> list[Part]:
        return [self.parts[at] for at in self._order]

    def drivers(self, most: int | None = None) -> list[Driver]:
        return [self._driver(at) for at in self._order[:most]]

    def driver_of(self, part: Part) -> Driver:
        return self._driver(self.parts.index(part))

    def _driver(self, at: int) -> Driver:
        part, importance = self.parts[at], float(self._importances[at])
        traces = [self._twins[part[0]]] if len(part) == 1 and part[0] in self._twins else self._traces(part)
        traces = [trace for trace in traces if trace.in_view.size]
        is_slight = 0 < importance < _SLIGHT * self._importances[self._order[0]]
        words = "next to no effect" if is_slight else effect_words(self.model, traces, importance)
        name = " and ".join(map(self.model.encoding.name, part))
        return Driver(part, name, importance, importance / self._total, traces, words)

    @cached_property
    def _total(self) -> float:
        return float(self._importances.sum()) or 1.0

    @property
    def effect_on(self) -> str:
        model = self.model
        if not model.family.has_odds:
            return model.target
        return f"the odds of {outcome_of(model)}"

    def table(self, most: int | None = None) -> Table:
        rows = [[each.name, f"{each.share:.1%}", each.words] for each in self.drivers(most)]
        header = ["column", "importance", f"effect on {self.effect_on}"]
        return WordsTable("Columns by importance, each with the others unchanged", header, rows)

    def tables(self) -> list[Table]:
        return [self.table()]

    def _fields(self) -> dict[str, Array]:
        drivers = self.drivers()
        return {
            "column": np.array([each.name for each in drivers], object),
            "importance": np.array([each.importance for each in drivers]),
            "share": np.array([each.share for each in drivers]),
            "effect": np.array([each.words for each in drivers], object),
        }


def explain(model: Model) -> Explanation | None:
    """None for a model that holds no profile of its training rows."""
    return None if model.profile is None else Explanation(model)
