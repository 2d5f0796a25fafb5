"""The benchmark suite. Run `python -m benchmarks --help` from the repository root."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "oddsmith-benchmarks"

Answer = dict[str, Any]
Timed = Callable[[], Answer]
"""What an entrant returns once it is set up. Only this call is timed."""


class Unavailable(Exception):
    """A row's data or a peer is missing here. The message is the reason."""
