"""The examples of the README and the docs run from an empty folder, and their links lead somewhere.

A `sh` block installs the project, which `.ci/run` tries, and an indented one needs outside files.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def words(text):
    """Without the figures, whose last digits depend on the processor."""
    return re.findall(r"[A-Za-z_]{2,}", text)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pages_with("pycon")
def test_sessions_give_what_they_show(page, monkeypatch):
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))
    session = doctest.DocTestParser().get_doctest(page.read_text("utf-8"), {}, "", str(page), 0)
    session.globs = vars(module)  # So that its classes pickle, as they do at a real prompt.
    results = doctest.DocTestRunner(verbose=False).run(session)
    assert results.attempted > results.failed == 0


@pages_with("python")
def test_programs_print_the_words_of_their_last_comment(page, capsys):
    for program in blocks(page, "python"):
        exec(program, {})
        assert words(capsys.readouterr().out) == words(program.rpartition("# ")[2])


@pages_with("console")
def test_commands_succeed_with_the_words_that_they_show(page):
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, _, shown = example.partition("\n")
        result = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, (command, result.stderr)
        assert not shown or words(result.stdout) == words(shown)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
