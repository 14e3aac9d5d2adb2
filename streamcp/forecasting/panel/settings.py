"""What a panel is made with, which never changes afterwards."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from streamcp._fields import Fields, Written
from streamcp.data.bounds import LabelRange
from streamcp.data.holidays import Source
from streamcp.data.roles import Roles

# A model keeps a history for so many series: fewer where each also has lags and rounds with ids.
MAX_SERIES_ON_STEPS, MAX_SERIES = 100_000, 10_000
MAX_HORIZON = 1000


@dataclass(frozen=True)
class PanelSettings:
    """They have been checked by whoever makes them.

    Attributes:
        horizon: how many steps to forecast, for a panel whose series all keep to one step. With
            None, rows may have any times, a forecast is known by its id or its row, and a
            regression on features and lags joins the network.
        step: in seconds, if it was given.
        absent: what a step without a row means, if that was said.
        forecasts, experts: the arguments that bring further experts.
        has_regressor: whether a wrapped regressor is one of them.
        max_open: how many forecasts may wait for their labels.
    """

    bounds: LabelRange
    level: float
    roles: Roles
    max_open: int
    seed: int = 0
    holidays: list[Source] = field(default_factory=list)
    experts: list[Any] = field(default_factory=list)
    horizon: int | None = None
    step: float | None = None
    seasons: list[int] | None = None
    absent: Literal["missing", "zero"] | None = None
    forest: bool = False
    forecasts: Any = None
    has_regressor: bool = False

    @property
    def is_on_steps(self) -> bool:
        return self.horizon is not None

    @property
    def max_series(self) -> int:
        return MAX_SERIES_ON_STEPS if self.is_on_steps else MAX_SERIES

    def to_fields(self) -> Written:
        return vars(self) | {"roles": self.roles._asdict()}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        given = {name: fields[name] for name in cls.__dataclass_fields__}
        given["roles"] = Roles(**fields["roles"])
        return cls(**given)
