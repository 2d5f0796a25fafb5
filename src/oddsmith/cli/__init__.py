"""The `oddsmith` command. `commands` declares the flags, and a module for each command does its work."""

import gc
import io
import os
import sys

from oddsmith.cli.commands import oddsmith
from oddsmith.printable import SPELLED_OUT


def main() -> None:
    # OpenBLAS's idle threads would spin for a tenth of a second as NumPy loads, and again for SciPy.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whatever started the process
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
        if mode == "w" and isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors=SPELLED_OUT)  # λ and users' names, in any locale
    try:
        oddsmith(_arguments(), prog_name="oddsmith")
    finally:
        gc.freeze()  # spares the way out a last search for garbage


def _arguments() -> list[str]:
    """As typed, but for the home folder, which Windows' shells leave as ~.

    Left to read them there, click would turn the ? of `--na ?` into file names. The readers expand DATA.
    """
    return [os.path.expanduser(word) if word[:2] in ("~/", "~\\") else word for word in sys.argv[1:]]
