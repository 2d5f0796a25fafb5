"""Redraw docs/figures by running the manual's own examples: `python docs/draw_figures.py`."""

import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

DOCS = Path(__file__).resolve().parent


def redraw(page: Path) -> None:
    text, names = page.read_text(encoding="utf-8"), {"__name__": "example"}
    with TemporaryDirectory() as folder, chdir(folder):
        for code in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            exec(code, names)
        for name in re.findall(r"\]\(figures/(.*?\.png)\)", text):
            with Image.open(name) as picture:  # a palette makes the file a third of the size
                small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
                small.save(DOCS / "figures" / name, optimize=True)


if __name__ == "__main__":
    (DOCS / "figures").mkdir(exist_ok=True)
    for name in ("tutorial.md", "plots.md", "statistics.md"):
        redraw(DOCS / name)
