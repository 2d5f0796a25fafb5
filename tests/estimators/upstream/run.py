"""Run the installed scikit-learn's own tests of its linear models, with ours in their place.

    python tests/estimators/upstream/run.py [pytest's options]

A test may fail only if differences.toml gives the reason. That list is kept for the release that it names.
"""

import os
import sys
import tomllib
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
import sklearn.linear_model

import oddsmith

FILES = ["logistic", "ridge", "coordinate_descent", "sparse_coordinate_descent", "base"]
DIFFERENCES = tomllib.loads(Path(__file__).with_name("differences.toml").read_text(encoding="utf-8"))


def swap_in_ours():
    for name in set(oddsmith.__all__) & set(sklearn.linear_model.__all__):
        setattr(sklearn.linear_model, name, getattr(oddsmith, name))


def difference_of(test, failure):
    """The listed difference that explains this failure, if any: it names the test, and what goes wrong."""
    for difference in DIFFERENCES["difference"]:
        names = difference.get("tests", ["*"])
        is_named = any(fnmatchcase(each, name) for name in names for each in (test.name, test.originalname))
        if is_named and any(words in failure for words in difference.get("errors", [""])):
            return difference["reason"]
    return None


class Expectations:
    """A pytest plugin that turns each listed failure into an expected one, and counts them."""

    def __init__(self):
        self.counts = Counter()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if report.failed and call.excinfo and (reason := difference_of(item, call.excinfo.exconly())):
            report.outcome, report.wasxfail = "skipped", reason
            self.counts[reason] += 1
        return report

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section(f"expected differences from scikit-learn {DIFFERENCES['release']}")
        for difference in DIFFERENCES["difference"]:
            terminalreporter.line(f"{self.counts[difference['reason']]:5}  {difference['reason']}")


def main():
    folder = Path(sklearn.linear_model.__file__).parent / "tests"
    swap_in_ours()
    files = [str(folder / f"test_{name}.py") for name in FILES]
    # An empty configuration, so that ours does not apply to their files.
    options = ["-q", "-c", os.devnull, "--rootdir", str(folder), "--confcutdir", str(folder.parents[1])]
    quiet = ["-p", "no:cacheprovider", "--disable-warnings"]
    return pytest.main([*files, *options, *quiet, *sys.argv[1:]], plugins=[Expectations()])


if __name__ == "__main__":
    sys.exit(main())
