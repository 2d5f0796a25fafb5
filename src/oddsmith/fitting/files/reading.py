"""A model's Columns, as its file keeps them."""

from dataclasses import replace
from typing import Any

import msgspec

from oddsmith.columns.column import NUMBER, USUAL_LAST_YEAR, Column, Columns, Layout
from oddsmith.errors import InputError
from oddsmith.model import Model


def stored(columns: Columns) -> dict[str, Any]:
    return {"read_by": msgspec.to_builtins(columns), "offset": columns.offset and columns.offset[0]}


def columns_in(model: Model) -> Columns:
    try:
        if "read_by" in model.reading:
            return msgspec.convert(model.reading["read_by"], Columns, str_keys=True)
        return _of_format_1(model)
    except (msgspec.ValidationError, KeyError) as cause:
        raise InputError(f"The model's record of its columns is damaged. {cause}") from None


def _of_format_1(model: Model) -> Columns:
    reading, encoding = model.reading, model.encoding
    if not (types := reading.get("columns")):
        features = {
            at: Column("text", levels=tuple(filter(None, category.levels)), spelling="apart")
            for at, category in encoding.categories.items()
        }
        return Columns(features, guessed=True, layout=Layout(first_index=reading.get("first_index")))

    def column(name: str) -> Column:
        known = replace(msgspec.convert(types[name], Column), bare="fraction")
        return replace(known, last_year=USUAL_LAST_YEAR, guessed=True) if known.kind == "date" else known

    separator, width = (
        next((known[key] for known in types.values() if key in known), None) for key in ("separator", "width")
    )
    return Columns(
        {at: known for at, name in enumerate(encoding.names or ()) if (known := column(name)) != NUMBER},
        target=column(model.target),
        offset=(name, column(name)) if (name := reading.get("offset")) else None,
        layout=Layout(reading.get("separator") or separator, bool(reading.get("separator")), width),
    )
