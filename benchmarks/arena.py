"""Finds or installs each entrant, and runs it in a worker process that can be cut off."""

import compileall
import hashlib
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from packaging.requirements import Requirement

from benchmarks import CACHE, ROOT, Unavailable
from benchmarks.entrants import ENTRANTS, Entrant

# The first two pin OpenBLAS to slower kernels; the last would make every process compile its imports.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


# Set it where a peer needs a newer Python than this one, as scikit-learn 1.10 needs 3.12.
PEER_PYTHON = os.environ.get("ODDSMITH_PEER_PYTHON", sys.executable)


@cache
def interpreter(entrant: Entrant) -> str:
    """This Python if it has the package, or else one in an environment of its own. This one never changes."""
    with suppress(metadata.PackageNotFoundError):
        if metadata.version(entrant.package) in Requirement(entrant.packages[0]).specifier:
            return sys.executable
    if entrant.package == "oddsmith":
        raise Unavailable("oddsmith is not installed")
    folder = CACHE / "envs" / entrant.package
    python = str(folder / "bin" / "python")
    if not (folder / "ready").exists():
        print(f"Installing {entrant.package}", file=sys.stderr)
        uv = shutil.which("uv")
        install = (
            [uv, "pip", "install", "--compile-bytecode", "-p", python]
            if uv
            else [python, "-m", "pip", "install"]
        )
        for command in (
            [PEER_PYTHON, "-m", "venv", str(folder)],
            [*install, *entrant.packages, "scipy", "threadpoolctl"],
        ):
            if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                raise Unavailable(f"{entrant.package} did not install: {done.stderr.strip()[-200:]}")
        (folder / "ready").touch()
    return python


def fingerprint(tree: Path) -> str:
    """Changes whenever the source of that checkout does."""
    sources = b"".join(path.read_bytes() for path in sorted((tree / "src").rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]


def compiled_source(tree: Path) -> Path:
    """A checkout's source with its bytecode. Any other than this one is copied, so as to stay untouched."""
    source = tree / "src"
    if tree != ROOT and not (source := CACHE / "commits" / fingerprint(tree)).exists():
        shutil.copytree(tree / "src", source)
    compileall.compile_dir(source, quiet=2)
    return source


class Arena:
    """Keeps one worker per environment, and per checkout of oddsmith, so that imports are paid for once.

    The entrant "oddsmith" is this checkout, and "oddsmith:PATH" is another.
    """

    def __init__(self) -> None:
        self.workers: dict[str, subprocess.Popen[bytes]] = {}
        self.scratch = tempfile.TemporaryDirectory()

    def run(self, row: str, peer: str, tol: float, threads: int | None, limit: float) -> dict[str, Any]:
        """The worker's measurements and `answer`, or else a `failure`."""
        library, _, setting = peer.partition(":")
        python = interpreter(ENTRANTS[library])
        key, tree = (peer, Path(setting or ROOT)) if library == "oddsmith" else (python, None)
        worker = self.workers.get(key) or self.workers.setdefault(key, self._start(python, tree))
        assert worker.stdin and worker.stdout
        answer_file = str(Path(self.scratch.name) / "answer.npz")
        request = {"row": row, "peer": peer, "tol": tol, "threads": threads, "limit": limit}
        worker.stdin.write(json.dumps(request | {"answer_file": answer_file}).encode() + b"\n")
        reply: dict[str, Any] = {}
        for patience in (600, limit + 0.7):  # The set-up, then a run that may be deaf to its alarm.
            answered = select.select([worker.stdout], [], [], patience)[0]
            if not (line := answered and worker.stdout.readline()):
                self._stop(key)
                return {"failure": "its process died" if answered else f"over {limit:.3g} s"}
            reply = dict(json.loads(line))
            if "failure" in reply:
                if row == "cluster":  # Its tasks would go on running.
                    self._stop(key)
                return reply
        with np.load(answer_file) as answer:
            return reply | {"answer": dict(answer)}

    def clear(self) -> None:
        """Stop every worker, with any cluster that it started."""
        for key in list(self.workers):
            self._stop(key)

    def _start(self, python: str, tree: Path | None) -> subprocess.Popen[bytes]:
        variables = {name: value for name, value in os.environ.items() if name not in UNSET}
        variables["PYTHONPATH"] = str(compiled_source(tree)) if tree else ""
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with (CACHE / "workers.log").open("a") as log:
            command = [python, "-m", "benchmarks.worker"]
            return subprocess.Popen(command, cwd=ROOT, env=variables, stderr=log, process_group=0, **pipes)

    def _stop(self, key: str) -> None:
        with self.workers.pop(key) as worker, suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
