from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path

import pytest

from streamcp.terminal import main
from streamcp.terminal.watch.scene import ReplayScene


class Recorder:
    """An audience that keeps all that it is shown."""

    is_present = True

    def __init__(self):
        self.events = []

    def heed(self, stop):
        pass

    def begin(self, subject):
        self.subject = subject

    def show(self, event):
        self.events.append(event)

    def scenes(self):
        opening = ReplayScene.opening(self.subject)
        return list(accumulate(self.events, ReplayScene.after, initial=opening))


@pytest.fixture
def record(tmp_path, monkeypatch, capsys):
    """Run a command on a frame with --watch. The recorder that it returns has its output too."""
    monkeypatch.chdir(tmp_path)

    def record(command, frame, options, *, watch=True):
        recorder = Recorder()

        @contextmanager
        def open_watch(is_wanted, file):
            yield recorder if is_wanted else None

        monkeypatch.setattr(f"streamcp.terminal.{command}.command.open_watch", open_watch)
        Path("rows.csv").write_text(frame.to_csv(index=False), "utf-8")
        assert main([command, "rows.csv", *options.split(), *["--watch"] * watch]) == 0
        recorder.out, recorder.err = capsys.readouterr()
        return recorder

    return record
