"""Users' text, made safe to show in a terminal."""

import codecs
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type[Any])

LINE_WIDTH = 110
"""Where prose is wrapped in a terminal."""

# Control characters, line separators, lone surrogates and the marks that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SPELLINGS = {"λ": "lambda", "α": "alpha", "χ": "chi", "χ²": "chi2", "≥": ">=", "≤": "<=", "−": "-"}

SPELLED_OUT = "oddsmith.spelled_out"
"""The name of `spelled_out`, for a stream's `errors`."""


def printable(text: object) -> str:
    """The text with every control character written as an escape, so that a terminal only shows it."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def spelled_out(error: UnicodeError) -> tuple[str | bytes, int]:
    """For what an encoding lacks: our own symbols in words, and anything else as an escape."""
    assert isinstance(error, UnicodeEncodeError)
    spelling = _SPELLINGS.get(error.object[error.start : error.end])
    return (spelling, error.end) if spelling else codecs.backslashreplace_errors(error)


codecs.register_error(SPELLED_OUT, spelled_out)


def for_console(text: object) -> str:
    return encodable(printable(text))


def encodable(text: str) -> str:
    """In the characters that standard output has. Windows gives a pipe only cp1252."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, SPELLED_OUT).decode(encoding)


def prints_on_any_console(cls: Class) -> Class:
    """For a class that users are given, whose repr may hold λ or their own names in any script."""
    plain_repr: Callable[..., str] = cls.__repr__
    cls.__repr__ = lambda self, **options: encodable(plain_repr(self, **options))
    return cls
