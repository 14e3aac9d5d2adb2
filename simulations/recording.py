"""Run a command with --watch, and keep what its view would be shown."""

import io
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from unittest.mock import patch

from streamcp.terminal import main
from streamcp.terminal.watch.events import Event, WatchedJob
from streamcp.terminal.watch.scene import ReplayScene


class Recording:
    """An audience that never holds the job up."""

    is_present = True

    def __init__(self, command: str, *arguments: str) -> None:
        self.events: list[Event] = []
        opener = f"streamcp.terminal.{command}.command.open_watch"
        with (
            patch(opener, lambda *_: nullcontext(self)),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()) as said,
        ):
            if main([command, *arguments, "--watch"]):
                raise RuntimeError(said.getvalue())

    def heed(self, stop: object) -> None:
        pass

    def begin(self, subject: WatchedJob) -> None:
        self.opening = ReplayScene.opening(subject)

    def show(self, event: Event) -> None:
        self.events.append(event)
