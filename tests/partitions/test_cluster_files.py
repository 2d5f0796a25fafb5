"""Files that a cluster's workers read for themselves."""

import io
import json
import os
import socket
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from http.client import HTTPConnection

import numpy as np
import polars as pl
import psutil
import pytest
from numpy.testing import assert_allclose

from oddsmith import fit_files
from oddsmith.errors import InputError
from oddsmith.files import clients, on_cluster
from oddsmith.files.opening import open_data
from oddsmith.readers.sources import open_source


@pytest.fixture(scope="module")
def frame():
    """Sorted by label, with a level and some missing cells that only the last rows have."""
    rng, n = np.random.default_rng(0), 900
    x = rng.normal(size=n)
    table = pl.DataFrame(
        {
            "x": x,
            "town": rng.choice(["Bath", "Hull"], n),
            "w": rng.integers(1, 4, n),
            "label": np.where(x + rng.logistic(size=n) > 0, "yes", "no"),
        }
    ).sort("label")
    late = pl.int_range(n) >= 880
    return table.with_columns(
        town=pl.when(late).then(pl.lit("York")).otherwise("town"), x=pl.when(~late).then("x")
    )


def write_parts(frame, folder, suffix):
    for at, (start, length) in enumerate([(0, 300), (300, 0), (300, 1), (301, 599)]):
        getattr(frame.slice(start, length), f"write_{suffix}")(folder / f"part-{at}.{suffix}")
    return folder / f"part-*.{suffix}"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_fit_on_a_cluster_matches_memory(cluster, frame, tmp_path, suffix):
    parts = write_parts(frame, tmp_path, suffix)
    expected = fit_files(parts, lambda_=1, weight="w")
    found = fit_files(parts, lambda_=1, weight="w", scheduler=cluster.scheduler.address)
    assert found.terms_ == expected.terms_
    assert found.model_.record.notes == expected.model_.record.notes
    assert found.model_.record.cost == pytest.approx(expected.model_.record.cost, rel=1e-9)
    assert_allclose(found.coef_, expected.coef_, atol=1e-7)


def test_the_command_line_starts_a_cluster_of_its_own(frame, tmp_path):
    parts = write_parts(frame, tmp_path, "csv")
    command = [
        sys.executable,
        "-m",
        "oddsmith",
        "fit",
        parts,
        "--lambda",
        "1",
        "--scheduler",
        "local",
        "--json",
    ]
    (scratch := tmp_path / "scratch").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment, timeout=120)
    assert not list(scratch.iterdir())
    assert json.loads(done.stdout)["cost"] == pytest.approx(
        fit_files(parts, lambda_=1).model_.record.cost, rel=1e-9
    )
    assert "distributed" not in done.stderr


def test_a_local_cluster_listens_on_loopback_alone_and_has_no_dashboard(cluster):
    processes = [psutil.Process(), *map(psutil.Process, cluster.run(lambda: psutil.Process().pid).values())]
    sockets = [found for process in processes for found in process.net_connections()]
    assert {found.laddr.ip for found in sockets if found.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    for page in ("/status", "/info/main/workers.html"):
        with closing(HTTPConnection("127.0.0.1", cluster.cluster.scheduler.http_server.port)) as connection:
            connection.request("GET", page)
            assert connection.getresponse().status == 404


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path, frame: path.write_bytes(path.read_bytes()[:-40]), "part-3"),
        (lambda path, frame: frame.drop("town").write_parquet(path), "part-3.*town|town.*part-3"),
        (lambda path, frame: frame.with_columns(x=np.inf).write_parquet(path), r"part-3.parquet, row 1\b"),
    ],
    ids=["truncated", "other columns", "infinite cell"],
)
def test_a_bad_part_is_named(cluster, frame, tmp_path, damage, message):
    parts = write_parts(frame, tmp_path, "parquet")
    damage(tmp_path / "part-3.parquet", frame)
    with pytest.raises(InputError, match=message):
        fit_files(parts, lambda_=1, scheduler=cluster.scheduler.address)


def test_what_workers_cannot_read_is_refused(cluster, frame, tmp_path):
    frame.write_csv(tmp_path / "rows.csv")
    file, address = open_source(tmp_path / "rows.csv"), cluster.scheduler.address
    with pytest.raises(InputError, match="Choose one"):
        fit_files(file.path, memory="1GB", scheduler=address)
    pipe = replace(file, name="standard input", copy=io.BytesIO(file.start))
    with (
        pytest.raises(InputError, match="cannot read standard input"),
        open_data([pipe], None, None, address),
    ):
        pass
    (tmp_path / "rows.csv").unlink()  # its start has been read here, but no worker will find it
    with pytest.raises(InputError, match="same paths"), open_data([file], None, None, address):
        pass


def test_a_local_cluster_refuses_rows_that_would_not_fit(frame, tmp_path, monkeypatch):
    monkeypatch.setattr(on_cluster, "estimate_bytes", lambda files: 10**15)
    with pytest.raises(InputError, match="streamed"):
        fit_files(write_parts(frame, tmp_path, "csv"), scheduler="local")


def test_an_address_without_a_scheduler(frame, tmp_path, monkeypatch):
    monkeypatch.setattr(clients, "_CONNECT_SECONDS", 0.2)
    frame.write_csv(tmp_path / "rows.csv")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler"):
            fit_files(tmp_path / "rows.csv", scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
