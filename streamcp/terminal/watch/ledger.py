"""The latest points of all series. Scenes share it, and each reads it only up to its own move."""

import numpy as np

from streamcp._numerics.arrays import Integers
from streamcp.terminal.watch.events import POINT

KEPT_PER_SERIES, MIN_KEPT, MAX_KEPT = 400, 4000, 500_000


def n_kept(n_series: int) -> int:
    """How many points a ledger keeps at least. It depends on the series, and not on the run."""
    return min(MIN_KEPT + KEPT_PER_SERIES * n_series, MAX_KEPT)


class Ledger:
    """Points in the order of their moves. The oldest go when it is full."""

    def __init__(self) -> None:
        self._points = np.zeros(0, POINT)
        self._codes = np.zeros(0, np.int32)  # Side by side, they are far quicker to search.
        self._moves = np.zeros(0, np.int64)
        self._length = 0

    def add(self, points: np.ndarray, move: int, n_series: int) -> None:
        if self._length + len(points) > len(self._points):
            self._make_room(len(points), n_kept(n_series))
        added = slice(self._length, self._length + len(points))
        self._points[added] = points
        self._codes[added] = points["code"]
        self._moves[added] = move
        self._length = added.stop

    def of_series(self, code: int, move: int, most: int) -> tuple[np.ndarray, Integers]:
        """The latest points that a series had after this move, and the move of each."""
        found = np.flatnonzero(self._codes[: self._end(move)] == code)[-most:]
        return self._points[found], self._moves[found]

    def latest(self, move: int, most: int) -> np.ndarray:
        """The same for all series together."""
        end = self._end(move)
        return self._points[max(end - most, 0) : end]

    def _end(self, move: int) -> int:
        return int(self._moves[: self._length].searchsorted(move, side="right"))

    def _make_room(self, n_new: int, most_old: int) -> None:
        kept = slice(max(self._length - most_old, 0), self._length)
        self._length = kept.stop - kept.start
        size = self._length + n_new + most_old // 2
        self._points = _with_room(self._points[kept], size)
        self._codes = _with_room(self._codes[kept], size)
        self._moves = _with_room(self._moves[kept], size)


def _with_room(values: np.ndarray, size: int) -> np.ndarray:
    roomy = np.zeros(size, values.dtype)
    roomy[: len(values)] = values
    return roomy
