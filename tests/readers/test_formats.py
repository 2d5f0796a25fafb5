"""One table, saved by other libraries in every format, reads the same."""

import bz2
import gzip
import io
import lzma
import pickle
import subprocess
import sys
import tarfile
import zipfile
from datetime import date
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from scipy.io import savemat

from oddsmith.errors import InputError
from oddsmith.readers.compression import ZSTD_MODULE
from oddsmith.readers.options import Request
from oddsmith.readers.sources import open_source
from oddsmith.readers.table_file import TableFile
from tests.readers.tables import read_table, stream_table

ROWS = [(2.125, "north", 0), (None, "south", 1), (0.1234567890123, "north", 1), (-4.0, "south", 0)]
FRAME = pd.DataFrame(ROWS, columns=["a", "site", "y"])
CSV = FRAME.to_csv(index=False).encode()
MATRIX = np.array([[1.5, 2], [3, 4], [5, 6.25]])


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def days(*ymd):
    return (date(*ymd) - date(1970, 1, 1)).days


WRITERS = {
    "Stata 114": lambda path: FRAME.to_stata(path, write_index=False),
    "Stata 118": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "SPSS": lambda path: pyreadstat.write_sav(FRAME, path),
    "SAS": lambda path: pyreadstat.write_xport(FRAME, path),
    "Feather": FRAME.to_feather,
    "Arrow stream": pl.from_pandas(FRAME).write_ipc_stream,
    "ORC": FRAME.to_orc,
    "Avro": pl.from_pandas(FRAME).write_avro,
    "JSON records": lambda path: FRAME.to_json(path, orient="records", double_precision=15, indent=1),
    "JSON lines": lambda path: FRAME.to_json(path, orient="records", lines=True, double_precision=15),
    "JSON columns": lambda path: FRAME.to_json(path, double_precision=15),
    "ARFF": lambda path: path.write_text(
        "% a comment\n@RELATION r\n@attribute a real\n"
        "@attribute site {south,north}\n@attribute y numeric\n@data\n"
        + FRAME.to_csv(index=False, header=False, na_rep="?")
    ),
    "zipped Parquet": lambda path: path.write_bytes(zipped({"t.parquet": FRAME.to_parquet()})),
}
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress, import_module(ZSTD_MODULE).compress]
COMPRESSORS.append(lambda data: zipped({"README.txt": "x", "t/data.csv": data, "__MACOSX/._data.csv": "x"}))


@pytest.mark.parametrize("kind", WRITERS)
def test_formats(tmp_path, kind):
    WRITERS[kind](path := tmp_path / "data")
    table = read_table(path)
    assert (table.frame.columns, table.frame.rows()) == (["a", "site", "y"], ROWS)
    assert read_table(path, types=table.types).frame.rows() == ROWS
    streamed = stream_table(path)
    assert streamed.frame.rows() == ROWS


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_compression(saved, compress):
    assert read_table(saved(compress(CSV))).frame.rows() == ROWS
    with pytest.raises(InputError, match="truncated or damaged"):
        read_table(saved(compress(CSV)[:-30]))


def test_arrays(tmp_path):
    savemat(tmp_path / "a.mat", {"X": MATRIX, "y": [0, 1, 1], "Xval": MATRIX})
    np.savez(tmp_path / "a.npz", X=MATRIX, y=[0, 1, 1])
    np.save(tmp_path / "a.npy", np.c_[MATRIX, [0, 1, 1]])
    savemat(tmp_path / "new.mat", {"X": MATRIX})
    for name in ("a.mat", "a.npz", "a.npy"):
        table = read_table(tmp_path / name)
        assert table.frame.to_dict(as_series=False) == {"x1": [1.5, 3, 5], "x2": [2, 4, 6.25], "y": [0, 1, 1]}
    features = {name: table.types[name] for name in ("x1", "x2")}
    assert read_table(tmp_path / "new.mat", types=features).frame.rows() == list(map(tuple, MATRIX))
    with pytest.raises(InputError, match="but no y"):
        read_table(tmp_path / "new.mat")


@pytest.mark.parametrize("write", ["to_parquet", "to_feather", "to_stata"])
def test_declared_order_is_passed_on(tmp_path, write):
    frame = pd.DataFrame(
        {"dose": pd.Categorical(["low", "high", "none"], ["none", "low", "high"]), "y": [0, 1, 1]}
    )
    getattr(frame, write)(path := tmp_path / "data")
    assert read_table(path).frame["dose"].to_list() == ["low", "high", "none"]
    assert next(TableFile(open_source(path), Request()).batches()).orders == {"dose": ("none", "low", "high")}


def test_a_number_with_a_few_labels_stays_a_number(tmp_path):
    labels = {"a": {2.125: "usual"}, "y": {0: "no", 1: "yes"}}
    pyreadstat.write_sav(FRAME, path := tmp_path / "data.sav", variable_value_labels=labels)
    assert read_table(path).frame.rows() == [(a, site, ["no", "yes"][y]) for a, site, y in ROWS]


def test_numbers_that_json_has_in_quotes(saved):
    records = FRAME.astype({"y": str}).to_json(orient="records", double_precision=15)
    assert read_table(saved(records)).frame.rows() == ROWS


def tar_of(data):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("data.csv"), io.BytesIO(data))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (pickle.dumps(ROWS), "pickle"),
        (tar_of(CSV), "tar archive"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "zip archive that holds 'a.csv', 'b.csv'"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "R data"),
        (b"SQLite format 3\0", "SQLite"),
        (b"-- a dump\nINSERT INTO t VALUES (1,'a',0);\n", "SQL statements"),
        (b"\x89HDF\r\n", "HDF5"),
        (b"MATLAB 7.3 MAT-file, Platform: posix\0", "MATLAB 7.3"),
        (FRAME.to_html().encode(), "HTML"),
        (FRAME.to_json(orient="split").encode(), "JSON"),
        (b"<stata_dta><header>", "Stata"),
    ],
    ids=range(11),
)
def test_a_format_that_is_not_read_is_named(saved, content, name):
    with pytest.raises(InputError, match=name):
        read_table(saved(content))


def test_parquet_with_integers_that_only_polars_has(tmp_path):
    pl.DataFrame({"a": pl.Series([3, 2**70], dtype=pl.Int128), "y": [0, 1]}).write_parquet(tmp_path / "data")
    assert read_table(tmp_path / "data").frame.rows() == [(3, 0), (2.0**70, 1)]


def test_times_past_the_range_of_nanoseconds():
    times = read_table(Path(__file__).parent / "files" / "int96.parquet").frame["t"].to_list()
    assert times == [days(9999, 12, 31), days(2020, 1, 1), days(1600, 1, 1), days(2021, 1, 1)]


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
def test_fixed_zones_and_periods(tmp_path, write):
    frequencies = ("M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "D", "h")
    periods = {f: pd.PeriodIndex(["2005-05-18 06:00", None, "1960-01-01"], freq=f) for f in frequencies}
    zoned = pd.to_datetime(["1970-01-02 05:30+05:30"] * 3)
    getattr(pd.DataFrame({**periods, "at": zoned}), write)(path := tmp_path / "data")
    frame = read_table(path).frame
    assert frame["at"].to_list() == [1, 1, 1]
    for name, column in periods.items():
        np.testing.assert_array_equal(
            frame[name], (column.start_time - pd.Timestamp(0)) / pd.Timedelta(days=1)
        )


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_partitioned_folders(tmp_path, suffix):
    for at, (a, site, y) in enumerate(ROWS):
        (folder := tmp_path / "run=1" / f"year={8 + at}" / f"site={site}%20end").mkdir(parents=True)
        getattr(pl.DataFrame({"a": [a or 0.0], "y": [y]}), f"write_{suffix}")(folder / f"part.{suffix}")
        (folder / "_SUCCESS").touch()
    expected = [(a or 0, 8 + at, f"{site} end", y) for at, (a, site, y) in enumerate(ROWS)]
    for given in (
        tmp_path,
        tmp_path / "**" / "*",
        sorted(tmp_path.rglob("part.*"), key=lambda p: len(str(p))),
    ):
        table = read_table(given)
        assert (table.frame.columns, sorted(table.frame.rows())) == (
            ["a", "year", "site", "y"],
            sorted(expected),
        )
    one = read_table(tmp_path / "run=1" / "year=9", types=table.types, verbatim=["site"])
    assert (one.frame.rows(), one.verbatim.rows()) == ([expected[1]], [("south end",)])


def test_dask_and_spark_folders(tmp_path, saved):
    for part in (9, 10):
        FRAME[2 * part - 18 :][:2].rename_axis("__null_dask_index__").to_parquet(
            tmp_path / f"part.{part}.parquet", index=True
        )
    saved(b"", "part.0.parquet")
    assert read_table(tmp_path).frame.rows() == ROWS
    (tmp_path / "_delta_log").mkdir()
    for given in (tmp_path, tmp_path / "*.parquet"):
        with pytest.raises(InputError, match="Delta"):
            read_table(given)


FORKING = """
import os, sys, polars
def in_child():
    if os.fork() == 0:
        from oddsmith import forking
        from oddsmith.readers import options, sources, training
        forking._PATIENCE_SECONDS = int(sys.argv[2])
        try:
            table = training.read_table(sources.open_sources(sys.argv[1]), options.Request())
            print(table.schema.rows, flush=True)
        except ValueError as error:
            print(error, flush=True)
        os._exit(0)
    os.wait()
in_child()
polars.read_csv(sys.argv[1])
sys.argv[2] = "1"
in_child()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not fork by default")
def test_a_forked_child_reads_or_says_why_not(saved):
    done = subprocess.run([sys.executable, "-c", FORKING, saved(CSV), "60"], capture_output=True, timeout=120)
    before_use, after_use = done.stdout.splitlines()
    assert before_use == b"4"
    assert b"spawn" in after_use
