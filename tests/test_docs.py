"""The examples of the README and the docs run from an empty folder, and their links lead somewhere.

A `sh` block installs the project, which `.ci/run` tries, and an indented one needs outside files.
"""

import datetime as dt
import doctest
import os
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FIGURE = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)(%?)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def last_comment(program):
    """The comment lines that end a program, which hold what it prints."""
    return re.sub(r"(?m)^# ?", "", re.search(r"(?m)(^#.*\n)*\Z", program)[0])


def assert_shows(printed, shown):
    """The words are the same, and the figures as near as another processor leaves them."""
    assert words(printed) == words(shown), printed
    figures = [float(match[1]) for match in FIGURE.finditer(printed)]
    assert figures == [roughly(*match.groups()) for match in FIGURE.finditer(shown)], printed


def words(text):
    """With a mark for each figure, and without the layout, which follows the figures' widths."""
    return re.findall(r"\w+|[^\s─-╿]", FIGURE.sub(r"#\2", text))


def roughly(figure, percent):
    """Within 0.5%, or one in the last digit, unless the figure may be a count."""
    is_rounded = percent or not figure.lstrip("-").isdigit()
    last_digit = 10.0 ** Decimal(figure).as_tuple().exponent if is_rounded else 0
    return pytest.approx(float(figure), rel=0.005, abs=1.001 * last_digit)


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
def test_programs_print_their_last_comment(page, capsys):
    for program in blocks(page, "python"):
        exec(program, {})
        assert_shows(capsys.readouterr().out, last_comment(program))


@pages_with("console")
@pytest.mark.slow
def test_commands_succeed_and_print_what_they_show(page):
    for example in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.M)[1:]:
        command, _, shown = example.partition("\n")
        result = subprocess.run(command, shell=True, capture_output=True, encoding="utf-8")
        assert result.returncode == 0, (command, result.stderr)
        if shown:
            assert_shows(result.stdout, shown)


@pages_with("bash")
@pytest.mark.slow
def test_scripts_run_in_turn_and_so_does_the_line_for_cron(page, tmp_path):
    """What they print starts with the page's last block of text. Today has no file of rows."""
    environment = os.environ | {"HOME": str(tmp_path), "COLUMNS": "80"}
    options = {"capture_output": True, "encoding": "utf-8", "env": environment}
    result = subprocess.run(["bash", "-ec", "".join(blocks(page, "bash"))], **options)
    assert result.returncode == 0, result.stderr
    shown, printed = blocks(page, "text")[-1].splitlines(), result.stdout.splitlines()
    assert_shows("\n".join(printed[:2]), "\n".join(shown[:2]))
    # The figures that come from trees may differ on another processor.
    assert sorted(words("\n".join(printed[: len(shown)]))) == sorted(words("\n".join(shown)))
    (line,) = blocks(page, "crontab")
    assert subprocess.run(["sh", "-c", line.split(maxsplit=5)[5]], **options).returncode == 1
    assert f"rows-{dt.date.today()}.csv: No such file" in (tmp_path / "polls/log").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_comparison_allows_for_rounding_and_layout():
    shown = last_comment(
        "# Not this.\nrun()  # Nor this.\n# 41.5 and 90%\n#\n# ── 1.74e+28, -0.0\n"
    )
    assert_shows("41.6  and 89%\n─── 1.75e+28, 0.0", shown)


@pytest.mark.parametrize(
    "printed",
    [
        "",
        "3 of q5 at 41.5",
        "3 in q5 at 41.5, 90%",
        "4 of q5 at 41.5, 90%",
        "3 of q6 at 41.5, 90%",
        "3 of q5 at 41.9, 90%",
        "3 of q5 at -41.5, 90%",
        "3 of q5 at nan, 90%",
        "3 of q5 at 41.5, 88%",
    ],
)
def test_the_comparison_refuses_another_result(printed):
    with pytest.raises(AssertionError):
        assert_shows(printed, "3 of q5 at 41.5, 90%")
