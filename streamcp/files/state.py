"""Where a run over a stream has got to: the model, the labels it awaits, and how rows were read."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from streamcp.files.columns import Columns
from streamcp.files.models import read_document, write_document
from streamcp.online.feed import Feed
from streamcp.online.regressor import ConformalRegressor

SECONDS_BETWEEN_SAVES = 2.0
MAX_SHARE_OF_TIME = 0.1


class State(NamedTuple):
    """A saved model, with what a run needs beside it to go on.

    Attributes:
        reading: the options for the table that `columns` does not hold.
    """

    model: ConformalRegressor[Any]
    feed: Feed
    columns: Columns
    reading: dict[str, Any]


def read_state(path: Path) -> dict[str, Any]:
    """The fields of a State that the file has. One that `save` wrote has only the model."""
    document = read_document(path)
    if not isinstance(document["model"], ConformalRegressor):
        kind = type(document["model"]).__name__
        raise ValueError(f"{path} holds a {kind}, but a state needs a conformal regressor")
    return document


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
            write_document(self._state._asdict(), self._path)
            spent = time.monotonic() - start
            self._due = start + max(SECONDS_BETWEEN_SAVES, spent / MAX_SHARE_OF_TIME)
