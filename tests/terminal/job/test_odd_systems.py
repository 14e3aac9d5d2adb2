"""File systems that lack an operation, readers that hold the state, and pipes that close."""

import errno
import io
import os
import sys
from pathlib import Path

import pytest

from streamcp import _replacing as replacing
from streamcp.files.saved.locking import sole_writer
from streamcp.terminal import app, main

ROWS, JOB = "a,y\n1,2\n3,4\n", "--target y --bounds 0 9"


def failing(number, n_times=sys.maxsize, then=None):
    calls = iter(range(n_times))

    def fail(*arguments, **options):
        if next(calls, None) is None:
            return then(*arguments, **options)
        raise OSError(number, os.strerror(number))

    return fail


@pytest.mark.skipif(os.name != "posix", reason="these are POSIX's operations")
@pytest.mark.parametrize(
    ("names", "number"),
    [
        *(("os.chown", number) for number in (errno.ENOTSUP, errno.EINVAL)),
        *(("os.chmod os.fchmod", number) for number in (errno.ENOTSUP, errno.EPERM)),
        *(("fcntl.flock", number) for number in (errno.ENOSYS, errno.ENOTSUP, errno.ENOLCK)),
        ("os.fsync", errno.EINVAL),
    ],
)
@pytest.mark.parametrize("is_copied", [False, True], ids=["made there", "copied there"])
def test_a_state_is_saved_where_an_operation_is_lacking(run, monkeypatch, names, number, is_copied):
    for n in range(3):
        for name in names.split() if n == is_copied else ():
            monkeypatch.setattr(name, failing(number))
        run("predict", ROWS, f"{JOB} --wait 0")
    assert "after 6 rows in all" in run.said
    assert ("has no locks" in run.said) == (names == "fcntl.flock")


@pytest.mark.skipif(os.name != "posix", reason="these are POSIX's operations")
def test_without_modes_there_is_still_one_writer(run, monkeypatch):
    monkeypatch.setattr(os, "fchmod", failing(errno.ENOTSUP))
    with sole_writer(Path("s"), 0, print):
        run("predict", ROWS, f"{JOB} --wait 0", 1)
    assert "in use by another run" in run.said


def test_a_reader_that_holds_the_state_is_waited_for_and_then_named(run, monkeypatch):
    monkeypatch.setattr(os, "replace", failing(errno.EACCES, 2, os.replace))
    run("predict", ROWS, JOB)
    before = Path("s").read_bytes()
    monkeypatch.setattr(os, "replace", failing(errno.EACCES))
    monkeypatch.setattr(replacing, "SECONDS_FOR_READERS", 0)
    run("predict", ROWS, JOB, 1)
    assert "s: it cannot be replaced, since another program has it open" in run.said
    assert Path("s").read_bytes() == before
    assert not list(Path().glob("*.partial"))


class Head(io.StringIO):
    """A pipe whose reader leaves after so many lines."""

    def __init__(self, n_lines):
        super().__init__()
        self.n_lines = n_lines

    def write(self, text):
        if self.getvalue().count("\n") >= self.n_lines:
            raise BrokenPipeError(errno.EPIPE, "Broken pipe")
        return super().write(text)


@pytest.mark.parametrize(
    ("command", "n_lines"),
    [
        ("report --state s", 0),
        ("report --state s --json", 0),
        (f"predict 0.csv {JOB}", 2),
        (f"predict 0.csv {JOB}", 3),
    ],
)
def test_a_closed_pipe_does_not_lose_the_image(run, monkeypatch, command, n_lines):
    run("predict", ROWS, JOB)
    monkeypatch.setattr(app, "_discard_output", lambda: None)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe := Head(n_lines))
        patch.setattr(sys, "stderr", pipe)
        assert main([*command.split(), "--plot", "f.svg"]) == 141
    assert Path("f.svg").stat().st_size > 1000
