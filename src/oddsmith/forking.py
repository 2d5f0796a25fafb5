"""Polars' threads do not survive a fork, and a child that needs them would wait for ever."""

import io
import os
import threading
from contextlib import suppress
from functools import cache

import polars as pl

from oddsmith.errors import InputError

_IMPORTED_IN = os.getpid()
_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC
_PATIENCE_SECONDS = 5  # a thousand times what the trial takes


def require_working_threads() -> None:
    if not _threads_work(os.getpid()):
        raise InputError(
            "Files and formatted text cannot be read in this process: it was forked after Polars had "
            "been used, and Polars' threads do not survive a fork. "
            "Start processes with multiprocessing.get_context('spawn')."
        )


@cache
def _threads_work(pid: int) -> bool:
    """Nothing tells whether the parent had started the threads, so a forked process tries them."""
    if pid == _IMPORTED_IN and not _was_forked():
        return True
    trial = threading.Thread(target=_use_every_pool, daemon=True)
    trial.start()
    trial.join(_PATIENCE_SECONDS)
    return not trial.is_alive()


def _was_forked() -> bool:
    with suppress(OSError), open("/proc/self/stat", "rb") as status:
        return bool(int(status.read().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)
    return False


def _use_every_pool() -> None:
    content = io.BytesIO()
    pl.read_csv(b"a,b\n1,2\n").write_parquet(content)
    pl.scan_parquet(content.getvalue()).collect()
