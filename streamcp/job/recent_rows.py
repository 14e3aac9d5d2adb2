"""The labelled rows that a job without ids has taken lately, so that none is learned twice."""

from collections import deque

import numpy as np

from streamcp.data.recurrence import MAX_OPENING, OpeningSearch
from streamcp.job.entries import Entry, digest

N_LAST_OF_A_TABLE, N_REMEMBERED = 1000, 5000


class RepeatedRows(ValueError):
    """A table starts with rows that the job has learned."""


class RecentRows:
    """Keeps the digests of each table's first rows and of its last."""

    def __init__(self, digests: np.ndarray) -> None:
        self._earlier = digests
        self._first: list[int] = []
        # These are digested late, since most rows of a long table are soon pushed out.
        self._last: deque[Entry] = deque(maxlen=N_LAST_OF_A_TABLE)
        self._search = OpeningSearch(digests)

    @property
    def digests(self) -> np.ndarray:
        present = np.array([*self._first, *map(_digest, self._last)], np.uint64)
        return np.append(self._earlier, present)[-N_REMEMBERED:]

    @property
    def is_in_doubt(self) -> bool:
        """Whether the present table may yet turn out to have come before."""
        return bool(self._first) and self._search.is_open

    def begin_table(self) -> None:
        self._earlier = self.digests
        self._first.clear()
        self._last.clear()
        self._search = OpeningSearch(self._earlier)

    def admit(self, entry: Entry) -> None:
        """Take note of a row that is to be learned, or raise `RepeatedRows`."""
        if entry.id is not None or entry.label is None:
            return
        if len(self._first) == MAX_OPENING:
            self._last.append(entry)
            return
        self._first.append(_digest(entry))
        if self._search.recurs_with(self._first[-1]):
            raise RepeatedRows(
                f"the table's first {len(self._first)} labelled rows have been learned already, in "
                "that order: give only new rows, or start a state with --id or --time, which "
                "passes over the rows that it knows"
            )


def _digest(entry: Entry) -> int:
    return digest((entry.row_key, entry.label, sorted(entry.dropped_keys)))
