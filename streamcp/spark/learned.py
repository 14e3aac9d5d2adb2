"""The labels that a key has learned lately, so that one which is delivered again is known."""

import numpy as np

from streamcp._fields import Fields, Written
from streamcp.forecasting.panel.scores.scorebook import digest
from streamcp.spark.events import Event

N_REMEMBERED = 5000


class LearnedLabels:
    """Under the digest of each id, a shorter one of its label and its order."""

    def __init__(self) -> None:
        self._labels: dict[int, int] = {}

    def check(self, event: Event, *, is_open: bool) -> None:
        """An id may be used again for a new round, unless that round's label is the same event."""
        earlier = self._labels.get(digest(event.id))
        if earlier is not None and (not is_open or earlier == _label_digest(event)):
            raise ValueError("this id's label has been learned already")

    def add(self, event: Event) -> None:
        id = digest(event.id)
        self._labels.pop(id, None)
        self._labels[id] = _label_digest(event)
        if len(self._labels) > N_REMEMBERED:
            del self._labels[next(iter(self._labels))]

    def to_fields(self) -> Written:
        return {
            "ids": np.fromiter(self._labels, np.uint64),
            "labels": np.fromiter(self._labels.values(), np.uint32),
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> "LearnedLabels":
        ids = fields.array("ids", None, dtype=np.uint64)
        labels = fields.array("labels", len(ids), dtype=np.uint32)
        learned = cls()
        learned._labels = dict(zip(ids.tolist(), labels.tolist(), strict=True))
        return learned


def _label_digest(event: Event) -> int:
    return digest((event.order, event.y)) >> 32
