"""NumPy-style Parameters sections, made from a signature and from meanings that are each written once."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])

_WIDTH = 80
_STARS: dict[Any, str] = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}


class Glossary:
    """The meanings of some parameters. Each is a type and then, after a colon, a description."""

    def __init__(self, meanings: Mapping[str, str]) -> None:
        self.meanings = meanings

    def documented(self, /, **own: str) -> Callable[[Documented], Documented]:
        """Give a class's or a function's docstring a Parameters section.

        `own` holds the meanings that are particular to it.
        """

        def document(subject: Documented) -> Documented:
            if subject.__doc__:  # Python can be told to drop docstrings
                meanings, parameters = {**self.meanings, **own}, inspect.signature(subject).parameters
                entries = [
                    _entry(each, meanings[name]) for name, each in parameters.items() if name != "self"
                ]
                section = "\n".join(["Parameters", "----------", *entries])
                subject.__doc__ = _before_other_sections(section, inspect.cleandoc(subject.__doc__))
            return subject

        return document


def _entry(parameter: inspect.Parameter, meaning: str) -> str:
    kind, description = meaning.split(": ", 1)
    name = _STARS.get(parameter.kind, "") + parameter.name
    if parameter.default is not parameter.empty:
        kind += ", optional" if parameter.default is None else f", default={parameter.default!r}"
    lines = textwrap.fill(description, _WIDTH, break_on_hyphens=False)
    return f"{name} : {kind}\n" + textwrap.indent(lines, "    ")


def _before_other_sections(section: str, docstring: str) -> str:
    paragraphs = docstring.split("\n\n")
    first = next((at for at, text in enumerate(paragraphs) if "\n---" in text), len(paragraphs))
    return "\n\n".join([*paragraphs[:first], section, *paragraphs[first:]])
