"""How the command ends when it cannot go on: with one message, and no traceback."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import NoReturn

from oddsmith.errors import InputError, PointingError
from oddsmith.printable import printable

_STOPPING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_SECONDS_TO_TIDY = 2.0


@dataclass
class _Stopper:
    """Every signal to stop unwinds the stack as Ctrl-C does, so that unfinished files are removed."""

    number: int = signal.SIGINT
    deaf_until: float = -inf

    def __call__(self, number: int, _: object) -> None:
        # Signals often come in pairs, and Polars raises for Ctrl-C itself. Tidying must go on regardless.
        if monotonic() > self.deaf_until:
            self.number, self.deaf_until = number, monotonic() + _SECONDS_TO_TIDY
            if not isinstance(sys.exception(), KeyboardInterrupt):
                raise KeyboardInterrupt


@contextmanager
def plain_failures() -> Iterator[None]:
    stopper, usual = _Stopper(), (signal.SIG_DFL, signal.default_int_handler)
    # A signal that is ignored, as under nohup, stays so.
    replaced = {n: signal.signal(n, stopper) for n in _STOPPING_SIGNALS if signal.getsignal(n) in usual}
    try:
        yield
        sys.stdout.flush()
    except PointingError as error:
        message, *shown = str(error).rsplit("\n", 2)
        _fail(f"Error: {message}", 1, *shown)
    except InputError as error:
        _fail(f"Error: {error}", 1)
    except MemoryError:
        _fail("Error: there is not enough memory. Pass --memory to stream the rows, or use fewer terms.", 1)
    except KeyboardInterrupt:
        replaced.clear()  # the stopper stays, to see the process out
        _fail("Interrupted." if stopper.number == signal.SIGINT else "Terminated.", 128 + stopper.number)
    except BrokenPipeError:
        _drop_output()
        sys.exit(141)  # what a shell reports for any program whose reader has had enough
    except OSError as error:
        _drop_output()
        place = error.filename or "the output"
        _fail(f"Error: cannot use {place}: {error.strerror}." if error.strerror else f"Error: {error}", 1)
    finally:
        for number, handler in replaced.items():
            signal.signal(number, handler)


def _fail(message: str, status: int, *more: str) -> NoReturn:
    with suppress(OSError):
        print(*map(printable, (message, *more)), sep="\n", file=sys.stderr)
    sys.exit(status)


def _drop_output() -> None:
    """Or Python would try to flush it again on the way out, and complain."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
