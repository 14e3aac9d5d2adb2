"""A batch method on a stream."""

from collections.abc import Callable
from typing import Any

import numpy as np
from trial import WARM_UP, Stream

GROWTH_BEFORE_REFIT = 1.25

Batch = Callable[[np.ndarray], np.ndarray]  # From objects to their intervals, or their forecasts.


class Refitted:
    """Fitted anew as the history grows. It answers the rows up to the next fit at once.

    Before row `first`, and while it has no label, its answer is the bounds.
    """

    def __init__(
        self, fit: Callable[[np.ndarray, np.ndarray], Batch], stream: Stream, first: int = WARM_UP
    ) -> None:
        self.fit, self.X, self.bounds = fit, stream.matrix, stream.bounds
        self.labels: list[float] = []
        self.answers = [stream.bounds] * first

    def interval(self, i: int) -> Any:
        if i == len(self.answers) and not self.labels:
            self.answers.append(self.bounds)
        elif i == len(self.answers):
            predict = self.fit(self.X[: len(self.labels)], np.array(self.labels))
            self.answers += predict(self.X[i : round(i * GROWTH_BEFORE_REFIT)]).tolist()
        return self.answers[i]

    def learn(self, i: int, label: float) -> None:
        self.labels.append(label)
