"""What a feed tells of a job, in the order in which it would have become known."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

from streamcp._numerics.arrays import Floats, Integers, records
from streamcp._text import printable
from streamcp.forecasting.panel.scores.report import ALL_ROWS, UNNAMED
from streamcp.terminal.watch.wording import JobClock

INNER_LEVELS = 0.25, 0.75  # The ends of a fan's inner band.
# A step of a series, with its forecast, its label or both. What it lacks is NaN. Its time is on
# its series' wall clock, or is its row's number. Rows that share a time differ in their turns.
_NUMBERS = "time", "horizon", "label", "forecast", "lower", "upper", "inner_lower", "inner_upper"
POINT = records(*_NUMBERS, code=np.int32, turn=np.int32, is_counted=np.bool_, alarm=np.bool_)


class Issue(NamedTuple):
    """Forecasts that were issued together. They have no labels."""

    points: np.ndarray
    n_done: int


class Arrival(NamedTuple):
    """Labels that came together, each with the last forecast for it.

    Attributes:
        judged: the forecasts that they were judged against, which may be several for one label.
    """

    points: np.ndarray
    judged: np.ndarray


class Background(NamedTuple):
    """Labels that the model has learned with no forecast on show for them."""

    points: np.ndarray


Event = Issue | Arrival | Background


class Roster:
    """Gives each series a code, and a name that is safe to print."""

    def __init__(self, has_series: bool) -> None:
        self.names: list[str] = []
        self._unnamed = UNNAMED if has_series else ALL_ROWS
        self._codes: dict[Hashable, int] = {}

    def codes(self, keys: Iterable[Hashable]) -> Integers:
        return np.fromiter(map(self._code, keys), np.int64)

    def _code(self, key: Hashable) -> int:
        if key not in self._codes:
            self._codes[key] = len(self.names)
            parts = key if isinstance(key, tuple) else [self._unnamed if key is None else key]
            self.names.append(printable(", ".join(map(str, parts))))
        return self._codes[key]


class WatchedJob(NamedTuple):
    """What is watched.

    Attributes:
        names: of the series, by code. The list grows as the job meets them.
        unit, total: what the progress counts, and how many there are if that is known.
        clock: gives the text of a time.
        overlaps: whether a step is forecast from several origins.
    """

    title: str
    names: list[str]
    level: float
    unit: str
    total: int
    clock: JobClock
    overlaps: bool = False


class Audience(Protocol):
    @property
    def is_present(self) -> bool:
        """Whether anybody still watches."""

    def begin(self, subject: WatchedJob) -> None: ...

    def show(self, event: Event) -> None:
        """It returns when the next event is wanted."""


def blank_points(codes: Integers, times: Floats) -> np.ndarray:
    points = np.zeros(len(codes), POINT)
    for name in _NUMBERS:
        points[name] = np.nan
    points["code"] = codes
    points["time"] = times
    return points


def unlabelled(points: np.ndarray) -> np.ndarray:
    hidden = points.copy()
    hidden["label"] = np.nan
    return hidden


def are_missed(points: np.ndarray) -> np.ndarray:
    return (points["label"] < points["lower"]) | (points["label"] > points["upper"])
