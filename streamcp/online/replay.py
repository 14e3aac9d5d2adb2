"""Rows that come with their labels, replayed to a conformal regressor as if those came later."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from streamcp.data.cells import Row
from streamcp.online.conformal import ConformalRegressor


class Answer(NamedTuple):
    """What is said of a row. `alarm` is for the label that is learned with it."""

    forecast: float
    lower: float
    upper: float
    label: float | None
    covered: bool | None
    p_value: float | None
    alarm: bool


class DelayedReplay:
    """Takes a row in two steps, so that nothing is learned from an answer that was not delivered.

    Attributes:
        delay: how many further rows are forecast before a row's label is learned.
        n_rows: how many rows have been taken. Each one's number is the id of its round.
        waiting: the latest rows, with the labels that are not yet due.
    """

    def __init__(
        self,
        model: ConformalRegressor,
        delay: int,
        n_rows: int = 0,
        waiting: Iterable[tuple[Row, float | None]] = (),
    ) -> None:
        self.model, self.delay, self.n_rows, self.waiting = model, delay, n_rows, deque(waiting)

    def answer(self, row: Row, label: float | None) -> Answer:
        """The next row's answer. Asking again gives the same one."""
        if label is None:
            issued = self.model.peek(row)
            ends = issued.forecast, issued.lower, issued.upper
            return Answer(*ends, None, None, None, self._would_ring(row, label))
        prediction = self.model.predict_distribution(row, id=self.n_rows)
        ends = prediction.forecast, prediction.lower, prediction.upper
        covered, p_value = label in prediction.interval(), prediction.p_value(label)
        return Answer(*ends, label, covered, p_value, self._would_ring(row, label))

    def advance(self, row: Row, answer: Answer) -> None:
        """Move past the row that was answered, and learn the label that is now due."""
        self.waiting.append((row, answer.label))
        if len(self.waiting) > self.delay:
            due, label = self.waiting.popleft()
            if label is not None:
                self.model.close_round(due, label, id=self.n_rows - self.delay)
        self.n_rows += 1

    def _would_ring(self, row: Row, label: float | None) -> bool:
        row, label = self.waiting[0] if self.waiting else (row, label)
        if label is None or len(self.waiting) < self.delay:
            return False
        return self.model.judge(row, label, id=self.n_rows - self.delay).alarm
