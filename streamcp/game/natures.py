"""Natures: one that replays data, synthetic ones, and one that plays to hurt."""

import math
from collections.abc import Iterable, Sized
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from streamcp._numerics.arrays import Floats
from streamcp.game.players import ROUNDING, IssuedInterval, Round, gain_at

Shape = Literal["linear", "nonlinear"]


class ReplayNature:
    """Plays given examples in order: `ReplayNature(X, y)`, or `ReplayNature(pairs)`.

    Arrays, data frames and any iterables will do; they are read one example at a time.
    """

    def __init__(self, objects: Iterable[Any], labels: Iterable[float] | None = None) -> None:
        if isinstance(objects, Sized) and isinstance(labels, Sized) and len(objects) != len(labels):
            raise ValueError(f"there are {len(objects)} objects but {len(labels)} labels")
        if hasattr(objects, "__array__"):
            objects = np.asarray(objects)  # A data frame would iterate over its columns.
        self._examples = iter(objects if labels is None else zip(objects, labels, strict=False))
        self._label = math.nan

    def next_object(self) -> ArrayLike | None:
        x: ArrayLike | None
        x, self._label = next(self._examples, (None, math.nan))
        return x

    def label(self, round: Round) -> float:
        return self._label


class SyntheticNature:
    """Endless synthetic examples: a signal in x plus normal noise, cut to [-1, 1].

    Args:
        shape: whether the signal is linear in x, or a sine of a linear function plus a product.
        width: the number of features. Each is normal with variance 1 / width.
        noise: the deviation of the noise.
        drift_at: the number of rounds after which the signal starts to turn into its opposite.
            With None the examples are independent and identically distributed.
        drift_over: how many rounds that takes; 1 is an abrupt change.
    """

    def __init__(
        self,
        shape: Shape = "linear",
        *,
        width: int = 4,
        noise: float = 0.15,
        drift_at: int | None = None,
        drift_over: int = 1,
        seed: int = 0,
    ) -> None:
        if shape not in get_args(Shape):
            raise ValueError(f"the shape is 'linear' or 'nonlinear', not {shape!r}")
        if width < 1 or drift_over < 1:
            raise ValueError("width and drift_over must be at least 1")
        if not 0 <= noise < math.inf:
            raise ValueError(f"the noise must be finite and not negative, not {noise}")
        self.shape = shape
        self.width = width
        self.noise = noise
        self.drift_at = drift_at
        self.drift_over = drift_over
        self._generator = np.random.default_rng(seed)
        direction = self._generator.normal(size=width)
        self._slopes = direction * math.sqrt(width) / math.hypot(*direction)

    def next_object(self) -> Floats:
        return self._generator.normal(0, self.width**-0.5, self.width)

    def label(self, round: Round) -> float:
        x = round.x
        z = math.fsum(self._slopes * x)
        signal = z if self.shape == "linear" else math.sin(2 * z) + self.width * x[0] * x[-1] / 2
        if self.drift_at is not None:
            signal *= 1 - 2 * min(max((round.number - self.drift_at) / self.drift_over, 0), 1)
        label = 0.1 + 0.4 * signal + self._generator.normal(0, self.noise)
        return float(min(max(label, -1), 1))


class AdversarialNature:
    """Shows random objects, then picks the end of the range that pays Sceptic.

    Where neither does, it picks the end farthest from the forecast, as Oakes's adversary does.

    If Predictor issues an interval, it attacks that instead, with a label just outside. When the
    interval is the whole range, it plays near the forecast, to make the next ones narrow.
    """

    OVERSTEP = 0.02  # A label farther out would teach Predictor to be wide.
    CALM_NOISE = 0.1

    def __init__(self, *, width: int = 4, seed: int = 0) -> None:
        self.width = width
        self._generator = np.random.default_rng(seed)

    def next_object(self) -> Floats:
        return self._generator.normal(0, self.width**-0.5, self.width)

    def label(self, round: Round) -> float:
        if round.interval is not None:
            return self._label_outside(round.interval, round.forecast)
        backed = math.copysign(1, round.stake)
        pays = gain_at(round, backed) > ROUNDING
        return backed if pays else math.copysign(1, -round.forecast)

    def _label_outside(self, interval: IssuedInterval, forecast: float) -> float:
        room_below = interval.lower + 1
        room_above = 1 - interval.upper
        if room_above > room_below:
            label = interval.upper + self.OVERSTEP
        elif room_below > 0:
            label = interval.lower - self.OVERSTEP
        else:
            label = self._generator.normal(forecast, self.CALM_NOISE)
        return min(max(label, -1.0), 1.0)
