import polars as pl
import pytest

from oddsmith.atomic import replacing
from oddsmith.errors import InputError
from oddsmith.printable import printable
from oddsmith.readers.writing import frame_writer, refuse_overwriting


def test_formulas_are_escaped_and_numbers_are_not(tmp_path):
    with frame_writer(tmp_path / "out.csv") as write:
        write(pl.DataFrame({"=a": ["=1+1", "-5", "+1.5"], "n": [-1, 2, 3]}))
        write(pl.DataFrame({"=a": ["-2+3", "007"], "n": [4, 5]}))
    assert (tmp_path / "out.csv").read_text() == "'=a,n\n'=1+1,-1\n-5,2\n+1.5,3\n'-2+3,4\n007,5\n"


def test_parquet_is_written_as_given(tmp_path):
    with frame_writer(tmp_path / "out.parquet") as write:
        write(pl.DataFrame({"a": ["=1"]}))
        write(pl.DataFrame({"a": ["b"]}))
    assert pl.read_parquet(tmp_path / "out.parquet")["a"].to_list() == ["=1", "b"]


def test_replacing_is_whole_or_not_at_all(saved, tmp_path):
    target, link = saved("old"), tmp_path / "link"
    target.chmod(0o640)
    link.symlink_to(target)
    with pytest.raises(KeyboardInterrupt), replacing(link) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (target.read_text(), len(list(tmp_path.iterdir()))) == ("old", 2)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o640, True)
    with pytest.raises(InputError, match="Cannot write"), replacing(tmp_path / "absent" / "x"):
        pass


def test_standard_output_is_written_through(capfd):
    with replacing("/dev/stdout") as draft:
        draft.write_text("through")
    assert capfd.readouterr().out == "through"


def test_an_input_is_never_an_output(saved, tmp_path):
    (tmp_path / "link").symlink_to(saved("a"))
    with pytest.raises(InputError, match="also an input"):
        refuse_overwriting(tmp_path / "link", [tmp_path / "*.csv"])


def test_printable():
    assert printable("é\x1b[31m\n") == "é\\x1b[31m\\n"


def test_a_category_of_its_own_type_is_escaped_too(tmp_path):
    with frame_writer(tmp_path / "out.csv") as write:
        write(pl.DataFrame([pl.Series("a", ["=1", "b"], pl.Categorical(pl.Categories("own")))]))
    assert (tmp_path / "out.csv").read_text() == "a\n'=1\nb\n"
