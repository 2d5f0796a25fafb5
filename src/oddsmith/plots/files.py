"""Figures to files."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from oddsmith.atomic import replacing
from oddsmith.errors import InputError
from oddsmith.plots.fonts import add_fallback_fonts
from oddsmith.plots.parameters import documented


@documented()
def check_format(path: str | os.PathLike[str]) -> str:
    """The format that the file's name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot tell what kind of picture {path} is. End its name in .png, .svg or .pdf.")
    return suffix[1:]


@documented(
    figure="Figure, Axes or list of Axes: What a plot returned.", dpi="float: The dots per inch of a PNG."
)
def save(figure: Any, path: str | os.PathLike[str], dpi: float = 150) -> None:
    """Write a figure, or the figure of what a plot returned. The file is replaced whole or not at all."""
    kind = check_format(path)
    if not isinstance(figure, Figure):
        figure = np.ravel(figure)[0].get_figure(root=True)
    add_fallback_fonts(figure)
    with replacing(path) as draft:
        figure.savefig(draft, format=kind, dpi=dpi, bbox_inches="tight")
