"""Run each page's examples in order. A block that starts with `# name.ext` is saved as a file."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```(python|yaml|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, code in examples(page):
        if name := re.match(r"# (\S+\.\w+)\n", code):
            Path(name[1]).write_text(code, "utf-8")
        elif language == "python":
            subprocess.run([sys.executable, "-c", code], check=True)
        else:
            for command, *arguments in map(shlex.split, code.splitlines()):
                result = cli(*arguments)
                assert (command, result.exit_code) == ("harness", 0), result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_shipped_specs_are_valid():
    specs = sorted(ROOT.glob("experiments/*.yaml"))
    assert len(specs) > 8
    assert [spec.name for spec in specs if cli("check", spec).exit_code] == []
