"""What a replay, a job and a report need of a model. A panel has it, and so can any other model."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol

from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.forecasting.panel.forecasts import Forecasts
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.judged import Judged
from streamcp.forecasting.panel.memory import Memory
from streamcp.uncertainty.accounts import Accounts


class Verbs(Protocol):
    @property
    def roles(self) -> Roles: ...

    @property
    def forecasts(self) -> Forecasts: ...

    @property
    def rounds(self) -> Any:
        """What the model itself counts in: it has a length, `n_closed` and `n_replaced`."""

    @property
    def accounts(self) -> Accounts: ...

    @property
    def memory(self) -> Memory | None: ...

    def expert_weights(self) -> dict[str, float]: ...

    def issue(self, table: Table) -> Issued:
        """Forecast rows together. `open` must follow."""

    def open(self, issued: Issued, rows: Table) -> None: ...

    def learn(self, table: Table, *, revise: bool = False) -> Judged: ...

    def drop(self, ids: Sequence[Hashable]) -> None:
        """Give up on the open forecasts with these ids."""

    def would_ring(self, id: Hashable, label: float) -> bool:
        """Whether an alarm would, at this label for an open forecast. It changes nothing."""

    def record(self) -> None:
        """Bring the scores up to date, so that they can be read."""
