"""The cache of machine code is never stale and never fatal, on a package of three small files."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import streamcp

SOURCES = {
    "__init__": "",
    "constants": "import numpy as np\nFACTOR, TABLE, UNUSED = 2, np.array([10, 20]), 0\n",
    "callee": """
from streamcp._numerics.compiling import compiled, inlined, pasted, vectorised
from tiny.constants import FACTOR, TABLE

@inlined
def scaled(x, extra=0):
    return FACTOR * x + TABLE[0] + extra

@compiled
def shifted(x):
    return x + 100

@pasted
def both(x):
    return shifted(scaled(x))
""",
    "entry": """
from streamcp._numerics.compiling import compiled
from tiny import callee

@compiled
def answer(x):
    return callee.both(x)
""",
}
ANSWER = 112


class Package:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name, source in SOURCES.items():
            (folder / f"{name}.py").write_text(source)

    def edit(self, name, old, new):
        path = self.folder / f"{name}.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "tiny"]:
            del sys.modules[name]

    def imported(self):
        self.forget()
        return importlib.import_module("tiny.entry").answer

    def run(self):
        """The answer after a fresh import, and whether its code came from the cache."""
        answer = self.imported()
        return answer(1), bool(answer.stats.cache_hits)

    def run_apart(self, first="", **variables):
        paths = os.pathsep.join([str(self.folder.parent), str(Path(streamcp.__file__).parents[1])])
        program = (
            f"{first}\nfrom tiny.entry import answer as f\nprint(f(1), len(f.stats.cache_hits))"
        )
        variables = os.environ | {"PYTHONPATH": paths, "NUMBA_CACHE_DIR": ""} | variables
        command = [sys.executable, "-B", "-c", program]
        return subprocess.check_output(command, env=variables, text=True).split()

    def files(self, suffix=".nb[ic]"):
        return sorted(self.folder.glob(f"__pycache__/*{suffix}"))


@pytest.fixture
def package(tmp_path, monkeypatch):
    package = Package(tmp_path / "tiny")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    yield package
    package.forget()


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("callee", "FACTOR * x", "FACTOR - x", ANSWER - 1),
        ("callee", "x + 100", "x + 200", ANSWER + 100),
        ("callee", "shifted(scaled(x))", "scaled(shifted(x))", ANSWER + 100),
        ("callee", "extra=0", "extra=5", ANSWER + 5),
        ("callee", "@inlined", "@vectorised", ANSWER),
        ("constants", "= 2,", "= 3,", ANSWER + 1),
        ("constants", "[10,", "[30,", ANSWER + 20),
        ("entry", "@compiled", "\n@compiled", ANSWER),
    ],
)
def test_a_change_that_reaches_the_code_replaces_its_files(package, name, old, new, expected):
    assert package.run() == (ANSWER, False)
    n_files = len(package.files())
    package.edit(name, old, new)
    assert package.run() == (expected, False)
    assert package.run() == (expected, True)
    assert len(package.files()) == n_files


def test_other_changes_cost_no_compiling(package):
    package.run()
    package.edit("constants", "20]), 0", "20]), 1")
    package.edit("callee", "@inlined", "# A comment.\n@inlined")
    assert package.run() == (ANSWER, True)


def test_a_process_that_outlives_an_upgrade_leaves_no_old_code_for_the_next(package):
    old = package.imported()
    package.edit("constants", "= 2,", "= 3,")
    assert old(1) == ANSWER
    assert package.run() == (ANSWER + 1, False)


def test_each_signature_is_kept(package):
    for n_hits in (0, 2):
        answer = package.imported()
        assert (answer(1), answer(1.25)) == (ANSWER, ANSWER + 0.5)
        assert len(answer.stats.cache_hits) == n_hits


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_file_is_replaced(package, suffix, share):
    package.run()
    for path in package.files(suffix):
        os.truncate(path, int(share * path.stat().st_size))
    assert package.run() == (ANSWER, False)
    assert package.run() == (ANSWER, True)


def test_a_file_that_can_be_neither_read_nor_removed_is_passed_over(package):
    package.run()
    for path in package.files(".nbi"):
        path.unlink()
        path.mkdir()
    assert package.run() == (ANSWER, False)
    assert package.files() == package.files(".nbi")
    assert all(path.is_dir() for path in package.files())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_code_that_cannot_be_saved_stays_in_memory(package):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    assert package.run_apart(limit) == [str(ANSWER), "0"]
    assert package.files("") == []


def test_another_process_finds_the_code_in_the_folder_that_the_user_chose(package, tmp_path):
    for seed in "01":
        found = package.run_apart(NUMBA_CACHE_DIR=str(tmp_path / "chosen"), PYTHONHASHSEED=seed)
        assert found == [str(ANSWER), seed]
    assert list(tmp_path.glob("chosen/*/entry.answer*.nbc"))
    assert not package.files()


def test_the_files_of_other_functions_are_left_alone(package):
    neighbour = "import numba\n@numba.njit(cache=True)\ndef answer_too():\n    return 1\n"
    package.edit("entry", "@compiled", f"{neighbour}answer_too()\n@compiled")
    package.run()
    assert len(package.files("answer_too*")) == 2
