"""`oddsmith demo`: the other commands, run on a made-up table."""

import shlex
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

from oddsmith import examples, plots
from oddsmith.cli.terminal import show_text
from oddsmith.errors import InputError

_NAME = "oddsmith-demo"


def run(given: str | None, main: Callable[..., object]) -> None:
    folder = _new_folder() if given is None else _empty_folder(Path(given))
    old, new, model, report, scored = (
        str(folder / name)
        for name in ("customers.csv", "new-customers.csv", "model.json", "report.html", "scored.csv")
    )
    table = examples.customers(5000, bends=True)
    examples.write_csv(table, old)
    examples.write_csv(examples.customers(500, seed=1, bends=True), new)
    show_text("These customers are made up. Which of them will leave?")
    for command in (
        ["fit", old, "--model", model, "--report", report],
        ["evaluate", model, new],
        ["predict", model, new, "--keep", next(iter(table)), "-o", scored],
    ):
        show_text(f"$ oddsmith {shlex.join(command)}")
        sys.stdout.flush()
        main(command, "oddsmith", standalone_mode=False)
    pictures = {folder / f"{stem}.png": figure for stem, figure in plots.demo_figures().items()}
    for path, figure in pictures.items():
        plots.save(figure, path)
    show_text("", "Pictures of the ideas behind it:", *(f"  {path}" for path in pictures))
    show_text(f"Everything is in {folder.resolve()}. Open report.html in a browser.")


def _new_folder() -> Path:
    """Never one that exists, whose files may be the user's by now."""
    for number in count(1):
        folder = Path(_NAME if number == 1 else f"{_NAME}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        except OSError:
            break
        return folder
    return Path(mkdtemp(prefix=f"{_NAME}-"))


def _empty_folder(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise InputError(f"{folder} has files in it, which the demo could replace. Name a new folder.")
    return folder.resolve()
