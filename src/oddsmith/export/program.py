"""Everything that `predict` works out, as expressions in stages, and the columns that they read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oddsmith.columns.column import Column, numeric_markers
from oddsmith.model import Model
from oddsmith.terms.calculus import ZERO, at_least, difference, floored_exp, scaled
from oddsmith.terms.expression import ByInterval, Call, Cell, Constant, Expression, total

UNREAD_SPELLINGS = (
    "It expects typed columns, with NULL or NaN for a missing number and a percentage as a fraction. "
    "It does not read numbers or dates from text, or check for drift."
)
_OTHER_SPELLINGS = {"true": ("1", "true", "True", "TRUE"), "false": ("0", "false", "False", "FALSE")}


@dataclass(frozen=True)
class InputColumn:
    name: str
    column: Column

    @property
    def is_text(self) -> bool:
        return self.column.kind == "text"

    @property
    def missing_numbers(self) -> tuple[float, ...]:
        return numeric_markers(self.column.missing)

    @cached_property
    def ignores_case(self) -> bool:
        """Whether a level is known in any letter case and with outer spaces, since no two differ only so."""
        levels = self.column.levels
        if not levels or self.column.spelling == "exact":
            return False
        keys = [{text.strip().lower() for text in self.spellings(level)} for level in (*levels, None)]
        return sum(map(len, keys)) == len(set().union(*keys))

    def spellings(self, level: str | None) -> list[str]:
        """The texts that a typed cell of this level may show, and that the model itself would match."""
        found = self._missing_spellings() if level is None else self._level_spellings(level)
        renamed = dict(self.column.mapping)
        kept = [text for text in found if text not in renamed]
        return list(dict.fromkeys(kept + [old for old, new in renamed.items() if new in found]))

    def _missing_spellings(self) -> list[str]:
        column = self.column
        markers = column.markers if column.missing == () else ("", *column.markers)
        texts = (text for word in markers for text in (*letter_cases(word), word.replace("nan", "NaN")))
        return [text for text in texts if text not in (column.levels or ())]

    def _level_spellings(self, level: str) -> list[str]:
        matcher = self.column.matcher
        position, others = matcher.find(level), _OTHER_SPELLINGS.get(level.lower(), (f"{level}.0",))
        return [level, *(text for text in others if position is not None and matcher.find(text) == position)]


def letter_cases(text: str) -> list[str]:
    """The usual ways to capitalise it."""
    cases = (text, text.lower(), text.upper(), text.title(), text.capitalize())
    return [each for each in dict.fromkeys(cases) if each.lower() == text.lower()]


class Program:
    """`Cell(k)` is the k-th input, or past those, the results of the stages in order."""

    def __init__(self, model: Model) -> None:
        encoding, offset = model.encoding, model.columns.offset
        self.inputs = [InputColumn(encoding.name(at), model.columns[at]) for at in range(encoding.n_columns)]

        self.stages: list[list[Expression]] = []
        # A cell that the model would refuse makes the result missing, even where a choice passes over it.
        rest = [scaled(0, Cell(at)) for at in encoding.numbers if not encoding.takes_missing(at)]
        if offset:
            self.inputs.append(InputColumn(*offset))
            rest.append(Cell(encoding.n_columns))
        self.scores = self._stage(
            [
                total([Constant(float(intercept)), *encoding.expressions(coef), *rest])
                for intercept, coef in zip(model.intercept, model.coef, strict=True)
            ]
        )
        self.labels = [] if model.predicted_classes is None else model.predicted_classes.tolist()
        self.probabilities: list[Expression] = []
        self.class_code: Expression = ZERO
        if self.labels:
            self._classify(model)

    def _stage(self, results: Sequence[Expression]) -> list[Expression]:
        first = len(self.inputs) + sum(map(len, self.stages))
        self.stages.append(list(results))
        return [Cell(first + at) for at in range(len(results))]

    def _classify(self, model: Model) -> None:
        logs = self._stage(model.family.class_scores(self.scores))
        if model.family.has_event:
            with np.errstate(divide="ignore"):
                cut = float(np.clip(np.log(model.threshold) - np.log1p(-model.threshold), -1e300, 1e300))
            self.class_code = ByInterval(self.scores[0], (cut,), (ZERO, Constant(1.0)))
        else:
            # Probabilities can round to a tie where the scores still differ.
            self.class_code = self._first_greatest(self.scores if len(self.scores) == len(logs) else logs)
        if model.family.has_odds:
            (best,) = self._stage([_extreme("max", logs)])
            odds = self._stage([floored_exp(difference(log, best)) for log in logs])
            (whole,) = self._stage([total(odds)])
            self.probabilities = [Call("divide", (each, whole)) for each in odds]

    def _first_greatest(self, values: Sequence[Expression]) -> Expression:
        """The position of the first of the greatest values."""
        (best,) = self._stage([_extreme("max", values)])
        last = Constant(len(values) - 1.0)
        return _extreme(
            "min", [at_least(each, best, Constant(float(at)), last) for at, each in enumerate(values)]
        )


def _extreme(function: str, parts: Sequence[Expression]) -> Expression:
    """As a balanced tree, since databases limit how deep an expression may be."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return Call(function, (_extreme(function, parts[:half]), _extreme(function, parts[half:])))


def number_of_level(level: str) -> float:
    """Where a formula made a category of a column of numbers or booleans."""
    return float({"True": 1, "False": 0}.get(level, level))
