"""Whatever goes wrong, there is one message, and nothing is lost or left behind."""

import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner

from oddsmith import examples
from oddsmith.cli.commands import oddsmith

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"a,b,y\n", "no rows"),
        (b"a,b,y\n1,2,0\n", "one class"),
        (random.Random(0).randbytes(5000), "not UTF-8"),
        (b"y\n1\n0\n1\n", "no column to use"),
        (b"a,y\n" + b"1,0\n2,1\n" * 20 + b"1O,1\n", "row 41 (line 42), column 'a': '1O'"),
        (b"a,y\n1,0\ninf,1\n", "infinite"),
    ],
)
def test_bad_files(cli, content, words):
    Path("bad.csv").write_bytes(content)
    message = cli.error("fit", "bad.csv")
    assert words in message
    assert "bad.csv" in message


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit absent.csv", "absent.csv"),
        ("fit customers.csv --target lefft", "Did you mean 'left'?"),
        ("fit customers.csv --target customer_id", "400"),
        ("fit customers.csv --missing error", "customers.csv, row"),
        ("fit customers.csv --weight age", "column 'age' is empty"),
        ("fit customers.csv --degree 200", "terms"),
        ("fit customers.csv --class-weight maybe=2", "not a label"),
        ("fit customers.csv --target bill --firth", "needs classes"),
        ("fit absent.csv --lambda -1", "0 or more"),
        ("fit absent.csv --lambda nan", "0 or more"),
        ("fit absent.csv --lambda 1 --profile", "--lambda 0"),
        ("fit absent.csv --solver newton --learning-rate 1", "--solver gd"),
        ("fit absent.csv --memory 500", "unit"),
        ("fit absent.csv --error-costs 5", "two numbers"),
        ("fit absent.csv --penalty-factor age", "NAME=NUMBER"),
        ("fit absent.csv --model nowhere/model.json", "Cannot write nowhere/model.json"),
        ("fit absent.csv --report .", "folder"),
        ("fit customers.csv --model ./customers.csv", "also an input"),
        ("fit customers.csv --model same --report same", "two outputs"),
        ("predict model.json customers.csv -o model.json", "also an input"),
        ("predict model.json exams.csv", "no column 'age'"),
        ("predict model.json customers.csv --threshold 50", "from 0 to 1"),
        ("predict customers.csv model.json", "not an oddsmith model"),
        ("predict absent.json customers.csv", "fit --model"),
        ("plot model.json customers.csv -o picture.doc", "picture.doc"),
    ],
)
def test_bad_commands_change_no_file(cli, model, line, words):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert words in cli.error(*line.split())
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


CELLS = [
    "",
    "1",
    "0",
    "2.5",
    "1,5",
    "1.234",
    "-3",
    "1e400",
    "1e200",
    "NA",
    "nan",
    "?",
    "true",
    "a",
    "A ",
    "é",
    '"',
]
CELLS += ['"x""y"', "01/02/2024", "2024-02-30", "2024-01-31", "12:30", "$5", "7%", "9" * 25, "\0", "\n", "=1"]


@pytest.mark.parametrize("seed", range(4))
def test_random_cells_give_a_model_that_reads_them_or_a_message(cli, seed):
    chance, fitted = random.Random(seed), 0
    for _ in range(25):
        pools = [chance.sample(CELLS, chance.randint(1, 3)) for _ in range(chance.randint(1, 3))] + ["01"]
        rows = [[chance.choice(pool) for pool in pools] for _ in range(chance.choice([2, 5, 40]))]
        header = [[f"c{at}" for at in range(len(pools))]] * chance.randint(0, 1)
        Path("any.csv").write_text("\n".join(map(chance.choice(",;\t").join, header + rows)), "utf-8")
        line = "fit any.csv --lambda 1 --json --model model.json"
        result = CliRunner().invoke(oddsmith, line, catch_exceptions=False)
        if result.exit_code:
            assert result.stderr.startswith("Error: ")
        else:
            fitted += 1
            assert cli.table("predict", "model.json", "any.csv").null_count().sum_horizontal().item() == 0
    assert fitted


@posix_only
def test_a_closed_pipe_is_quiet(cli, model):
    with cli.start("predict", model, "customers.csv") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_old_output(cli, model, stop):
    Path("out").mkdir()
    Path("out/scored.csv").write_text("old")
    os.mkfifo("slow.csv")
    with cli.start("predict", model, "slow.csv", "-o", "out/scored.csv") as process, open("slow.csv", "w"):
        # The pipe opens only once the command reads it, with the new output begun.
        assert len(os.listdir("out")) == 2
        process.send_signal(stop)
        assert process.wait(30) == 128 + stop
        assert len(process.stderr.read().splitlines()) == 1
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"scored.csv": "old"}


@posix_only
def test_a_full_scratch_disk(cli, model):
    import resource

    examples.write_csv(examples.customers(20_000), "many.csv")
    Path("scratch").mkdir()
    before = Path(model).read_bytes()
    line = ["fit", "many.csv", "--memory", "1MB", "--model", model]
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))}
    with cli.start(*line, env=os.environ | {"TMPDIR": "scratch"}, **limit) as process:
        (message,) = process.communicate()[1].decode().splitlines()
    assert (process.returncode, "set TMPDIR" in message) == (1, True)
    assert (os.listdir("scratch"), Path(model).read_bytes()) == ([], before)


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", {"numpy", "polars", "rich"}),
        ("fit exams.csv", {"scipy", "sklearn", "numba", "pandas", "pyarrow", "matplotlib", "jinja2"}),
        ("fit exams.csv --json", {"oddsmith.terms.formula", "oddsmith.solvers.l1", "oddsmith.explanation"}),
    ],
)
def test_small_jobs_import_nothing_slow(cli, line, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "oddsmith", *line.split()]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert not imported & unwanted


def test_an_estimator_imports_nothing_that_only_files_and_pictures_need():
    script = "import sys, oddsmith; oddsmith.LogisticRegression; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert {"sklearn", "polars", "matplotlib", "numba", "click"} & {*imported.stdout.split()} == {"sklearn"}


def test_labels_in_another_coding_are_refused(cli):
    cli("fit", "exams.csv", "--lambda", 1, "--model", "model.json")
    pl.read_csv("exams.csv").with_columns(pl.col("admitted") + 1).write_csv("recoded.csv")
    assert "--map" in cli.error("evaluate", "model.json", "recoded.csv")
    mapped = cli.json(
        "evaluate", "model.json", "recoded.csv", "--map", "admitted:1=0", "--map", "admitted:2=1"
    )
    assert mapped["auc"] == cli.json("evaluate", "model.json", "exams.csv")["auc"]
