"""The publication table, whose counts come from the model's rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from oddsmith.arrays import Array
from oddsmith.columns.coded import Coded
from oddsmith.fitting.inference import revisited
from oddsmith.inference.profile_likelihood import profiled_summary
from oddsmith.inference.publication import PublicationTable, TableCounts
from oddsmith.inference.summary import equation_names, summarise
from oddsmith.model import Model
from oddsmith.sources.chunk import Chunk
from oddsmith.sources.source import Source
from oddsmith.sources.trials import as_single_trials


def publication_table(
    model: Model, source: Source, level: float = 0.95, by_profile: bool = False
) -> PublicationTable:
    with revisited(model, source) as (optimum, rows):
        summary = profiled_summary(optimum, level) if by_profile else summarise(model, level)
        sums, powers = rows.total(partial(_sums, model=model, is_weighted=optimum.errors != "survey"))
    # Equal sums of x, x² and x⁴ leave only zeros and ones.
    is_indicator = (powers == powers[0]).all(axis=0)
    sums[:, np.flatnonzero(~is_indicator)] = np.nan
    return PublicationTable(summary, TableCounts(sums[0], sums[1:]), by_profile)


def _sums(chunk: Chunk, model: Model, is_weighted: bool) -> tuple[Array, Array]:
    """Two tables, with a column for each place of a block.

    The first has its sum over all the rows and over each equation's events, and ends with their totals.
    The second has the sums of its first, second and fourth powers.
    """
    if not is_weighted:
        chunk = replace(chunk, weights=1.0 * (chunk.row_weights > 0))
    chunk = as_single_trials(chunk, model.spec)
    sides = [np.ones(chunk.n_rows, bool)]
    if model.classes is not None and not model.cut_names:
        assert isinstance(chunk.targets, Coded)
        codes = chunk.targets.recoded(model.label_codes(chunk.targets.values), np.intp)
        sides += [codes == code for code in range(len(model.classes))[-len(equation_names(model)) :]]
    weights, block = np.transpose(sides * chunk.row_weights), model.encoding.block(chunk.inputs)
    counts = 1.0 * (weights[:, :1] > 0)
    powers = [each.t_times(counts)[:, 0] for each in (block, block.squared(), block.squared().squared())]
    return np.vstack([block.t_times(weights), weights.sum(axis=0)]).T, np.array(powers)
