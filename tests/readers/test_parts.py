import errno
import gzip
import pickle
import shutil
from types import SimpleNamespace

import polars as pl
import pytest

from oddsmith.errors import InputError
from oddsmith.files.roles import decide_roles
from oddsmith.model.spec import FileSpec
from oddsmith.readers import training
from oddsmith.readers.libsvm import read_libsvm
from oddsmith.readers.options import Request
from oddsmith.readers.sources import open_sources
from oddsmith.readers.survey import gather, learn_schema


def open_parts(paths, memory=None):
    return training.stream_table(open_sources(paths), Request().within(memory))


def frames(table, *columns):
    return [piece.frame for piece in table.pieces(columns or list(table.schema.types))]


def test_parts_are_typed_together(saved, tmp_path):
    saved("a,c,y\n1,red,0\n", "1.csv")
    saved("y,c,a\n1,Red,2.5\n0,Red,3\n0,tan,4\n", "2.csv")
    expected = [(1, "Red", 0), (2.5, "Red", 1), (3, "Red", 0), (4, "tan", 0)]
    with open_parts(tmp_path / "*.csv") as parts:
        assert [pl.concat(frames(parts)).rows() for _ in range(2)] == [expected] * 2
    sources = pickle.loads(pickle.dumps(open_sources(tmp_path / "*.csv")))
    schema, _ = learn_schema(
        lambda job: [pickle.loads(pickle.dumps(gather(source, job, [].append))) for source in sources],
        Request(),
    )
    assert (schema.rows, schema.types) == (4, parts.schema.types)


def test_frames_are_bounded_and_ids_are_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("oddsmith.columns.evidence.MOST_SPELLINGS", 100)
    path = tmp_path / "t.parquet"
    pl.DataFrame(
        {"name": [f"u{i}" for i in range(9000)], "a": range(9000), "y": [0, 1] * 4500}
    ).write_parquet(path)
    assert training.estimate_bytes(open_sources(path)) == 8 * 3 * 9000
    with open_parts(path, memory=1) as parts:
        assert parts.schema.types["name"].levels is None
        assert decide_roles(parts.schema, FileSpec()).features == ("a",)
        pieces = frames(parts, "a")
    assert max(map(len, pieces)) < 5000
    assert pl.concat(pieces)["a"].to_list() == list(range(9000))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (b"b,y\n1,0\n", "differ.*'a', 'b'"),
        (gzip.compress(b"a,y\n1,0\n")[:-9], "truncated"),
        (b"PAR1\x15\0\0\0\0\0\0\0\0", "truncated"),
    ],
)
def test_bad_part(saved, second, message):
    with pytest.raises(InputError, match=message), open_parts([saved("a,y\n1,0\n"), saved(second, "2")]):
        pass


def test_file_that_changes(saved):
    with open_parts(saved("a,y\n1,0\n")) as parts:
        saved("a,y\n1,0\n2,1\n")
        with pytest.raises(InputError, match="changed"):
            frames(parts)


def test_full_scratch_disk(saved, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(pickle, "dump", refuse)
    with pytest.raises(InputError, match=r"No space.*TMPDIR"), open_parts(saved("a,y\n1,0\n")):
        pass


def test_libsvm(saved):
    path = saved("+1 1:0.5 3:2 # note\n-1\n\n-1 qid:4 2:1\n")
    assert open_sources(path)[0].format == "LIBSVM"
    trained = read_libsvm(open_sources(path))
    assert trained.matrix.toarray().tolist() == [[0.5, 0, 2], [0, 0, 0], [0, 1, 0]]
    assert trained.labels.tolist() == [1, -1, -1]
    new = read_libsvm(open_sources(saved("0 2:7 9:1\n")), first_index=trained.first_index, width=3)
    assert new.matrix.toarray().tolist() == [[0, 7, 0]]
    with pytest.raises(InputError, match="line 2: '2:x'"):
        read_libsvm(open_sources(saved("1 1:1\n1 2:x\n")))


def test_parquet_needs_no_scratch_space(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10))
    monkeypatch.setattr(pickle, "dump", None)
    frame = pl.DataFrame({"a": range(9000), "b": 0.5, "y": [0, 1] * 4500})
    frame.write_parquet(path := tmp_path / "t.parquet")
    with open_parts(path, memory=1) as parts:
        assert pl.concat(frames(parts, "y", "a")).equals(frame["y", "a"])
