import json
import subprocess
import sys

import polars as pl
import pytest
from click.testing import CliRunner

from oddsmith import examples
from oddsmith.cli.commands import oddsmith


class Command:
    """Runs `oddsmith` in this process, or with `start` in one of its own."""

    def __call__(self, *args, input=None):
        result = CliRunner().invoke(oddsmith, list(map(str, args)), input, catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result

    def json(self, *args, input=None):
        return json.loads(self(*args, "--json", input=input).stdout)

    def table(self, *args, **read):
        return pl.read_csv(self(*args).stdout_bytes, **read)

    def error(self, *args):
        """The one message of a command that must fail."""
        result = CliRunner().invoke(oddsmith, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code in (1, 2)
        (message,) = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
        assert result.stderr.endswith(message + "\n")
        return message

    def start(self, *args, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "-m", "oddsmith", *map(str, args)], **pipes | options)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command, in a folder that holds customers.csv and exams.csv."""
    monkeypatch.chdir(tmp_path)
    examples.write_csv(examples.customers(400), "customers.csv")
    examples.write_csv(examples.exams(), "exams.csv")
    return Command()


@pytest.fixture
def model(cli):
    cli("fit", "customers.csv", "--lambda", 1, "--model", "model.json", "--json")
    return "model.json"
