"""The process in which entrants are timed: one JSON request per line in, JSON replies out."""

import ctypes
import gc
import json
import os
import signal
import sys
import time
import warnings
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks import Timed, problems
from benchmarks.entrants import ENTRANTS, Job, memory
from benchmarks.rows import ROWS

load = lru_cache(maxsize=1)(problems.load)


class OutOfTime(BaseException):
    """Not an Exception, so that no library swallows it."""


def out_of_time(*_: object) -> None:
    raise OutOfTime


def measure(run: Timed, limit: float, answer_file: str) -> dict[str, Any]:
    """Time a run. A short one is repeated, and its fastest time counts."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Memory that an earlier run freed must not hide this run's.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before, times = memory("VmRSS"), list[float]()
    while sum(times) < 0.12:
        signal.setitimer(signal.ITIMER_REAL, limit)
        try:
            start = time.perf_counter()
            answer = run()
            times.append(answer.get("seconds") or time.perf_counter() - start)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        if times[-1] > limit:  # adelie catches the alarm, and returns half a path.
            raise OutOfTime
        if len(times) == 1:
            added = answer.get("memory", memory("VmHWM") - before)
    arrays = {key: value.toarray() if sparse.issparse(value) else value for key, value in answer.items()}
    arrays = {key: np.asarray(value, float) for key, value in arrays.items() if value is not None}
    np.savez(answer_file, **arrays)
    return {
        "seconds": min(times),
        "memory": added,
        "passes": answer.get("passes") and float(answer["passes"]),
    }


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What libraries print goes to the log.
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, out_of_time)
    for line in sys.stdin:
        request = json.loads(line)
        library, _, setting = request["peer"].partition(":")
        row, entrant = ROWS[request["row"]], ENTRANTS[library]
        try:
            run = entrant.prepare(Job(row, *load(row.problem), setting, request["tol"], request["threads"]))
            with threadpool_limits(request["threads"]):
                time.sleep(0.1)  # Lets the previous process's threads stop spinning.
                print(json.dumps({"started": True}), file=replies)
                reply = measure(run, request["limit"], request["answer_file"])
            reply["version"] = (
                entrant.version() if entrant.version else f"{entrant.package} {version(entrant.package)}"
            )
        except OutOfTime:
            reply = {"failure": f"over {request['limit']:.3g} s"}
        except Exception as error:
            reply = {"failure": f"{type(error).__name__}: {error}"[:300]}
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    serve()
