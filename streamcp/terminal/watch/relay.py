"""The job's events, handed to a view in another thread. The two take turns."""

import threading
from collections import deque
from collections.abc import Iterator

from streamcp.terminal.view.timeline import SceneTimeline
from streamcp.terminal.watch.events import Event
from streamcp.terminal.watch.scene import ReplayScene

POLL_SECONDS = 0.1  # On Windows, a signal does not interrupt a wait.


class Relay:
    """The job goes on only while the view waits for an event, so it never gets ahead of the screen.

    Attributes:
        is_over: whether the job has no more events.
        is_closed: whether the view has ended, after which nothing holds the job up.
    """

    def __init__(self) -> None:
        self.is_over = False
        self.is_closed = False
        self._events: deque[Event] = deque()
        self._is_wanted = False
        self._change = threading.Condition()

    def put(self, event: Event) -> None:
        """Hand an event over, and wait until the view wants the one after it."""
        with self._change:
            if not self.is_closed:
                self._events.append(event)
                self._is_wanted = False
                self._change.notify_all()
            while not (self._is_wanted or self.is_closed):
                self._change.wait(POLL_SECONDS)

    def end(self) -> None:
        with self._change:
            self.is_over = True
            self._change.notify_all()

    def close(self) -> None:
        with self._change:
            self.is_closed = True
            self._change.notify_all()

    def ask(self, seconds: float | None) -> bool:
        """Let the job go on, and say whether its next event or its end came within this time."""
        with self._change:
            if not self._events:
                self._is_wanted = True
                self._change.notify_all()
            return self._change.wait_for(lambda: bool(self._events) or self.is_over, seconds)

    def __iter__(self) -> Iterator[Event]:
        while self.ask(None) and self._events:
            yield self._events.popleft()


class RelayTimeline(SceneTimeline[ReplayScene]):
    """The scenes of a job that may take long over an event, or wait for a pipe."""

    def __init__(self, opening: ReplayScene, relay: Relay) -> None:
        super().__init__(opening, iter(relay))
        self._relay = relay

    def is_ready(self, seconds: float) -> bool:
        return self.n_back > 0 or self._relay.ask(seconds)

    def back_to_landmark(self) -> bool:
        """Never go back. A run has many alarms, so their key goes on to the next."""
        return False
