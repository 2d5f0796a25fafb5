"""How the command ends when it cannot go on: with one message, and no traceback."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from oddsmith.errors import InputError
from oddsmith.printable import printable

_STOPPING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Terminated(BaseException):
    """Unwinds the stack as Ctrl-C does, so that unfinished files are removed."""


def _terminate(number: int, _: object) -> NoReturn:
    raise _Terminated(number)


@contextmanager
def plain_failures() -> Iterator[None]:
    # A signal that is ignored, as under nohup, stays so.
    handled = [number for number in _STOPPING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in handled:
            signal.signal(number, _terminate)
        yield
        sys.stdout.flush()
    except InputError as error:
        _fail(f"Error: {error}", 1)
    except MemoryError:
        _fail("Error: there is not enough memory. Pass --memory to stream the rows, or use fewer terms.", 1)
    except KeyboardInterrupt:
        _fail("Interrupted.", 128 + signal.SIGINT)
    except _Terminated as stop:
        _fail("Terminated.", 128 + stop.args[0])
    except BrokenPipeError:
        _drop_output()
        sys.exit(141)  # what a shell reports for any program whose reader has had enough
    except OSError as error:
        _drop_output()
        _fail(f"Error: cannot use {error.filename or 'the output'}: {error.strerror or error}.", 1)
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):
        print(printable(message), file=sys.stderr)
    sys.exit(status)


def _drop_output() -> None:
    """Or Python would try to flush it again on the way out, and complain."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
