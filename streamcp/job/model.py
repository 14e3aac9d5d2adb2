"""What a job needs of a model."""

from collections.abc import Hashable
from typing import Any, Protocol

from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Row
from streamcp.data.roles import Roles
from streamcp.forecasting import Outcome, PendingRound
from streamcp.forecasting.open_rounds import OpenRounds
from streamcp.forecasting.panel.engine import Panel
from streamcp.uncertainty.accounts import Accounts
from streamcp.uncertainty.batch import PredictionBatch


class Batches(Protocol):
    """A model's rounds, played a batch at a time."""

    @property
    def rounds(self) -> OpenRounds: ...

    @property
    def panel(self) -> Panel | None:
        """That of a model with a time or a series."""

    def discount(self, ids: list[Hashable]) -> None:
        """Let these open rounds count in no score."""

    def issue(self, rows: Any, ids: list[Hashable]) -> PredictionBatch:
        """Forecast rows together, and open a round under each id."""

    def settle(self, ids: list[Hashable], labels: Floats) -> list[bool]:
        """Learn the labels of open rounds together. Returns whether an alarm rang at each."""


class Model(Protocol):
    confidence_level: float

    @property
    def roles(self) -> Roles: ...
    @property
    def batches(self) -> Batches: ...
    @property
    def accounts(self) -> Accounts: ...
    @property
    def is_calibrated(self) -> bool: ...
    @property
    def label_range(self) -> Any: ...
    def pending(self, id: Hashable) -> PendingRound | None: ...
    def judge(self, x: Row, y: float, *, id: Hashable = None) -> Outcome: ...
