"""The `oddsmith` command. `commands` declares the flags, and a module for each command does its work."""

import gc
import io
import sys

from oddsmith.cli.commands import oddsmith


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # λ and users' names, in any locale
    try:
        oddsmith(prog_name="oddsmith")
    finally:
        gc.freeze()  # spares the way out a last search for garbage
