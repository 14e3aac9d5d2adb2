"""Where a run over a stream has got to: the model, the labels it awaits, and how rows were read."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from streamcp.files.saved.models import document_bytes, read_document
from streamcp.files.saved.replacing import replace_file
from streamcp.files.sources.columns import Columns
from streamcp.online.conformal import ConformalRegressor
from streamcp.online.replay import DelayedReplay

SECONDS_BETWEEN_SAVES = 2.0
MAX_SHARE_OF_TIME = 0.1


class State(NamedTuple):
    """A saved model, with what a run needs beside it to go on.

    Attributes:
        reading: the options for the table that `columns` does not hold.
    """

    model: ConformalRegressor
    replay: DelayedReplay
    columns: Columns
    reading: dict[str, Any]


def read_state(path: Path) -> dict[str, Any]:
    """The fields of a State that the file has. One that `save` wrote has only the model."""
    document = read_document(path)
    if not isinstance(document["model"], ConformalRegressor):
        kind = type(document["model"]).__name__
        raise ValueError(f"{path} holds a {kind}, but a state needs a conformal regressor")
    if "replay" in document:
        document["replay"] = DelayedReplay(document["model"], **document["replay"])
    return document


def write_state(state: State, path: Path) -> None:
    replay = state.replay
    waiting = [list(pair) for pair in replay.waiting]
    progress = {"delay": replay.delay, "n_rows": replay.n_rows, "waiting": waiting}
    replace_file(path, document_bytes(state._asdict() | {"replay": progress}))


class Saver:
    """Saves a state every few seconds, or less often if it is large, and whenever it is told to."""

    def __init__(self, state: State, path: Path | None) -> None:
        self._state, self._path = state, path
        self._due = time.monotonic() + SECONDS_BETWEEN_SAVES

    def save_if_due(self) -> None:
        if self._path and time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        if self._path:
            start = time.monotonic()
            write_state(self._state, self._path)
            spent = time.monotonic() - start
            self._due = start + max(SECONDS_BETWEEN_SAVES, spent / MAX_SHARE_OF_TIME)
