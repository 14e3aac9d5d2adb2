"""What the regression on lags and the stack for single rows have in common."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable
from typing import Any, ClassVar

from streamcp._fields import Written
from streamcp._numerics.arrays import Floats
from streamcp.forecasting.experts.linear.scaled import ScaledLinear
from streamcp.forecasting.experts.trees.trees import Trees
from streamcp.forecasting.features.layout import Layout

NAMES = "linear", "label forest", "error forest"


class Stack(ABC):
    """The linear expert and, with trees, two forests. A later stage builds on the earlier ones."""

    _point: ClassVar[int]  # The feature whose errors the error forest learns.

    def __init__(self, linear: ScaledLinear, trees: Trees | None) -> None:
        self.linear = linear
        self._trees = trees
        self._layout = Layout()

    @property
    def names(self) -> tuple[str, ...]:
        return NAMES if self._trees else NAMES[:1]

    def importances(self, weights: Floats) -> dict[Hashable, float]:
        """Each source's share, given the experts' weights. A stage passes its share on."""
        shares: dict[Hashable, float] = defaultdict(float)
        self._spread(self.linear, weights.item(0), shares)
        if self._trees and self._trees.forests[0]:
            self._spread(self._trees.forests[0], weights.item(1), shares)
            # The error forest mostly shapes the distribution, around another stage's forecast.
            makers = [maker for maker in self._makers(self._point) if maker]
            for maker in makers:
                self._spread(maker, weights.item(2) / len(makers), shares)
        return shares

    def to_fields(self) -> Written:
        return {"linear": self.linear, "trees": self._trees}

    @abstractmethod
    def _linear_shares(self) -> tuple[dict[Hashable, float], list[tuple[int, float]]]:
        """The linear expert's importances: some by their source, and some by their position."""

    @abstractmethod
    def _makers(self, position: int) -> list[Any]:
        """The models whose forecast this feature is; none if it is no forecast."""

    def _spread(self, model: Any, weight: float, shares: dict[Hashable, float]) -> None:
        if model is self.linear:
            by_source, found = self._linear_shares()
            for name, share in by_source.items():
                shares[name] += weight * share
        else:
            found = list(zip(model.columns.tolist(), model.importances.tolist(), strict=True))
        passed: dict[Any, float] = defaultdict(float)
        for position, share in found:
            makers = [maker for maker in self._makers(position) if maker]
            for maker in makers:
                passed[maker] += weight * share / len(makers)
            if (source := self._layout.sources[position]) is not None:
                shares[source] += weight * share
        for maker, share in passed.items():
            self._spread(maker, share, shares)
