"""`help()` describes every public name and each of its parameters, in NumPy's style."""

import inspect
import re
from importlib import import_module

import pytest

import oddsmith
from oddsmith.cli.commands import fit
from oddsmith.files.flags import spec_of

MODULES = map(import_module, ["oddsmith", "oddsmith.textbook", "oddsmith.plots", "oddsmith.examples"])
PUBLIC = {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}


def described(subject):
    """The names in its Parameters section that have a type or a description."""
    section = inspect.getdoc(subject).partition("Parameters\n----------\n")[2].split("\n\n")[0]
    entries = re.findall(r"^(\S.*?)(?: : .*|\n(?= ))", section, re.MULTILINE)
    return [name.lstrip("*") for entry in entries for name in entry.split(", ")]


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_described(name):
    subject = PUBLIC[name]
    assert subject.__doc__
    if not (inspect.isclass(subject) and issubclass(subject, Exception)):
        assert sorted(described(subject)) == sorted(inspect.signature(subject).parameters)


def test_every_example_is_listed():
    own = inspect.getmembers(
        oddsmith.examples, lambda each: getattr(each, "__module__", "") == "oddsmith.examples"
    )
    assert {name for name, _ in own if not name.startswith("_")} == set(oddsmith.examples.__all__)


def test_fit_files_shows_each_flag_that_it_takes():
    shown = inspect.signature(oddsmith.fit_files).parameters
    assert {"drop", "class_weight", "separator", "survey_weight", "iterations"} <= shown.keys()
    for name in {flag.name for flag in fit.params} - shown.keys():
        with pytest.raises(TypeError, match="not an option"):
            spec_of({name: "1"})
