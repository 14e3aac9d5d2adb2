"""A stream, and one contender's pass over it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

LEVEL = 0.9
WARM_UP = 100

Ends = tuple[float, float]


@dataclass(frozen=True)
class Stream:
    """Rows are forecast `batch` at a time, and their labels are learned after `delay` more batches.

    `attacked` rows get a hostile label instead. The first `warm_up` rows are not scored.
    """

    features: pd.DataFrame
    labels: np.ndarray
    bounds: tuple[float, float]
    in_time_order: bool = False
    delay: int = 0
    batch: int = 1
    warm_up: int = WARM_UP
    group_by: str | None = None
    attacked: np.ndarray | None = None

    @cached_property
    def matrix(self) -> np.ndarray:
        """What peers see: one-hot, standardised, without gaps, and with a series' latest label."""
        table = pd.get_dummies(self.features).astype(float)
        if self.in_time_order:
            table["latest label"] = pd.Series(self.labels, table.index).shift(1 + self.delay)
        return ((table - table.mean()) / table.std()).fillna(0).to_numpy()

    @property
    def key(self) -> tuple[Any, ...]:
        """All that a peer's intervals depend on."""
        return self.matrix, self.labels, self.bounds, self.delay, self.batch, self.attacked, LEVEL


class Contender(Protocol):
    """It was made from the stream, and knows its rows by number."""

    def interval(self, i: int) -> Any: ...
    def learn(self, i: int, label: float) -> None: ...


class Record(NamedTuple):
    """Every row's interval, the label that it then got, and the processor time of the pass."""

    ends: np.ndarray
    labels: np.ndarray
    seconds: float


class Outcome(NamedTuple):
    """For each row after the warm-up: was it covered, its score, and was it the whole range."""

    covered: np.ndarray
    scores: np.ndarray
    whole_range: np.ndarray
    seconds_per_row: float


def trial(stream: Stream, enter: Callable[[Stream], Contender]) -> Record:
    contender, labels = enter(stream), stream.labels.tolist()
    ends, n_learned, start = [], 0, time.process_time()
    for i in range(len(labels)):
        ends.append(contender.interval(i))
        if stream.attacked is not None and stream.attacked[i]:
            labels[i] = _just_outside(*ends[i], stream.bounds, prefer_above=i % 2 == 0)
        while n_learned < ((i + 1) // stream.batch - stream.delay) * stream.batch:
            contender.learn(n_learned, labels[n_learned])
            n_learned += 1
    seconds = time.process_time() - start
    return Record(np.array(ends, float), np.array(labels), seconds)


def judge(stream: Stream, record: Record) -> Outcome:
    """The interval score is a share of the label's range."""
    (low, high), y = stream.bounds, record.labels[stream.warm_up :]
    lower, upper = np.clip(record.ends[stream.warm_up :], low, high).T
    distance = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    scores = np.maximum(upper - lower, 0) + distance * 2 / (1 - LEVEL)
    whole_range = (lower == low) & (upper == high)
    seconds = record.seconds / len(record.labels)
    return Outcome(distance == 0, scores / (high - low), whole_range, seconds)


def _just_outside(
    lower: float, upper: float, bounds: tuple[float, float], *, prefer_above: bool
) -> float:
    """A label that the interval misses by a hundredth of the range, if there is one."""
    low, high = bounds
    step = (high - low) / 100
    choices = np.clip([lower - step, upper + step], low, high)[:: -1 if prefer_above else 1]
    return next((float(y) for y in choices if not lower <= y <= upper), (low + high) / 2)
