import pytest

from oddsmith.fitting import Chunk, MemorySource, Spec
from oddsmith.fitting.selection.held_out import assess
from oddsmith.fitting.selection.tuned import fit_tuned
from oddsmith.report import write_report
from oddsmith.tuning.choices import Tuning


@pytest.fixture(scope="package")
def report(tmp_path_factory):
    """Fits, assesses and reports as the command line does. Returns the file, the model and the assessment."""

    def write(X, y, task="classification", strength=None, **choices):
        options = Spec(task, strength or 0, standardize=True, missing="impute", **choices)
        chunk, tuning = Chunk.of(X, y, task), Tuning(choose_strength=strength is None)
        model, search = fit_tuned(MemorySource(chunk), options, tuning)
        assessment = assess(MemorySource(chunk), options, tuning, model, curves=True)
        path = tmp_path_factory.mktemp("report") / "report.html"
        about = {"data_name": options.target, "command": f"oddsmith fit --target {options.target}"}
        write_report(path, model, search=search, assessment=assessment, sample=chunk, **about)
        return path, model, assessment

    return write
