"""The columns of a file that stand for those of a model that was fitted without names."""

from collections.abc import Collection, Sequence

from oddsmith.columns.names import listed, looks_like_id, unnamed
from oddsmith.errors import InputError
from oddsmith.files.target import TARGET_NAMES
from oddsmith.model import Model
from oddsmith.readers.table_file import TableFile

_MOST_LISTED = 20


def features_by_position(
    model: Model, file: TableFile, others: Collection[str | None], keep: Sequence[str]
) -> tuple[tuple[str, ...], list[str]]:
    """The features, and any note on them. `others` are the names of the target and the weights."""
    count, heading = model.encoding.n_columns, file.heading
    numbered = tuple(map(model.encoding.name, range(count)))
    if not heading.has_header or set(numbered) <= set(heading.names):
        return numbered, []
    names = heading.real_names
    targets = [name for name in names if name.lower() in TARGET_NAMES]
    for spare in (others, [unnamed(0)], keep, set(filter(looks_like_id, names)), targets):
        if len(names) > count:
            names = [name for name in names if name not in spare]
    has_target = len(names) == count + 1 and set(others).isdisjoint(heading.names)
    if len(names) != count and not (has_target and _may_be_target(model, file, names[-1])):
        raise InputError(
            f"The model was fitted to {count:,} unnamed columns, but {heading.file} has {len(names):,}: "
            f"{listed(names)}. Give the same columns in the same order, or name them x1, x2, ..."
        )
    taken = tuple(names[:count])
    return taken, [
        f"The model has no column names, so these were taken in order: {listed(taken, _MOST_LISTED)}."
    ]


def _may_be_target(model: Model, file: TableFile, name: str) -> bool:
    """Not if its first rows have more values than the model has classes, with one more for gaps."""
    batch = next(file.batches(), None)
    if model.classes is None or model.against_rest or batch is None:
        return True
    values = batch.parsed[name] if name in batch.parsed else batch.spelled(name).own().words.keys
    return values.n_unique() <= len(model.classes) + 1
