"""What scoring a way of fitting on held-out rows finds."""

from dataclasses import dataclass
from typing import Literal

from oddsmith.arrays import Array
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.notes import Note
from oddsmith.printable import prints_on_any_console


@dataclass(frozen=True)
class LearningCurve:
    """The mean loss against the number of training rows."""

    loss_name: str
    rows: Array
    training: Array
    held_out: Array
    standard_error: Array
    """The standard error of `held_out`."""
    baseline: float


@prints_on_any_console
@dataclass(frozen=True)
class Verdict:
    kind: Literal["nothing learnt", "underfit", "good", "overfit", "unstable", "leak", "unknown"]
    text: str
    """A sentence or two that give the verdict and its reason."""
    advice: str
    """What to try."""


@prints_on_any_console
@dataclass(frozen=True)
class Leak:
    """A column that alone predicts the target almost perfectly."""

    column: str
    explained: float
    """The share of the target's variation that it accounts for, on rows left out."""

    @property
    def note(self) -> Note:
        return Note(
            f"Likely leak: column {self.column!r} alone predicts the target almost perfectly (it explains "
            f"{self.explained:.1%}). If it is not known at the time of prediction, leave it out with --drop."
        )


@prints_on_any_console
@dataclass(frozen=True)
class Latest:
    """The figures of a model that was fitted to the earlier rows, on the latest."""

    column: str
    """The date that orders them."""
    evaluation: Evaluation


@prints_on_any_console
@dataclass(frozen=True)
class Assessment:
    """How a way of fitting does on rows that it has not seen."""

    method: str
    """Such as "5-fold cross-validation, with λ chosen again inside each fold"."""
    held_out: Evaluation | None
    """None where the rows are too few to hold any out."""
    training: Evaluation
    """On the rows that the model was fitted to, so it flatters."""
    verdict: Verdict
    leaks: tuple[Leak, ...] = ()
    learning_curve: LearningCurve | None = None
    notes: tuple[Note, ...] = ()
    """Includes the note of each leak."""
    latest: Latest | None = None
    """For a table with a date, unless the held-out rows are the latest already."""
