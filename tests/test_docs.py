"""Every example in the README and the manual runs, in a folder that holds the demo's files.

Examples are the `python` blocks, and the `oddsmith` commands in `sh` blocks. What cannot run here, such as a
fit on a GPU or a cluster, is marked `py` or `console`.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from oddsmith.cli.commands import oddsmith

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    text = page.read_text(encoding="utf-8")
    return re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def run(*args):
    result = CliRunner().invoke(oddsmith, args, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    run("demo", "-o", str(folder))
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    names = {"__name__": "example"}
    for number, (language, code) in enumerate(examples(page), 1):
        if language == "python":
            exec(compile(code, f"{page.name}, example {number}", "exec"), names)
        else:
            for arguments in re.findall(r"^oddsmith (.*)", code, re.MULTILINE):
                run(*shlex.split(arguments, comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
