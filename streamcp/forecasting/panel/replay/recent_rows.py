"""The labelled rows that a job without ids has taken lately, so that none is learned twice."""

from collections import deque

import numpy as np

from streamcp.data.recurrence import MAX_OPENING, are_enough_if_distinct, count_runs, is_varied
from streamcp.forecasting.panel.replay.likeness import Likeness
from streamcp.forecasting.panel.scores.scorebook import digest

N_LAST_OF_A_TABLE = 1000
N_REMEMBERED = 5000
MIN_ROWS_SEEN_ONCE = 16
MIN_RUNS_OF_LABELS = 16
# `is_end` marks a row whose follower is not on record, such as a table's last.
REMEMBERED_ROW = np.dtype([("digest", np.uint64), ("is_end", np.bool_)])


class RepeatedRows(ValueError):
    """A table starts with rows that the job has learned."""


class Opening:
    """The first labelled rows of a table, beside those that are remembered.

    A daily table of the same shops may start just as an earlier one did. So it is judged only where
    it or that one ends, and only labels that vary are evidence.
    """

    def __init__(self, known: np.ndarray) -> None:
        self.digests: list[int] = []
        self._known = known
        self._labels: list[float] = []
        self._places = np.arange(len(known))  # Where a known row would go on matching in order.
        self._n_matches: list[int] = []  # In order, after each row.
        self._is_each_known_once = True

    @property
    def is_in_doubt(self) -> bool:
        """Whether the table may yet turn out to have come before."""
        is_unfinished = 0 < len(self.digests) < MAX_OPENING
        return is_unfinished and (self._n_matches[-1] > 0 or self._is_each_known_once)

    def add(self, row_digest: int, label: float) -> None:
        self.digests.append(row_digest)
        self._labels.append(label)
        is_same = self._known["digest"] == np.uint64(row_digest)
        self._is_each_known_once &= int(is_same.sum()) == 1
        matches = self._places[is_same[self._places]]
        self._n_matches.append(len(matches))
        self._places = matches[matches + 1 < len(self._known)] + 1
        if self._known["is_end"][matches].any() or len(self.digests) == MAX_OPENING:
            self.judge()

    def judge(self) -> None:
        if self._is_found_in_order() or self._is_found_in_any_order():
            raise RepeatedRows(
                f"the table's first {len(self.digests)} labelled rows have been learned already: "
                "give only new rows. If these are new, give them a column that tells them apart, "
                "such as their date, and --drop it. A state with --id or --time passes over the "
                "rows that it knows"
            )

    def _is_found_in_order(self) -> bool:
        if count_runs(self._labels) < MIN_RUNS_OF_LABELS or not self._n_matches[-1]:
            return False
        # A first half that is found in several places belongs to a pattern, which may well go on.
        return self._n_matches[len(self.digests) // 2] == 1 and is_varied(self.digests)

    def _is_found_in_any_order(self) -> bool:
        if not self._is_each_known_once or len(set(self._labels)) < 2:
            return False
        n_rows = len(set(self.digests))
        return n_rows >= MIN_ROWS_SEEN_ONCE or are_enough_if_distinct(n_rows, self._known["digest"])


class RecentRows:
    """Keeps the digests of each table's first rows and of its last."""

    def __init__(self, earlier: np.ndarray) -> None:
        self.opening = Opening(earlier)
        self._earlier = earlier
        # These are digested late, since most rows of a long table are soon pushed out.
        self._last: deque[tuple[Likeness, float]] = deque(maxlen=N_LAST_OF_A_TABLE)

    @property
    def rows(self) -> np.ndarray:
        digests = [*self.opening.digests, *(_digest(*row) for row in self._last)]
        present = np.zeros(len(digests), REMEMBERED_ROW)
        present["digest"] = digests
        present["is_end"][-1:] = True
        if len(self._last) == N_LAST_OF_A_TABLE:
            present["is_end"][MAX_OPENING - 1] = True
        return np.append(self._earlier, present)[-N_REMEMBERED:]

    def admit(self, likeness: Likeness, label: float) -> None:
        """Take note of a row that is to be learned, or raise `RepeatedRows`."""
        if label != label:
            return
        if len(self.opening.digests) == MAX_OPENING:
            self._last.append((likeness, label))
        else:
            self.opening.add(_digest(likeness, label), label)

    def end_table(self) -> None:
        """Remember the table, or raise `RepeatedRows`."""
        self.opening.judge()
        self._earlier = self.rows
        self._last.clear()
        self.opening = Opening(self._earlier)


def _digest(likeness: Likeness, label: float) -> int:
    return digest((likeness.key, label, sorted(likeness.dropped_keys)))
