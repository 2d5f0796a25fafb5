"""What choosing λ finds."""

from dataclasses import dataclass, field

from oddsmith.arrays import Array
from oddsmith.printable import prints_on_any_console


@prints_on_any_console
@dataclass(frozen=True)
class Search:
    """The λ curve and the coefficient path. Arrays have an entry for each λ, strongest first."""

    method: str
    """Such as "approximate leave-one-out" or "5-fold cross-validation"."""
    loss_name: str
    """Either "log loss" or "squared error"."""
    strengths: Array
    held_out: Array
    """The mean loss on left-out rows. Its minimum chose λ, so it flatters: see `Assessment`."""
    standard_error: Array
    """The standard error of `held_out`."""
    training: Array
    best: int
    terms: list[str]
    coefs: Array
    """(λ, scores, terms), in the user's units."""
    term_scales: Array
    """The unit in which each term was penalised. `coefs * term_scales` can be compared across terms."""
    degrees: dict[int, float] = field(default_factory=dict)
    """The best held-out loss of each degree, where the degree was chosen too."""

    @property
    def strength(self) -> float:
        return float(self.strengths[self.best])
