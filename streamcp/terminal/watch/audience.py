"""The live view beside a job. It has its own thread, so its keys work while the job is busy."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console

from streamcp.terminal.signals import Stop
from streamcp.terminal.view.keyboard import exiting_on_signals, open_keyboard
from streamcp.terminal.view.viewer import Viewer
from streamcp.terminal.watch.events import Event, WatchedJob
from streamcp.terminal.watch.held import holding_output
from streamcp.terminal.watch.pages import Pages
from streamcp.terminal.watch.relay import Relay, RelayTimeline
from streamcp.terminal.watch.scene import ReplayScene


class LiveAudience:
    """A person at a terminal.

    Args:
        keys: the terminal from which the keys are read.
        release: writes the output that was held back for the screen's sake.
    """

    def __init__(self, screen: Console, keys: TextIO, release: Callable[[], None]) -> None:
        self._screen = screen
        self._keys = keys
        self._release = release
        self._relay = Relay()
        self._stop = Stop()
        self._thread = ThreadPoolExecutor(1)
        self._viewing: Future[None] | None = None

    @property
    def is_present(self) -> bool:
        return not self._relay.is_closed

    def heed(self, stop: Stop) -> None:
        """End the view at a signal that this `Stop` takes, since such a signal raises nothing."""
        self._stop = stop

    def begin(self, subject: WatchedJob) -> None:
        self._viewing = self._thread.submit(self._view, subject)

    def show(self, event: Event) -> None:
        self._relay.put(event)

    def wait(self) -> None:
        """Tell the view that the job has ended, and wait until the person has quit."""
        self._relay.end()
        if self._viewing:
            self._viewing.result()

    def dismiss(self) -> None:
        """End the view now, and wait until the terminal is restored."""
        self._relay.close()
        self._thread.shutdown()

    def _is_dismissed(self) -> bool:
        return self._relay.is_closed or self._stop.number is not None

    def _view(self, subject: WatchedJob) -> None:
        timeline = RelayTimeline(ReplayScene.opening(subject), self._relay)
        try:
            with open_keyboard(self._keys, self._is_dismissed) as keyboard:
                keyboard.waiting.append(" ")  # There is nothing to see before the first event.
                Viewer(timeline, Pages().describe, keyboard, self._screen, redirects=False).run()
            self._release()
            if not (self._relay.is_over or self._is_dismissed()):
                self._screen.print(
                    "The run goes on without the view. Ctrl-C stops it.", style="dim"
                )
        except KeyboardInterrupt:  # On some terminals, Ctrl-C is only a key.
            signal.raise_signal(signal.SIGINT)
        finally:
            self._relay.close()


@contextmanager
def open_audience(screen: Console, keys: TextIO) -> Iterator[LiveAudience]:
    """The view outlasts the block, until the person quits. An error ends it at once."""
    with exiting_on_signals(), holding_output() as release:
        audience = LiveAudience(screen, keys, release)
        try:
            yield audience
            audience.wait()
        finally:
            audience.dismiss()
