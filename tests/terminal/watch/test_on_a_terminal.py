"""The whole commands with --watch, on a pseudo-terminal."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from streamcp.files.saved.state import read_state
from tests.terminal.play.view import test_on_a_terminal as play
from tests.terminal.watch.tables import ROWS, TIMED, shops

termios = pytest.importorskip("termios")


class JobTerminal(play.Terminal):
    """Standard error is the terminal, and so are the other streams unless they are given."""

    def __init__(self, arguments, streams):
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, (24, 80))
        self.mode = termios.tcgetattr(self.slave)
        self.shown = b""
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [sys.executable, "-c", play.MAIN.replace("ttyname(0)", "ttyname(2)"), *arguments],
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave) | streams,
            env=inherited | {"TERM": "xterm-256color", "PYTHONUTF8": "1"},
            start_new_session=True,
        )


@pytest.fixture
def start(record):
    with ExitStack() as stack:

        def start(command, *, to_file=True, **streams):
            if to_file:
                streams["stdout"] = stack.enter_context(open("out.csv", "wb"))
            terminal = JobTerminal([*command.split(), "--watch"], streams)
            stack.callback(os.close, terminal.master)
            stack.callback(os.close, terminal.slave)
            stack.enter_context(terminal.process)
            stack.callback(terminal.process.kill)
            return terminal

        yield start


def written():
    return Path("out.csv").read_bytes().decode()


def test_after_q_a_validation_goes_on_to_the_same_results(record, start):
    options = f"{TIMED} --horizon 3 --validate 4"
    plain = record("forecast", shops(30), options, watch=False)
    terminal = start(f"forecast rows.csv {options}")
    terminal.expect("The model knows")
    terminal.type("rq")
    terminal.expect("Coverage aims at")
    assert terminal.ends_restored() == 0
    assert written() == plain.out


@pytest.mark.parametrize("no_color", ["", "1"])
@pytest.mark.slow
def test_it_has_colour_unless_that_is_turned_off(start, monkeypatch, no_color):
    monkeypatch.setenv("NO_COLOR", no_color)
    Path("rows.csv").write_text(shops(4).to_csv(index=False), "utf-8")
    terminal = start(f"predict rows.csv {ROWS}")
    assert bool(play.COLOUR.search(terminal.expect("are issued"))) != bool(no_color)


@pytest.mark.slow
def test_rows_for_the_terminal_come_once_the_view_has_closed(record, start):
    plain = record("predict", shops(5), ROWS, watch=False)
    terminal = start(f"predict rows.csv {ROWS}", to_file=False)
    terminal.expect("are issued")
    terminal.type("e")
    assert "forecast,lower" not in terminal.expect("That was all")
    terminal.type("q")
    after = terminal.expect("Alarms  ").partition(play.LEAVE_SCREEN)[2]
    assert plain.out.replace("\r", "") in after.replace("\r", "")
    assert terminal.ends_restored() == 0


@pytest.mark.slow
def test_a_table_from_a_pipe_leaves_the_keys_working(record, start):
    plain = record("predict", shops(5), ROWS, watch=False)
    terminal = start(f"predict - {ROWS}", stdin=subprocess.PIPE)
    lines = Path("rows.csv").read_bytes().splitlines(keepends=True)
    terminal.process.stdin.writelines(lines[:10])
    terminal.process.stdin.flush()
    terminal.expect("are issued")
    terminal.type("e")
    terminal.expect("Rows 9")
    terminal.type("q")
    terminal.expect("The run goes on")
    terminal.process.stdin.writelines(lines[10:])
    terminal.process.stdin.close()
    assert terminal.ends_restored() == 0
    assert written() == plain.out


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_stops_predict_with_the_rows_so_far_written_and_saved(record, start, number):
    plain = record("predict", shops(9), ROWS, watch=False)
    terminal = start(f"predict rows.csv {ROWS} --state s")
    terminal.expect("are issued")
    terminal.type("r")
    terminal.expect(" 6/27")
    terminal.process.send_signal(number)
    terminal.expect("after 6 rows in all")
    assert terminal.ends_restored() == 128 + number
    assert written().splitlines() == plain.out.splitlines()[:7]
    assert read_state(Path("s")).job.n_rows == 6


@pytest.mark.slow
def test_an_error_closes_the_view_before_it_is_told(record, start):
    frame = shops(4)
    frame.loc[11, "sales"] = 2000
    Path("rows.csv").write_text(frame.to_csv(index=False), "utf-8")
    terminal = start("predict rows.csv --target sales --bounds 0 1000")
    terminal.expect("for row 1")
    terminal.type("e")
    shown = terminal.expect("error: ")
    assert shown.index(play.LEAVE_SCREEN) < shown.index("error: ")
    assert terminal.ends_restored() == 1


@pytest.mark.slow
def test_a_table_cannot_be_typed_on_the_views_keyboard(start):
    terminal = start(f"predict - {ROWS}")
    terminal.expect("--watch needs the keyboard")
    assert terminal.process.wait(120) == 1
