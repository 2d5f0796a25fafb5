"""Imports run down the layers of docs/architecture.md, and heavy libraries stay in their own."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import oddsmith
from oddsmith.families import FAMILIES
from oddsmith.terms.encoding import Term

LAYERS = [
    ("cli", "estimators", "textbook"),
    ("report", "plots", "export"),
    ("files", "checks"),
    ("fitting",),
    ("sources",),
    ("selection", "inference", "diagnostics", "explanation"),
    ("model", "tuning"),
    ("solvers",),
    ("objective", "families"),
    ("terms", "columns", "readers"),
    ("partitions", "blocks"),
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}
HOMES = {"sklearn": ["estimators"], "numba": ["blocks"], "matplotlib": ["plots", "report"]}


def imports():
    """Each package of ours, with each module that it imports."""
    root = Path(oddsmith.__file__).parent
    for path in root.glob("*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom | ast.Import):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (
                    (path.relative_to(root), (prefix + alias.name).split(".")) for alias in node.names
                )


def test_imports_run_downward():
    ours = [(path, name[1]) for path, name in imports() if name[0] == "oddsmith" and name[1] in DEPTH]
    assert len(ours) > 100
    assert [(path, to) for path, to in ours if DEPTH[to] < DEPTH[path.parts[0]]] == []
    assert [path for path, to in ours if (path.parts[0], to) == ("cli", "estimators")] == []


def test_heavy_libraries_have_one_home():
    assert [(path, name) for path, name in imports() if path.parts[0] not in HOMES.get(name[0], DEPTH)] == []


def attributes(*homes):
    """Each attribute that code outside these folders and files reads, with the name that it is read from."""
    root = Path(oddsmith.__file__).parent
    for path in root.glob("*/**/*.py"):
        if not path.relative_to(root).as_posix().startswith(homes):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Attribute):
                    yield path.relative_to(root), ast.unparse(node.value).rpartition(".")[2], node.attr


def test_only_families_and_the_model_file_know_a_models_kind():
    outside = list(attributes("families/", "model/file.py", "model/migration.py"))
    assert len(outside) > 1000
    assert [path for path, of, name in outside if name == "kind" and of in ("model", "family", "loss")] == []
    root, kinds = Path(oddsmith.__file__).parent, "|".join(family.__name__ for family in FAMILIES.values())
    sources = [path for path in root.rglob("*.py") if path.parent.name != "families"]
    assert not [path for path in sources if asks_for_type(path, kinds)]


def test_only_terms_know_the_layout_of_terms():
    outside = list(attributes("terms/"))
    read = [(path, name) for path, of, name in outside if of == "encoding"]
    assert len(read) > 30
    assert [(path, name) for path, name in read if name.startswith("_")] == []
    # What lies inside a term is its own business, and so is which kind it is.
    assert [(path, name) for path, _, name in outside if name in ("imputed", "_laid_out")] == []
    root, kinds = Path(oddsmith.__file__).parent, "|".join(Term.kinds)
    sources = [path for path in root.rglob("*.py") if path.relative_to(root).parts[0] != "terms"]
    assert "Factor" in kinds and not [path for path in sources if asks_for_type(path, kinds)]


def asks_for_type(path, kinds):
    return re.search(rf"isinstance\([^)]*\b({kinds})\b", path.read_text("utf-8"))


def test_no_modules_import_each_other_in_a_circle():
    root, needs = Path(oddsmith.__file__).parent, {}
    for path, (package, *name) in imports():
        # A name that is imported is a module, or else something in one.
        homes = (root.joinpath(*name[:length]).with_suffix(".py") for length in range(len(name), 0, -1))
        if package == "oddsmith" and (home := next(filter(Path.is_file, homes), None)):
            needs.setdefault(root / path, set()).add(home)
    assert len(list(TopologicalSorter(needs).static_order())) > 300
