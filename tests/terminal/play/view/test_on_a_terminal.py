"""The whole command, on a pseudo-terminal."""

import os
import re
import select
import signal
import subprocess
import sys

import pytest

termios = pytest.importorskip("termios")

# Opening the terminal in a new session makes it the process's own, as a shell would.
MAIN = (
    "import os, sys; os.close(os.open(os.ttyname(0), os.O_RDWR)); "
    "from streamcp.terminal import main; sys.exit(main())"
)
PLAYERS = """\
import time

class Broken:
    def forecast(self, round):
        return 1 / 0

class Stuck:
    def forecast(self, round):
        open("/dev/tty", "w").write("thinking\\n")
        time.sleep(600)
"""
LEAVE_SCREEN, SHOW_CURSOR = "\x1b[?1049l", "\x1b[?25h"
COLOUR = re.compile(r"\x1b\[(\d+;)*(3[0-8]|9[0-7])[;m]")


class Terminal:
    def __init__(self, folder, arguments, variables):
        self.master, self.slave = os.openpty()
        termios.tcsetwinsize(self.slave, (24, 80))
        self.mode, self.shown = termios.tcgetattr(self.slave), b""
        ignored = ("COLUMNS", "LINES", "NO_COLOR")
        inherited = {name: value for name, value in os.environ.items() if name not in ignored}
        self.process = subprocess.Popen(
            [sys.executable, "-c", MAIN, "play", *arguments],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            cwd=folder,
            env=inherited | {"TERM": "xterm-256color", "PYTHONUTF8": "1"} | variables,
            start_new_session=True,
        )

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        while text.encode() not in self.shown:
            assert select.select([self.master], [], [], 120)[0], f"never showed {text!r}"
            self.shown += os.read(self.master, 1 << 16)
        return self.shown.decode(errors="ignore")

    def ends_restored(self):
        self.expect(LEAVE_SCREEN)
        self.expect(SHOW_CURSOR)
        status = self.process.wait(120)
        assert termios.tcgetattr(self.slave) == self.mode
        return status


@pytest.fixture
def start(tmp_path):
    (tmp_path / "own.py").write_text(PLAYERS)
    terminals = []

    def start(*arguments, nature="linear", **variables):
        terminals.append(Terminal(tmp_path, ("--nature", nature, *arguments), variables))
        terminals[-1].expect("quit")
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.master)
        os.close(terminal.slave)


def test_it_steps_survives_a_resize_and_quits_with_a_summary(start):
    terminal = start()
    terminal.type("rr")
    assert COLOUR.search(terminal.expect("Round 2"))
    termios.tcsetwinsize(terminal.slave, (40, 140))
    terminal.expect("y from -1 to 1")
    terminal.type("q")
    terminal.expect("2 played")
    assert terminal.ends_restored() == 0


@pytest.mark.slow
def test_a_person_plays_nature_within_bounds_and_gets_a_verdict(start):
    terminal = start("--bounds", "0", "20", "--n-train", "2", nature="human")
    terminal.type("e\r")
    terminal.expect("Your label, from 0 to 20")
    terminal.type("15\r\r3\r")
    terminal.expect("Verdict after 2 rounds")
    terminal.type("q")
    terminal.expect("2 played, 0 calibrated")
    assert terminal.ends_restored() == 0


def test_no_color_is_honoured_and_a_signal_restores_the_terminal(start):
    terminal = start(NO_COLOR="1")
    terminal.type("e")
    assert not COLOUR.search(terminal.expect("That was the last move"))
    terminal.process.send_signal(signal.SIGTERM)
    assert terminal.ends_restored() == 143


@pytest.mark.slow
def test_a_players_exception_is_reported_on_the_restored_terminal(start):
    terminal = start("--predictor", "own:Broken")
    terminal.type("r")
    shown = terminal.expect("own.py, line 5: ZeroDivisionError")
    assert shown.index(LEAVE_SCREEN) < shown.index("ZeroDivisionError")
    assert terminal.ends_restored() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="opening a terminal adopts it only on Linux")
@pytest.mark.slow
def test_control_c_stops_a_player_that_never_returns(start):
    terminal = start("--predictor", "own:Stuck")
    terminal.type("r")
    terminal.expect("thinking")
    terminal.type("\x03")
    assert terminal.ends_restored() == 130
