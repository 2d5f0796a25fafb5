"""`oddsmith plot`."""

import warnings
from collections.abc import Sequence
from typing import Any

from oddsmith import plots
from oddsmith.cli.outputs import check_outputs
from oddsmith.cli.progress import showing_progress
from oddsmith.cli.saved import saved_model
from oddsmith.cli.terminal import tell, tell_notes
from oddsmith.files.applying import open_new
from oddsmith.notes import Note
from oddsmith.readers.options import ReadOptions
from oddsmith.sources.sample import sample_of
from oddsmith.sources.trials import as_single_trials


def run(
    model_path: str,
    data: Sequence[str],
    output: str,
    features: Sequence[str],
    target: str | None,
    **reading: Any,
) -> None:
    plots.check_format(output)
    check_outputs([output], [model_path, *data])
    model = saved_model(model_path)
    files = open_new(model, data, ReadOptions(**reading), labelled=None, target=target)
    with showing_progress("Reading") as progress:
        sample = sample_of(files.source(progress.on_rows))
    if files.target is not None:
        sample = as_single_trials(sample, model.spec)
    targets = None if files.target is None else sample.targets
    with warnings.catch_warnings(record=True) as caught:  # such as of a letter that no font has
        warnings.simplefilter("always", UserWarning)
        plots.save(plots.model_figure(model, sample.inputs, targets, features=features or None), output)
    tell_notes([*files.notes, *dict.fromkeys(Note(str(each.message)) for each in caught)])
    tell(f"Wrote the picture to {output}")
