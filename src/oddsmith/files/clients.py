"""Clients of a Dask cluster: one that is running, or one that is started on this machine."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any

from oddsmith.errors import InputError

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


@contextmanager
def local_client(workers: int) -> Iterator[Any]:
    """A client of worker processes that share this machine's cores, and listen on loopback alone."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        # Dask would serve its status pages on a port of their own, even without a dashboard.
        settings: dict[str, Any] = {f"distributed.{part}.http.routes": [] for part in ("scheduler", "worker")}
        settings["temporary-directory"] = stack.enter_context(TemporaryDirectory(prefix="oddsmith-"))
        stack.enter_context(dask.config.set(settings))
        with _ctrl_c_ignored():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=max(1, CPU_COUNT // workers),
                memory_limit=0,  # files differ in size, and a worker past an equal share would pause for ever
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            stack.enter_context(cluster)
        yield stack.enter_context(Client(cluster, set_as_default=False))


@contextmanager
def _ctrl_c_ignored() -> Iterator[None]:
    """Processes started meanwhile ignore it for good, and so leave it to this one to stop them quietly."""
    with ExitStack() as stack:
        with suppress(ValueError):  # only the main thread may set a handler
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


@contextmanager
def connected_client(address: str) -> Iterator[Any]:
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). "
            "Give an address such as tcp://HOST:8786, or 'local' to start one."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The scheduler at {address!r} had no worker for {_WORKER_SECONDS} seconds. Start some."
            ) from error
        yield client
