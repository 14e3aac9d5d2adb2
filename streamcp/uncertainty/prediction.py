"""All that is said of one row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, overload

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange, as_typed
from streamcp.uncertainty.distributions import Distribution
from streamcp.uncertainty.plotting import COLOUR, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Numbers = Sequence[float] | Floats


class Regions(Protocol):
    """A row's intervals at every level, which nest, and the p-values that agree with them."""

    def interval(self, confidence_level: float) -> tuple[float, float]: ...
    def p_value(self, label: float) -> float: ...


class Ends(tuple[float, float]):
    """An interval. It unpacks as a pair, and `label in ends` tells whether it holds the label."""

    __slots__ = ()

    @property
    def lower(self) -> float:
        return self[0]

    @property
    def upper(self) -> float:
        return self[1]

    @property
    def width(self) -> float:
        return self[1] - self[0]

    @property
    def center(self) -> float:
        return (self[0] + self[1]) / 2

    def __contains__(self, label: Any) -> bool:
        return bool(self[0] <= label <= self[1])

    def __eq__(self, other: Any) -> bool:
        """It also equals river's `Interval` with the same ends."""
        return tuple(self) == ((other.lower, other.upper) if hasattr(other, "upper") else other)

    def __ne__(self, other: Any) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """A row's forecast, its intervals and its whole distribution. Later learning leaves it as is.

    Attributes:
        lower, upper: the interval at the model's `confidence_level`.
    """

    forecast: float
    lower: float
    upper: float
    confidence_level: float
    bounds: LabelRange
    _regions: Regions = field(repr=False)
    _distribution: Distribution = field(repr=False)

    def interval(self, confidence_level: float | None = None) -> Ends:
        """The interval at any level; by default, at the model's."""
        if confidence_level is None or confidence_level == self.confidence_level:
            return Ends((self.lower, self.upper))
        return Ends(self._regions.interval(confidence_level))

    @overload
    def quantile(self, level: float) -> float: ...
    @overload
    def quantile(self, level: Numbers) -> Floats: ...
    def quantile(self, level: Any) -> float | Floats:
        """At one level or several. They never cross, and those at 0 and 1 are the bounds."""
        if (
            type(level) is list
            and level
            and all(type(one) is float and 0 < one < 1 for one in level)
        ):
            return self._distribution.quantiles(np.array(level, np.float64))  # Twice as quick.
        levels = as_levels(level)
        quantiles = np.where(levels > 0, self.bounds.high, self.bounds.low)
        inside = (levels > 0) & (levels < 1)
        quantiles[inside] = self._distribution.quantiles(levels[inside])
        return quantiles if levels.ndim else quantiles.item()

    @overload
    def cdf(self, label: float) -> float: ...
    @overload
    def cdf(self, label: Numbers) -> Floats: ...
    def cdf(self, label: Any) -> float | Floats:
        """The chance of a label that is at most this one. It is the inverse of `quantile`."""
        return _for_each(self._cdf, label)

    @overload
    def p_value(self, label: float) -> float: ...
    @overload
    def p_value(self, label: Numbers) -> Floats: ...
    def p_value(self, label: Any) -> float | Floats:
        """The significance level from which the prediction set would leave the label out."""
        return _for_each(self._regions.p_value, label)

    def plot(self, label: float | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """The cdf, with the interval, the forecast and any label. It needs the `plot` extra."""
        ax = axes_or_new(ax, (6, 3.6))
        levels = np.arange(1, 500) / 500
        ax.plot(quantiles := self.quantile(levels), levels, color=COLOUR)
        name = f"{100 * self.confidence_level:g}% interval"
        lower = self.lower if self.lower > -np.inf else quantiles[0]
        upper = self.upper if self.upper < np.inf else quantiles[-1]
        ax.axvspan(lower, upper, color=COLOUR, alpha=0.15, lw=0, label=name)
        ax.axvline(self.forecast, color=COLOUR, ls="--", lw=1, label="forecast")
        if label is not None:
            ax.axvline(label, color="black", lw=1, label="label")
        ax.set(xlabel="label", ylabel="chance of at most that", ylim=(0, 1))
        ax.legend(loc="upper left", frameon=False)
        return ax

    def _cdf(self, label: float) -> float:
        if self.bounds.low <= label < self.bounds.high and label > -np.inf:
            return self._distribution.cdf(label)
        return float(label >= self.bounds.high)

    def __repr__(self) -> str:
        level = f"{100 * self.confidence_level:g}%"
        return f"<Prediction {self.forecast:.4g}, {level} in {self.lower:.4g} to {self.upper:.4g}>"


def as_levels(level: Any) -> Floats:
    levels = np.array(level, np.float64)
    if not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"the level of a quantile lies from 0 to 1, not at {level!r:.60}")
    return levels


def _for_each(function: Callable[[float], float], label: Any) -> float | Floats:
    if type(label) is float and label == label:
        return function(label)
    labels = np.asarray(label)
    numbers = [as_typed(number) for number in labels.flat]
    if np.isnan(numbers).any():
        raise ValueError("a label must not be NaN")
    values = np.reshape([function(number) for number in numbers], labels.shape)
    return values if labels.ndim else values.item()
