"""What the two stacks have in common."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.encoder import Encoder
from streamcp.forecasting.expert import Context
from streamcp.forecasting.experts.linear.importance import PAST_LABELS, linear_importances
from streamcp.forecasting.experts.linear.scaled import ScaledLinear
from streamcp.forecasting.experts.trees.grove import Grove
from streamcp.forecasting.features.layout import Layout
from streamcp.forecasting.series import Units

MAX_TREE_COLUMNS = 200  # Later columns reach the trees only through the linear forecast.


class Staged(NamedTuple):
    """What a stack made of a row.

    Attributes:
        quantiles: a row for each of its experts, in `units`, like `scale`: the usual error.
        is_new: whether its series had no label yet, so that the units were borrowed.
    """

    quantiles: Floats
    features: Floats
    linear: Floats
    scale: float
    units: Units = Units()
    moment: float = 0.0
    is_new: bool = False

    def to_fields(self) -> Written:
        return self._asdict() | {"units": list(self.units)}

    @classmethod
    def from_fields(cls, fields: Fields) -> "Staged":
        return cls(
            fields.array("quantiles", None, None),
            fields.array("features", None),
            fields.array("linear", None),
            fields.get("scale", float),
            Units(*fields.each("units", float)),
            fields.get("moment", float),
            fields.get("is_new", bool),
        )


class Lesson(NamedTuple):
    staged: Staged
    context: Context
    label: float


class Stack(ABC):
    """The linear expert and, with a grove, two forests."""

    _point: ClassVar[int]  # The feature whose errors the error forest learns.

    def __init__(self, encoder: Encoder, linear: ScaledLinear, grove: Grove | None) -> None:
        self.linear, self._encoder, self._grove = linear, encoder, grove
        self._layout = Layout()

    @property
    def names(self) -> list[str]:
        return ["linear", "label forest", "error forest"] if self._grove else ["linear"]

    @abstractmethod
    def predict(self, contexts: Sequence[Context]) -> list[Staged]: ...

    @abstractmethod
    def update(self, lessons: Sequence[Lesson], delay: float) -> None:
        """Learn the labels, and grow the trees again if that is due."""

    def to_units(self, labels: Any, units: Units) -> Any:
        return labels

    def from_units(self, values: Floats, units: Units) -> Floats:
        return values

    def importances(self, weights: Floats) -> dict[Hashable, float]:
        """Each source's share, given the experts' weights. A stage passes its share on."""
        shares: dict[Hashable, float] = defaultdict(float)
        self._spread(self.linear, weights.item(0), shares)
        if self._grove and self._grove.forests[0]:
            self._spread(self._grove.forests[0], weights.item(1), shares)
            # The error forest mostly shapes the distribution, around another stage's forecast.
            makers = [maker for maker in self._makers(self._point) if maker]
            for maker in makers:
                self._spread(maker, weights.item(2) / len(makers), shares)
        return shares

    def to_fields(self) -> Written:
        return {"encoder": self._encoder, "linear": self.linear, "grove": self._grove}

    @abstractmethod
    def _linear_features(self) -> list[int]:
        """The position in the layout of each column of the linear expert."""

    @abstractmethod
    def _makers(self, position: int) -> list[Any]:
        """The models whose forecast this feature is; none if it is no forecast."""

    def _spread(self, model: Any, weight: float, shares: dict[Hashable, float]) -> None:
        if model is self.linear:
            columns, of_labels = linear_importances(self.linear.expert)
            shares[PAST_LABELS] += weight * of_labels
            found = zip(self._linear_features(), columns.tolist(), strict=True)
        else:
            found = zip(model.columns.tolist(), model.importances.tolist(), strict=True)
        passed: dict[Any, float] = defaultdict(float)
        for position, share in found:
            makers = [maker for maker in self._makers(position) if maker]
            for maker in makers:
                passed[maker] += weight * share / len(makers)
            if (source := self._layout.sources[position]) is not None:
                shares[source] += weight * share
        for maker, share in passed.items():
            self._spread(maker, share, shares)

    def _encoded(self, rows: Sequence[Any]) -> Floats:
        packed = b"".join(self._encoder.pack(cells) for cells in rows)
        return np.frombuffer(packed).reshape(len(rows), self._encoder.width)
