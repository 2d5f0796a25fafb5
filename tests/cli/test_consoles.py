"""What Windows does to a command: a narrow encoding, and patterns that no shell has expanded."""

import gc
import io
import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import click
import numpy as np
import polars as pl
import pytest

from oddsmith import LogisticRegression, evaluate, examples, fit_files
from oddsmith.cli import main
from oddsmith.cli.commands import oddsmith
from oddsmith.notes import Note


def run_in_cp1252(monkeypatch, *args):
    """What the command writes to standard output and standard error."""
    streams = [io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2)]
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as ending:
        for name, value in (("stdout", streams[0]), ("stderr", streams[1]), ("argv", ["oddsmith", *args])):
            patch.setattr(sys, name, value)
        patch.setattr(gc, "freeze", lambda: None)
        main()
    out, err = (stream.buffer.getvalue().decode("cp1252") for stream in streams)
    assert ending.value.code == 0, err
    return out, err


def test_help_spells_out_its_symbols(monkeypatch):
    pages = {name: run_in_cp1252(monkeypatch, name, "--help")[0] for name in oddsmith.commands}
    assert "The penalty lambda." in pages["fit"]
    assert [name for name, page in pages.items() if "\\u" in page] == []


def test_results_spell_out_their_symbols(cli, monkeypatch):
    for flags in (["--linear"], ["--lr-tests"]):
        shown = "".join(run_in_cp1252(monkeypatch, "fit", "exams.csv", *flags))
        assert "written exam" in shown and "\\u" not in shown


@pytest.mark.parametrize(("encoding", "symbol"), [("cp1252", "lambda"), ("ascii", "lambda"), ("utf-8", "λ")])
def test_a_summary_prints_in_any_encoding(monkeypatch, encoding, symbol):
    exams, stream = examples.exams(), io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    model = LogisticRegression().fit(pl.DataFrame(exams.X, ["年齢", "größe"]), exams.y)
    monkeypatch.setattr(sys, "stdout", stream)
    print(model.summary())
    shown = stream.buffer.getvalue().decode(encoding)
    assert symbol in shown and "年齢".encode(encoding, "backslashreplace").decode(encoding) in shown


def test_every_result_prints_in_a_narrow_encoding(tmp_path, monkeypatch):
    exams, path = examples.exams(), tmp_path / "exams.csv"
    table = pl.DataFrame(exams.X, ["年齢", "größe"]).with_columns(結果=np.array(["否", "是"])[exams.y])
    table.write_csv(path)
    tuned = fit_files(path, linear=True, held_out=True, penalty_factor={"年齢": 2})
    additive, evaluation = fit_files(path), evaluate(tuned, table)
    results = [tuned, tuned.model_, tuned.assessment_, tuned.search_, additive.summary(), evaluation]
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", stream)
    print(*results, tuned.assessment_.verdict, evaluation.curves, Note("λ"))
    assert "with lambda chosen again" in stream.buffer.getvalue().decode("cp1252")


def test_windows_leaves_a_marker_alone_and_still_reads_a_pattern(cli, monkeypatch):
    Path("a").touch()  # which ? would match
    Path("part-1.csv").write_text("x,y\n" + "1,0\n2,1\n?,0\n3,0\n4,1\n" * 4)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, os.getcwd())
    flags = "--na", "?", "--lambda", "1"
    shown, notes = run_in_cp1252(monkeypatch, "fit", "~/part-*.csv", *flags, "--json")
    assert json.loads(shown)["terms"] == cli.json("fit", "part-1.csv", *flags)["terms"], notes
