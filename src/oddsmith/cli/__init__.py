"""The `oddsmith` command. `commands` declares the flags, and a module for each command does its work."""

import gc
import io
import os
import sys

from oddsmith.cli.commands import oddsmith


def main() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed by whatever started the process
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # λ and users' names, in any locale
    try:
        oddsmith(prog_name="oddsmith")
    finally:
        gc.freeze()  # spares the way out a last search for garbage
