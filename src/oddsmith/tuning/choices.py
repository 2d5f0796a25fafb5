"""What is to be chosen from the data, and how."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from numbers import Integral

from oddsmith.errors import InputError
from oddsmith.notes import Note

FOLDS = 5
MOST_FOLDS = 1000


@dataclass(frozen=True)
class Tuning:
    choose_strength: bool = True
    """False keeps the λ of the spec."""
    choose_degree: bool = False
    error_costs: tuple[float, float] | None = None
    """The cost of a false positive and of a false negative, which set the model's threshold."""
    folds: int | None = None
    """None uses leave-one-out where it is accurate and affordable, and five folds elsewhere."""
    seed: int = 0
    strengths: Sequence[float] | None = None
    """The λ to try. None searches from the scale of the data."""
    extend: bool = False
    """Whether to go on past an end of `strengths` while the best λ lies there."""
    weights_are_counts: bool | None = None
    """Whether a whole-number weight may be split between folds. None leaves it to be judged from the rows,
    together with which rows belong together."""
    grouping: Note | None = None
    """Why rows are held out together, where that was judged from them."""
    in_time_order: bool = False
    """Whether to train on earlier rows and score later ones. It is judged too, by whether they have times."""
    given_folds: tuple[str, int] | None = None
    """The name and number of the folds whose roles the rows carry already."""

    def __post_init__(self) -> None:
        folds = self.folds
        if folds is not None and not (isinstance(folds, int | Integral) and 2 <= folds <= MOST_FOLDS):
            raise InputError(f"The number of folds must be from 2 to {MOST_FOLDS:,}; got {folds!r}.")
        if self.error_costs is not None and not all(0 < cost < inf for cost in self.error_costs):
            raise InputError(f"The cost of each kind of error must be positive; got {self.error_costs}.")
        if self.strengths is not None and not (
            len(self.strengths) and all(0 <= strength < inf for strength in self.strengths)
        ):
            raise InputError("Give at least one penalty to try, each a finite number, 0 or more.")
