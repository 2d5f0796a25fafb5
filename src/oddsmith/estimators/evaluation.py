"""`oddsmith evaluate`, from Python."""

import os
from dataclasses import replace
from typing import Any

from oddsmith.columns.coded import Coded
from oddsmith.columns.frames import in_days, kind_of, series_cells
from oddsmith.columns.inputs import Inputs, as_inputs
from oddsmith.columns.tables import columns_of, typed
from oddsmith.diagnostics.budget import Budget
from oddsmith.diagnostics.evaluation import Evaluation
from oddsmith.diagnostics.guard import frame_notes
from oddsmith.errors import InputError
from oddsmith.estimators.base import Estimator
from oddsmith.estimators.elsewhere import offset_for
from oddsmith.estimators.parameters import refuse_file_options
from oddsmith.estimators.reporting import name_of_data, refuse_overwriting_data
from oddsmith.estimators.warning import warn
from oddsmith.files.evaluating import Evaluator
from oddsmith.files.named import Frame
from oddsmith.fitting import Chunk, MemorySource
from oddsmith.fitting.selection import scoring
from oddsmith.fitting.selection.tuned import with_threshold
from oddsmith.model import Model
from oddsmith.model.spec import FileSpec, require_number
from oddsmith.readers.options import ReadOptions
from oddsmith.sources.chunk import with_trials
from oddsmith.sources.fingerprint import excerpt_of
from oddsmith.sources.per_row import check_length
from oddsmith.sources.segments import segments_of


def evaluate(
    estimator: Estimator,
    data: Any,
    target: Any = None,
    *,
    weight: Any = None,
    offset: Any = None,
    by: Any = None,
    top: int | str | None = None,
    threshold: float | None = None,
    error_costs: tuple[float, float] | None = None,
    allow_drift: bool = False,
    report: str | os.PathLike[str] | None = None,
    **reading: Any,
) -> Evaluation:
    """Measure a fitted model on rows whose true values are known, as `oddsmith evaluate` does.

    Parameters
    ----------
    estimator : fitted oddsmith estimator
    data : frame, array or path
        The rows. A file is streamed.
    target : column name or array, optional
        The true values. By default, the column that held them in training.
    weight, offset : column name or array, optional
        How many rows each row counts for, and what is added to its score.
    by : column name or array, optional
        Also give the figures for each of its values, or for each month of a date.
    top : int or str, optional
        A budget of rows, such as 500 or "10%", for which to find the cut-off.
    threshold : float, optional
        The probability from which a row is called positive.
    error_costs : (float, float), optional
        The cost of a false positive and of a false negative. They set the threshold, unless one is given.
    allow_drift : bool, default=False
        Whether to go on with a file that plainly does not match the training rows. A frame only warns.
    report : str or path, optional
        An HTML file, in which to write the report of the model on these rows.
    **reading
        For a file: `separator`, `encoding` and the command's other flags for reading.

    Returns
    -------
    Evaluation
        Its `figures`, `baseline` and `intervals` are dicts by name. It also has `confusion`, `deciles`,
        `top`, `segments` and `curves`, which `oddsmith.plots` can draw.
    """
    if report is not None:
        refuse_overwriting_data(report, data)
    model = _at_threshold(estimator._model(), threshold, error_costs)
    budget = None if top is None else Budget.of(top)
    if isinstance(data, str | os.PathLike):
        if offset is not None or not all(isinstance(name, str | None) for name in (target, weight, by)):
            raise InputError(
                "With a file, target, weight and by name its columns, and the offset is as in training."
            )
        evaluator = Evaluator(
            ReadOptions(**reading), target, weight, by, budget, error_costs, None, allow_drift
        )
        found, excerpt = evaluator.run(model, data, for_report=True)
    else:
        refuse_file_options(reading)
        source = MemorySource(_chunk(model, data, target, weight, offset, by))
        found = scoring.evaluate(model, source, curves=True, error_costs=error_costs, top=budget)
        found = replace(found, notes=(*frame_notes(model, source.chunk.inputs), *found.notes))
        excerpt = None if report is None else excerpt_of(source)
    warn(found.notes)
    if report is not None and excerpt is not None:
        from oddsmith.report import write_report

        write_report(report, model, evaluation=found, data_name=name_of_data(data), **excerpt._asdict())
    return found


def _at_threshold(model: Model, threshold: float | None, costs: tuple[float, float] | None) -> Model:
    if threshold is None:
        return with_threshold(model, costs)
    require_number("threshold", threshold, 0, 1 + 1e-15, "a probability, from 0 to 1")
    return replace(model, threshold=threshold)


def _chunk(model: Model, data: Any, target: Any, weight: Any, offset: Any, by: Any) -> Chunk:
    target = Frame(data).target(model) if target is None else target
    offset = offset_for(model, data, offset)
    target, weight, offset, by = (_values(data, given) for given in (target, weight, offset, by))
    inputs = as_inputs(data, model.encoding.names)
    named = model.spec.files or FileSpec()
    chunk = Chunk.of(
        inputs,
        with_trials(target, _values(data, named.trials)),
        model.spec.task,
        weight,
        offset,
        known=model.columns,
        sets=_values(data, named.matched),
    )
    if by is None:
        return chunk
    segments = _segments(by)
    check_length("by", len(segments.codes), inputs.n_rows)
    return replace(chunk, segments=segments)


def _segments(by: Any) -> Coded:
    """Text is read as a file's would be, so that dates which are still text give months too."""
    cells = series_cells(by)
    if not isinstance(cells, Coded):
        return segments_of(in_days(cells), is_date=kind_of(cells) == "date")
    read = typed(Inputs(len(cells.codes), None, [cells], ("by",), raw=True))
    is_date = columns_of(read)[0].kind == "date"
    return segments_of(read.columns[0] if is_date else cells, is_date)


def _values(data: Any, given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if given not in getattr(data, "column_names", getattr(data, "columns", ())):
        raise InputError(f"The data has no column {given!r}. Name another, or pass the values themselves.")
    return data[given]
