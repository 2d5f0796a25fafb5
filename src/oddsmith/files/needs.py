"""Which columns of new files a fitted model needs, and the Column by which each is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from oddsmith.columns.column import ANY_NUMBER, NUMBER, Column
from oddsmith.errors import InputError
from oddsmith.model import Model
from oddsmith.model.spec import FileSpec


@dataclass(frozen=True)
class Needs:
    model: Model
    features: tuple[str, ...]
    target: str | None
    """None where the rows are only scored."""
    weight: str | None = None
    by: tuple[str, Column] | None = None
    """The column that puts each row in a segment."""

    @property
    def offset(self) -> str | None:
        return self.model.columns.offset and self.model.columns.offset[0]

    @property
    def response(self) -> Mapping[str, Column]:
        """The columns from which a formula computes the target, unless another is named for it."""
        return self.model.columns.response if self.target == self.model.target else {}

    @property
    def trials_and_sets(self) -> tuple[str | None, str | None]:
        """The columns without which the target cannot be scored, where it is wanted."""
        choices = self.model.spec.files or FileSpec()
        return (None, None) if self.target is None else (choices.trials, choices.matched)

    @property
    def target_type(self) -> Column:
        """A model that was fitted in Python knows it only from its classes."""
        model = self.model
        if model.columns.target is not None:
            return model.columns.target
        labels = [] if model.classes is None or model.spec.grouped else model.classes.tolist()
        if any(isinstance(label, str) for label in labels):
            return Column("text", levels=tuple(map(str, labels)), spelling="apart")
        return Column("date") if any(isinstance(label, date) for label in labels) else ANY_NUMBER

    def types(self) -> dict[str, Column]:
        """A column that has several uses is read as for the first of them."""
        types = {name: self.model.columns[at] for at, name in enumerate(self.features)}
        if self.target is not None and not self.response:
            if self.target in types or self.target == self.weight:
                raise InputError(
                    f"{self.target!r} cannot be the target, as it has another use. Pass another --target."
                )
            types[self.target] = self.target_type
        trials, sets = self.trials_and_sets
        others = [*self.response.items(), (trials, NUMBER), (sets, Column("text"))]
        for name, column in filter(
            None, [*others, self.model.columns.offset, (self.weight, NUMBER), self.by]
        ):
            if name is not None:
                types.setdefault(name, column)
        if self.weight is not None and types[self.weight].kind == "text":
            raise InputError(
                f"--weight needs numbers, and {self.weight!r} is a category. Name another column."
            )
        return types
