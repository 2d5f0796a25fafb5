"""Real engines, each as a function from a model and a table to what its export returns."""

import glob
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

TABLE = 'new "rows"; --'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def rows_of(frame):
    return [
        [None if pd.isna(cell) else cell for cell in row] for row in frame.astype(object).to_numpy().tolist()
    ]


def create(frame):
    types = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}
    columns = ", ".join(f"{quoted(name)} {types.get(frame[name].dtype.kind, 'TEXT')}" for name in frame)
    return f"CREATE TABLE {quoted(TABLE)} ({columns})"


def fetched(cursor):
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def in_sqlite(model, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(create(frame))
        rows = [
            [str(cell) if isinstance(cell, pd.Timestamp) else cell for cell in row] for row in rows_of(frame)
        ]
        database.executemany(f"INSERT INTO {quoted(TABLE)} VALUES ({', '.join('?' * frame.shape[1])})", rows)
        return fetched(database.execute(model.to_sql(TABLE)))


def in_duckdb(model, frame):
    import duckdb

    with duckdb.connect() as database:
        database.register("given", frame)
        database.execute(create(frame))
        database.execute(f"INSERT INTO {quoted(TABLE)} SELECT * FROM given")
        return fetched(database.execute(model.to_sql(TABLE, "duckdb")))


@pytest.fixture(scope="session")
def postgres():
    """A server of the tests' own, which listens only on a socket in its folder."""
    import psycopg

    initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    control, user = os.path.join(os.path.dirname(initdb), "pg_ctl"), "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:  # PostgreSQL refuses to run as root
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run(
                [*command, "-D", f"{folder}/data"],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run(initdb, "-U", "tests", "-E", "UTF8", "--no-locale", "--no-sync", "-A", "trust")
        run(control, "start", "-l", f"{folder}/log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        try:
            with psycopg.connect(host=folder, user="tests", dbname="postgres") as connection:
                yield connection
        finally:
            run(control, "stop", "-m", "immediate")


def in_postgres(connection, model, frame):
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(create(frame))
        with cursor.copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
            for row in rows_of(frame):
                copy.write_row(row)
        return fetched(cursor.execute(model.to_sql(TABLE, "postgres")))


def in_onnx(model, frame):
    runtime = pytest.importorskip("onnxruntime", reason="ONNX Runtime has no build for this Python")
    session, given = runtime.InferenceSession(model.to_onnx().SerializeToString()), {}
    for wanted in session.get_inputs():
        cells = frame[wanted.name]
        if cells.dtype.kind == "M":
            cells = (cells - pd.Timestamp(0)) / pd.Timedelta(days=1)
        is_text = wanted.type == "tensor(string)"
        cells = (
            cells.astype(object).fillna("").map(str).to_numpy(object) if is_text else cells.to_numpy(float)
        )
        given[wanted.name] = cells[:, None]
    found = np.hstack([each.astype(object) for each in session.run(None, given)[::-1]])
    return pd.concat(
        [frame.reset_index(drop=True), pd.DataFrame(found, columns=model.model_.output_names)], axis=1
    )


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "onnx"])
def engine(request):
    if request.param == "postgres":
        connection = request.getfixturevalue("postgres")
        return lambda model, frame: in_postgres(connection, model, frame)
    return {"sqlite": in_sqlite, "duckdb": in_duckdb, "onnx": in_onnx}[request.param]
