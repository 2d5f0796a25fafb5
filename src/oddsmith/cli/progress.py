"""Progress on standard error: a bar in a terminal, else a line now and then. Quick work shows none."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from oddsmith.cli.terminal import tell

_SECONDS_TO_BAR = 1.0
_SECONDS_PER_FRAME = 0.1
_SECONDS_PER_LINE = 10.0


@dataclass
class Progress:
    """The work sets these, and a thread of its own shows them."""

    stage: str
    total_rows: int | None = None
    passes: int = 0
    rows: int = 0
    cost: float | None = None
    logs_steps: bool = False
    """Whether passes are so dear that the first cost gets a line at once."""

    def begin(self, stage: str) -> None:
        self.stage, self.cost = stage, None

    def on_rows(self, passes: int, rows: int) -> None:
        self.passes, self.rows = passes, rows

    def on_step(self, passes: int, rows: int, cost: float) -> None:
        self.passes, self.rows, self.cost = passes, rows, cost
        if self.logs_steps and not sys.stderr.isatty():
            self.logs_steps = False
            tell(str(self))

    def __str__(self) -> str:
        parts = []
        if self.passes:
            parts.append(f"pass {self.passes:,}")
        if self.rows:
            parts.append(f"{self.rows:,} rows")
        if (cost := self.cost) is not None:  # read once, as another thread sets it
            parts.append(f"cost {cost:.7g}")
        return f"{self.stage}: {', '.join(parts)}" if parts else self.stage


@contextmanager
def showing_progress(stage: str, wanted: bool = True) -> Iterator[Progress]:
    progress, done = Progress(stage), threading.Event()
    if not wanted:
        yield progress
        return
    painter = threading.Thread(target=_draw_bar if sys.stderr.isatty() else _log_lines, args=(progress, done))
    painter.start()
    try:
        yield progress
    finally:
        done.set()
        painter.join()


def _log_lines(progress: Progress, done: threading.Event) -> None:
    with suppress(OSError):
        while not done.wait(_SECONDS_PER_LINE):
            tell(str(progress))


def _draw_bar(progress: Progress, done: threading.Event) -> None:
    if done.wait(_SECONDS_TO_BAR):
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.BarColumn(20), bars.TimeElapsedColumn(), bars.TextColumn("{task.description}")
    bar = bars.Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )
    with suppress(OSError), bar:
        task = bar.add_task(str(progress), total=None)
        while not done.wait(_SECONDS_PER_FRAME):
            # A bar that was full would stop the clock, and more passes may follow.
            total = progress.total_rows and progress.total_rows + 1
            bar.update(task, description=str(progress), total=total, completed=progress.rows, refresh=True)
