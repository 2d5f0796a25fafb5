"""Finds or installs each entrant, and runs it in a worker process that can be cut off."""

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

from benchmarks import CACHE, ROOT, Unavailable
from benchmarks.entrants import ENTRANTS

# The first two pin OpenBLAS to slower kernels; the last would make every process compile its imports.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


@cache
def interpreter(packages: tuple[str, ...]) -> str:
    """This Python if it has the package, or else one in an environment of its own. This one never changes."""
    with suppress(metadata.PackageNotFoundError):
        metadata.version(packages[0])
        return sys.executable
    if packages[0] == "oddsmith":
        raise Unavailable("oddsmith is not installed")
    folder = CACHE / "envs" / packages[0]
    python = str(folder / "bin" / "python")
    if not (folder / "ready").exists():
        print(f"Installing {packages[0]}", file=sys.stderr)
        uv = shutil.which("uv")
        install = (
            [uv, "pip", "install", "--compile-bytecode", "-p", python]
            if uv
            else [python, "-m", "pip", "install"]
        )
        for command in (
            [sys.executable, "-m", "venv", str(folder)],
            [*install, *packages, "scipy", "threadpoolctl"],
        ):
            if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                raise Unavailable(f"{packages[0]} did not install: {done.stderr.strip()[-200:]}")
        (folder / "ready").touch()
    return python


class Arena:
    """Keeps one worker per environment, and another for oddsmith, so that imports are paid for once."""

    def __init__(self) -> None:
        self.workers: dict[str, subprocess.Popen[bytes]] = {}
        self.scratch = tempfile.TemporaryDirectory()

    def run(self, row: str, peer: str, tol: float, threads: int | None, limit: float) -> dict[str, Any]:
        """The worker's measurements and `answer`, or else a `failure`."""
        python = interpreter(ENTRANTS[peer.partition(":")[0]].packages)
        key = peer if peer == "oddsmith" else python
        worker = self.workers.get(key) or self.workers.setdefault(key, self._start(python))
        assert worker.stdin and worker.stdout
        answer_file = str(Path(self.scratch.name) / "answer.npz")
        request = {"row": row, "peer": peer, "tol": tol, "threads": threads, "limit": limit}
        worker.stdin.write(json.dumps(request | {"answer_file": answer_file}).encode() + b"\n")
        reply: dict[str, Any] = {}
        for patience in (600, limit + 1.5):  # The set-up, then a run that may be deaf to its alarm.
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

    def _start(self, python: str) -> subprocess.Popen[bytes]:
        variables = {name: value for name, value in os.environ.items() if name not in UNSET}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with (CACHE / "workers.log").open("a") as log:
            command = [python, "-m", "benchmarks.worker"]
            return subprocess.Popen(command, cwd=ROOT, env=variables, stderr=log, process_group=0, **pipes)

    def _stop(self, key: str) -> None:
        with self.workers.pop(key) as worker, suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
