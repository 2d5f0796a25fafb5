"""Files that are streamed give the answers of files that are held in memory."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from oddsmith import InputError, examples, fit_files
from oddsmith.files.flags import settled, spec_of
from oddsmith.files.opening import open_data
from oddsmith.fitting import MemorySource, fit
from oddsmith.sources import memory
from oddsmith.sources.sample import sample_of

LITTLE = ["--memory", "700kB"]


@pytest.fixture(params=["csv", "parquet"])
def parts(cli, request):
    """Uneven parts, one of them empty. They are sorted, so most lack a class and some levels."""
    frame = pl.DataFrame(examples.customers(3000)).sort("left", "plan")
    Path("parts").mkdir()
    for number, (start, length) in enumerate([(0, 1), (1, 1700), (0, 0), (1701, 1299)]):
        getattr(frame.slice(start, length), f"write_{request.param}")(f"parts/{number}.{request.param}")
    return f"parts/*.{request.param}"


@pytest.mark.parametrize(
    ("parts", "flags"),
    [
        ("parquet", "--lambda 1 --degree 2 --standardize"),
        ("csv", "--lambda 0 --weight months --cluster support_calls"),
        ("parquet", "--lambda 20 --l1-ratio 1 --missing drop"),
        ("csv", "--lambda 1 --target plan"),
        ("csv", "--lambda 0 --target bill"),
    ],
    indirect=["parts"],
)
def test_the_same_optimum(cli, parts, flags):
    held, streamed = (cli.json("fit", parts, *flags.split(), *more) for more in ([], LITTLE))
    assert [streamed[key] for key in ("terms", "rows_used", "notes")] == [
        held[key] for key in ("terms", "rows_used", "notes")
    ]
    assert streamed["cost"] == pytest.approx(held["cost"], rel=1e-9)
    np.testing.assert_allclose(streamed["coef"], held["coef"], rtol=1e-3, atol=1e-5)
    assert streamed.get("se") == (pytest.approx(held["se"], rel=1e-5) if "se" in held else None)


@pytest.mark.parametrize("parts", ["csv"], indirect=True)
def test_choosing_lambda_with_progress(cli, parts):
    held, streamed = (cli.json("fit", parts, *more) for more in ([], LITTLE))
    assert streamed["held_out"]["log_loss"] == pytest.approx(held["held_out"]["log_loss"], rel=0.01)
    assert "3,000 rows, cost 0." in cli("fit", parts, "--lambda", 1, *LITTLE).stderr


def test_it_streams_by_itself_when_memory_is_short(cli, monkeypatch):
    monkeypatch.setattr(memory, "_SURELY_FITS", 0)
    for available, is_held in ((10**9, True), (20_000, False)):
        monkeypatch.setattr(memory, "available_memory", lambda bytes=available: bytes)
        with open_data("customers.csv", None) as data:
            assert isinstance(data.source, MemorySource) == is_held


def test_a_truncated_part(cli, model, parts):
    last, before = sorted(Path("parts").iterdir())[-1], Path(model).read_bytes()
    last.write_bytes(last.read_bytes()[:-20])
    message = cli.error("fit", parts, *LITTLE, "--model", model)
    assert (last.name in message, "truncated" in message, Path(model).read_bytes()) == (True, True, before)


def test_parts_whose_columns_differ(cli, parts):
    suffix = parts.rpartition(".")[2]
    getattr(pl.read_csv("customers.csv").drop("bill"), f"write_{suffix}")(f"parts/4.{suffix}")
    message = cli.error("fit", parts, *LITTLE)
    assert f"4.{suffix}" in message
    assert "'bill'" in message


def test_a_file_that_changes_between_passes(parts):
    def spoil(passes, _):
        if passes == 3:
            with sorted(Path("parts").iterdir())[1].open("ab") as file:
                file.write(b"\n")

    with (
        pytest.raises(InputError, match=r"1\.\w+ changed"),
        open_data(parts, None, 300_000, None, spoil) as data,
    ):
        fit(data.source, settled(spec_of({"lambda_": 1.0}), data))


def test_a_sample_is_drawn_from_every_part(parts):
    with open_data(parts, None, 300_000) as data:
        sample = sample_of(data.source, 600)
    share = np.mean(np.array(examples.customers(3000)["left"]) == "yes")
    assert sample.inputs.n_rows == 600
    assert sample.targets.totals()["yes"] / 600 == pytest.approx(share, abs=0.06)


def test_from_python(parts):
    held, streamed = (fit_files(parts, lambda_=1, memory=size) for size in (None, "700kB"))
    np.testing.assert_allclose(streamed.coef_, held.coef_, atol=1e-5)


@pytest.mark.parametrize(("text", "size"), [("500MB", 5e8), ("1.5 g", 1.5e9), ("2GiB", 2**31), (4096, 4096)])
def test_sizes(text, size):
    assert memory.parse_size(text) == size
