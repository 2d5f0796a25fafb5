"""The benchmark suite. Run `python -m benchmarks --help` from the repository root."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "oddsmith-benchmarks"


class Unavailable(Exception):
    """A row's data or a peer is missing here. The message is the reason."""
