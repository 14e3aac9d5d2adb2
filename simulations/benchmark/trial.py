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


@dataclass(frozen=True)
class Stream:
    """Each label is learned after `delay` more rows. `attacked` rows get a hostile one instead."""

    features: pd.DataFrame
    labels: np.ndarray
    bounds: tuple[float, float]
    in_time_order: bool = False
    delay: int = 0
    group_by: str | None = None
    attacked: np.ndarray | None = None

    @cached_property
    def matrix(self) -> np.ndarray:
        """What peers see: one-hot, standardised, without gaps, and with a series' latest label."""
        table = pd.get_dummies(self.features).astype(float)
        if self.in_time_order:
            table["latest label"] = pd.Series(self.labels, table.index).shift(1 + self.delay)
        return ((table - table.mean()) / table.std()).fillna(0).to_numpy()


class Contender(Protocol):
    """It was made from the stream, and knows its rows by number."""

    def interval(self, i: int) -> Any: ...
    def learn(self, i: int, label: float) -> None: ...


class Outcome(NamedTuple):
    """For each row after the warm-up: was it covered, and its interval score over the range."""

    covered: np.ndarray
    scores: np.ndarray
    seconds_per_row: float


def trial(stream: Stream, enter: Callable[[Stream], Contender]) -> Outcome:
    contender, labels, (low, high) = enter(stream), stream.labels.tolist(), stream.bounds
    ends, start = [], time.perf_counter()
    for i in range(len(labels)):
        ends.append(contender.interval(i))
        if stream.attacked is not None and stream.attacked[i]:
            labels[i] = _just_outside(*ends[i], stream.bounds, prefer_above=i % 2 == 0)
        if i >= stream.delay:
            contender.learn(i - stream.delay, labels[i - stream.delay])
    seconds = time.perf_counter() - start

    lower, upper = np.clip(ends[WARM_UP:], low, high).T
    y = np.array(labels[WARM_UP:])
    distance = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    scores = np.maximum(upper - lower, 0) + distance * 2 / (1 - LEVEL)
    return Outcome(distance == 0, scores / (high - low), seconds / len(labels))


def _just_outside(
    lower: float, upper: float, bounds: tuple[float, float], *, prefer_above: bool
) -> float:
    """A label that the interval misses by a hundredth of the range, if there is one."""
    low, high = bounds
    step = (high - low) / 100
    choices = np.clip([lower - step, upper + step], low, high)[:: -1 if prefer_above else 1]
    return next((float(y) for y in choices if not lower <= y <= upper), (low + high) / 2)
