"""Users' text, made safe to show in a terminal."""

import re

# Control characters, line separators, lone surrogates and the marks that reverse the direction of text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """The text with every control character written as an escape, so that a terminal only shows it."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))
