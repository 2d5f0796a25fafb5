"""Other fonts, for the characters that Matplotlib's own lacks."""

from functools import cache

from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager, get_font
from matplotlib.text import Text


def add_fallback_fonts(figure: Figure) -> None:
    """Without this, a name in Chinese, say, is drawn as empty boxes."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            own = get_font(findfont(text.get_fontproperties()))
            lacking = [
                letter for letter in text.get_text() if letter != "\n" and not own.get_char_index(ord(letter))
            ]
            if families := [family for family in map(_family_with, lacking) if family]:
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))


@cache
def _family_with(letter: str) -> str | None:
    for font in fontManager.ttflist:
        is_plain = font.style == "normal" and font.weight == 400 and not font.name.startswith("Last Resort")
        try:
            if is_plain and get_font(font.fname).get_char_index(ord(letter)):
                return font.name
        except (OSError, RuntimeError):  # listed once, but since removed or not scalable
            continue
    return None
