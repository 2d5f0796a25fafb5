"""Rows whose target, weights and design are columns of the same frame or file, as a formula's are."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from oddsmith.columns.column import NUMBER, Columns
from oddsmith.columns.frames import library_of, named_columns, series_cells, through_narwhals
from oddsmith.columns.inputs import Inputs, as_inputs, of_columns
from oddsmith.columns.names import require_columns
from oddsmith.columns.tables import columns_of, read_inputs, typed
from oddsmith.errors import InputError
from oddsmith.files.formula import task_of, with_formula, with_formula_columns
from oddsmith.files.opening import open_data
from oddsmith.files.target import likely_task
from oddsmith.model import Model
from oddsmith.model.spec import FileSpec, Spec
from oddsmith.sources.chunk import Chunk, with_trials
from oddsmith.sources.source import MemorySource, Source
from oddsmith.sources.trials import with_counts_or_shares
from oddsmith.terms.formula.response import Response


def is_path(data: Any) -> bool:
    """Or a list of them."""
    paths = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(path, str | os.PathLike) for path in paths)


class Frame:
    """A data frame of any library, or a dict of columns, whose columns are taken by name."""

    def __init__(self, data: Any) -> None:
        if (columns := named_columns(data)) is not None:
            self.names: list[str] = list(columns)
            self._native: Any = columns
            return
        is_pandas = library_of(data) == "pandas"
        wrapped = data if is_pandas else through_narwhals(data)
        if not hasattr(wrapped, "columns"):
            raise InputError(
                f"A data frame or a file with named columns is needed, but this is a {type(data).__name__}. "
                "With an array, pass y too."
            )
        self.names = list(wrapped.columns)
        self._native = wrapped if is_pandas else wrapped.to_native()

    def column(self, name: str | None) -> Any:
        if name is None:
            return None
        if name not in self.names:
            require_columns([name], list(map(str, self.names)), "The data")
        if self.names.count(name) > 1:
            raise InputError(f"Several columns have the name {name!r}. Rename or drop them.")
        return self._native[name]

    def inputs(self, names: Sequence[str] | None) -> Inputs:
        return as_inputs(self._native, None if names is None else tuple(names))

    def features(self, names: tuple[str, ...]) -> Inputs:
        """Column by column, which copies nothing, for names that are known to be its own."""
        height = len(self._native[self.names[0]])
        return of_columns(height, [series_cells(self.column(name)) for name in names], names)

    def chunk(
        self, inputs: Inputs, y: Any, task: str, choices: FileSpec, known: Columns | None = None
    ) -> Chunk:
        """With whatever else `choices` says of each row."""
        weights, offsets, groups, strata = map(
            self.column,
            (choices.weight, choices.offset, choices.cluster or choices.group, choices.survey_strata),
        )
        y, sets = with_trials(y, self.column(choices.trials)), self.column(choices.matched)
        return Chunk.of(inputs, y, task, weights, offsets, groups, known=known, strata=strata, sets=sets)

    def target(self, model: Model) -> Any:
        """What the model predicts, from the columns that held it in training."""
        if not (types := model.columns.response):
            return self.column(model.target)
        assert model.spec.formula is not None
        inputs = read_inputs(Columns.of(types.values()), self.inputs(list(types)), [])
        return Response.of(model.spec.formula).values(inputs)


def open_frame(data: Any, spec: Spec) -> tuple[Source, Spec, Columns]:
    """For a formula: the rows, the spec with what only they can tell, and how the other columns were read."""
    assert spec.files is not None and spec.formula is not None
    frame, response = Frame(data), Response.of(spec.formula)
    choices = with_formula_columns(spec.files, [name for name in frame.names if isinstance(name, str)])
    y: Any
    y, types = series_cells(frame.column(choices.target)), {}
    task: Any = choices.task or (
        "classification" if choices.positive is not None else task_of(response, *likely_task(y))
    )
    if response.is_computed:
        inputs = typed(frame.inputs(response.columns))
        y = response.values(inputs)
        types = {name: columns_of(inputs)[at] for at, name in enumerate(response.columns)}
    chunk = frame.chunk(frame.features(choices.features or ()), y, task, choices)
    offset = None if choices.offset is None else (choices.offset, NUMBER)
    spec = with_formula(replace(spec, task=task, positive=choices.positive))
    source = MemorySource(chunk)
    return source, with_counts_or_shares(spec, source), Columns(offset=offset, response=types)


@contextmanager
def rows_of(model: Model, data: Any) -> Iterator[Source]:
    """The model's rows in a frame or in files, with the target, weights and design that it names."""
    names, choices = model.encoding.names, model.spec.files
    if names is None:
        raise InputError("This model was fitted to columns without names. Pass its X and y.")
    if not is_path(data):
        frame = Frame(data)
        inputs = model.read(frame.inputs(names), [])
        known = model.columns
        yield MemorySource(
            frame.chunk(inputs, frame.target(model), model.spec.task, choices or FileSpec(), known)
        )
        return
    choices = replace(choices or FileSpec(), task=model.spec.task, positive=None)
    if choices.formula is None:
        choices = replace(choices, target=model.target, features=names)
    with open_data(data, choices) as opened:
        require_columns(names, opened.roles.features, "The data")
        yield opened.source.mapped(partial(_as_trained, names=names))


def _as_trained(chunk: Chunk, names: tuple[str, ...]) -> Chunk:
    """With the model's columns in its own order, which a file need not keep."""
    inputs = chunk.inputs
    if inputs.names is None or inputs.names == names:
        return chunk
    places = [inputs.names.index(name) for name in names]
    types = Columns.of(columns_of(inputs)[at] for at in places)
    columns = [inputs.columns[at] for at in places]
    return replace(chunk, inputs=replace(inputs, columns=columns, names=names, types=types))
