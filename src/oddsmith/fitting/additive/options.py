"""The pairs and directions that the user named, checked against the columns."""

from collections.abc import Mapping
from typing import SupportsIndex

from oddsmith.errors import InputError
from oddsmith.families import Family
from oddsmith.model.spec import Spec
from oddsmith.notes import listing
from oddsmith.selection.additive.choice import Pairs, TermOptions
from oddsmith.terms.encoding import Encoding


def term_options(spec: Spec, columns: Encoding, family: Family) -> TermOptions:
    pairs = _pairs(spec, columns)
    if spec.monotone and family.width > 1:
        raise InputError("monotone needs two classes or a numeric target. Name one class with --positive.")
    if isinstance(spec.monotone, Mapping):
        return TermOptions(pairs, _directions(spec.monotone, columns), spec.steps)
    return TermOptions(pairs, spec.monotone or {}, spec.steps)


def _pairs(spec: Spec, columns: Encoding) -> Pairs:
    if spec.pairs is None:
        return 0 if spec.steps else "auto"
    if isinstance(spec.pairs, str):
        return "auto"
    if isinstance(spec.pairs, SupportsIndex):
        return int(spec.pairs)
    named = (sorted(_position(name, "pairs", columns) for name in pair) for pair in spec.pairs)
    return [*dict.fromkeys((first, second) for first, second in named)]


def _directions(monotone: Mapping[str, str], columns: Encoding) -> dict[int, int]:
    """+1 or -1, by position."""
    signs = {_position(name, "monotone", columns): 1 if way == "up" else -1 for name, way in monotone.items()}
    if unordered := [columns.name(column) for column in signs if column in columns.categories]:
        raise InputError(f"monotone names {listing(unordered)}, but only a number column has a direction.")
    return signs


def _position(name: str | int, what: str, columns: Encoding) -> int:
    """A column may be given by its position, as those of an array often are."""
    names = [columns.name(column) for column in range(columns.n_columns)]
    if name in names:
        return names.index(str(name))
    if str(name).isdecimal() and int(name) < len(names):
        return int(name)
    raise InputError(f"{what} names {name!r}, which is not among the features: {listing(names)}.")
