import re
import shlex
from pathlib import Path

import pytest

from tests.cli.conftest import Command


class Fitter(Command):
    def plain(self, path, *flags):
        """The JSON of an unpenalised fit, which is saved as model.json."""
        return self.json("fit", path, "--target", "y", "--lambda", 0, "--model", "model.json", *flags)

    def advised(self, *args, choice=0):
        """The flags that a failing command suggests first, as a shell would read them."""
        message = self.error(*args)
        found = re.findall(r"(?:--[a-z-]+ (?:'[^']*'(?:\"'\"'[^']*')*|[^\s]*[^\s,.]) ?)+", message)
        return shlex.split(found[choice])


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Fitter()


@pytest.fixture
def files():
    return Path(__file__).parent / "files"
