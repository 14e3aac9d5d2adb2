"""Rows that come with their labels, fed to a conformal regressor as if the labels came later."""

from collections import deque
from typing import Any, NamedTuple

from streamcp.data.cells import Row
from streamcp.online.groups import Groups
from streamcp.online.regressor import ConformalRegressor

_NEVER_LABELLED = -1  # Such rows share an id, so that they cannot crowd out the open rounds.


class Answer(NamedTuple):
    """What is said of a row. `alarm` is for the label that is learned with it."""

    forecast: float
    lower: float
    upper: float
    label: float | None
    covered: bool | None
    p_value: float | None
    alarm: bool


class Feed:
    """Takes a row in two steps, so that nothing is learned from an answer that was not delivered.

    Attributes:
        delay: how many further rows are forecast before a row's label is learned.
        n_rows: how many rows have been taken.
    """

    def __init__(self, model: ConformalRegressor[Any], delay: int) -> None:
        self.model, self.delay = model, delay
        self.n_rows = 0
        self._waiting: deque[tuple[Row, float | None, float]] = deque()

    def answer(self, row: Row, label: float | None) -> Answer:
        """The next row's answer. Asking again gives the same one."""
        model = self.model
        forecast, lower, upper = model._open(
            row, _NEVER_LABELLED if label is None else self.n_rows, {}
        )
        due_row, due_label, due_forecast = (
            self._waiting[0] if self._waiting else (row, label, forecast)
        )
        is_due = len(self._waiting) == self.delay
        alarm = (
            is_due and due_label is not None and model._would_ring(due_row, due_label, due_forecast)
        )
        if label is None:
            return Answer(forecast, lower, upper, None, None, None, alarm)
        p_value = model.p_values(row, [label]).item()
        return Answer(forecast, lower, upper, label, lower <= label <= upper, p_value, alarm)

    def advance(self, row: Row, answer: Answer) -> None:
        """Move past the row that was answered, and learn the label that is now due."""
        self._waiting.append((row, answer.label, answer.forecast))
        if len(self._waiting) > self.delay:
            due, label, _ = self._waiting.popleft()
            if label is not None:
                self.model.learn_one(due, label, id=self.n_rows - self.delay)
        self.n_rows += 1


class Totals:
    """The sums over some answers of one model, in constant space.

    Labelled rows count in `groups` and the sums, unless the model was not yet calibrated.
    """

    def __init__(self, model: ConformalRegressor[Any]) -> None:
        self.groups = Groups(model.group_by)
        self.n_rows = self.n_labelled = self.n_alarms = 0
        self.width = self.error = 0.0
        self._model = model

    def add(self, row: Row, answer: Answer) -> None:
        """Count an answer, before the feed advances past it."""
        self.n_rows += 1
        self.n_alarms += answer.alarm
        if answer.label is None:
            return
        self.n_labelled += 1
        if self._model._is_calibrated:
            self.groups.count(row, bool(answer.covered))
            self.width += answer.upper - answer.lower
            self.error += abs(answer.label - answer.forecast)
