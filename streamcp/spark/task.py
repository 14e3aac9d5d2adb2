"""What Spark runs for each key."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pyspark import TaskContext
from pyspark.sql.streaming.state import GroupState

from streamcp.spark.answers import AnswerTable
from streamcp.spark.columns import Columns
from streamcp.spark.events import EVENT, read_events
from streamcp.spark.key_state import KeyState
from streamcp.spark.models import Models
from streamcp.spark.rounds import Rounds


class KeyTask(NamedTuple):
    """All that a worker needs, which Spark pickles and sends to it.

    Attributes:
        timeout: the milliseconds without an event after which a key is forgotten, if it ever is.
    """

    columns: Columns
    models: Models
    rounds: Rounds
    table: AnswerTable
    timeout: int | None

    def whole(self, key: tuple[Any, ...], frame: Any) -> Any:
        """For all the events that a key has in a static DataFrame."""
        events = read_events(key, frame[EVENT].tolist(), self.columns)
        return self.table.to_pandas(key, self.rounds.play(KeyState(self.models.new()), events))

    def micro_batch(
        self, key: tuple[Any, ...], frames: Iterable[Any], state: GroupState
    ) -> Iterator[Any]:
        """For those of one micro-batch, which may come in several frames."""
        if state.hasTimedOut:
            self._expire(state)
            return
        texts = [text for frame in frames for text in frame[EVENT].tolist()]
        events = read_events(key, texts, self.columns)
        kept = self._read(state) if state.exists else KeyState(self.models.new())
        answers = self.rounds.play(kept, events)
        has_changed = sum(answer.error is not None for answer in answers) < len(events)
        if self.timeout is not None:
            kept.run = _present_run()
            kept.is_reprieved = False
            has_changed |= state.exists  # Even a bad event shows that the key is alive.
        if has_changed:
            self._write(state, kept)
        if self.timeout is not None and state.exists:
            state.setTimeoutDuration(self.timeout)
        if answers:
            yield self.table.to_pandas(key, answers)

    def _expire(self, state: GroupState) -> None:
        """Spark's clock runs on while the query is stopped, when the key could have no event.

        So after a restart a key gets its time anew. It does so only once between two events, or a
        query that is restarted every day would never forget one.
        """
        assert self.timeout is not None
        kept = self._read(state)
        if kept.is_reprieved or (kept.run is not None and kept.run == _present_run()):
            state.remove()
            return
        kept.is_reprieved = True
        self._write(state, kept)
        state.setTimeoutDuration(self.timeout)

    def _read(self, state: GroupState) -> KeyState:
        return KeyState.of(self.models.read(state.get[0]))

    def _write(self, state: GroupState, kept: KeyState) -> None:
        state.update((self.models.write(kept.as_model()),))


def _present_run() -> str | None:
    """Spark puts the jobs of a streaming query in a group that has the query's `runId`."""
    context = TaskContext.get()
    return context.getLocalProperty("spark.jobGroup.id") if context else None
