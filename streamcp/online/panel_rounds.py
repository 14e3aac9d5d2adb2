"""A panel's forecasts as the rounds of single dict rows, which is how river plays them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamcp.data.cells import Row
from streamcp.data.features import objects
from streamcp.data.table import Table
from streamcp.forecasting import Context, PendingRound
from streamcp.forecasting.experts.outside import context_of
from streamcp.forecasting.panel.forecasts import COUNTS, names_of
from streamcp.forecasting.panel.issued import Issued
from streamcp.forecasting.panel.judged import Judged
from streamcp.forecasting.panel.panel import Panel
from streamcp.uncertainty import Prediction


class PanelRounds:
    """It takes the place of a model's table of open rounds. A single row is a batch of one."""

    lone = None
    is_lost = False

    def __init__(self, panel: Panel) -> None:
        self.panel = panel

    def __getattr__(self, name: str) -> Any:
        if name not in COUNTS:
            raise AttributeError(name)
        return getattr(self.panel.forecasts, name)

    def __len__(self) -> int:
        return len(self.panel.forecasts)

    def __iter__(self) -> Iterator[PendingRound]:
        forecasts = self.panel.forecasts
        issued = forecasts.find(list(forecasts.oldest_first()))
        return (self._pending(issued, i) for i in range(len(issued)))

    @property
    def warns(self) -> bool:
        return self.panel.keeper.warns

    @warns.setter
    def warns(self, warns: bool) -> None:
        self.panel.keeper.warns = warns

    def predict(self, contexts: Sequence[Context], opening: bool) -> list[PendingRound]:
        """The rounds, which `open` may then take. Each one's memo is its batch and its place."""
        issued = self.panel.issue(self.table_of(contexts), is_issued=opening)
        return [self._pending(issued, i, context) for i, context in enumerate(contexts)]

    def open(self, pending: PendingRound) -> None:
        """The first round of a batch opens them all."""
        issued, position = pending.memo
        if position == 0:
            self.panel.open(issued, issued.rows)

    def distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        return [p.memo[0].predictions.with_ends(p.memo[1], p.lower, p.upper) for p in issued]

    def find(self, context: Context) -> PendingRound | None:
        if not len(self) or (name := self.key_of(context)) not in self.panel.forecasts:
            return None
        return self._pending(self.panel.forecasts.find([name]), 0)

    def find_alike(self, id: Hashable, row: Row) -> None:
        return None

    def drop(self, found: PendingRound) -> None:
        self.panel.forecasts.drop([self.key_of(found.context)])

    def key_of(self, context: Context) -> Hashable:
        if context.id is not None:
            return (context.id,)
        return names_of(self.panel.memory.admit(self.table_of([context])))[0]

    def learn(self, contexts: Sequence[Context], labels: Sequence[float]) -> Judged:
        """A row whose round is open under its id needs nothing else."""
        forecasts = self.panel.forecasts
        if all((context.id,) in forecasts for context in contexts):
            table = Table.bare(
                [None], np.zeros(len(labels), np.int64), np.full(len(labels), np.nan)
            )
            table.ids = objects(context.id for context in contexts)
            table.rows = objects(contexts) if self.panel.mixer.needs_rows else None
        else:
            table = self.table_of(contexts)
        weights = [context.weight for context in contexts]
        table.weights = None if all(weight == 1 for weight in weights) else np.array(weights)
        return self.panel.learn(replace(table, labels=np.array(labels, np.float64)))

    def would_ring(self, issued: PendingRound, label: float) -> bool:
        batch, position = issued.memo
        panel = self.panel
        return panel.keeper.would_ring(
            batch[np.array([position])], label, panel.memory, panel.mixer
        )

    def table_of(self, contexts: Sequence[Context]) -> Table:
        panel = self.panel
        for context in contexts:
            panel.check_columns(context.row, is_frame=False)
        rows = [context.row for context in contexts]
        table = Table.of_rows(rows, panel.roles, [context.cells for context in contexts])
        table.ids = objects(context.id for context in contexts)
        table.rows = objects(contexts) if panel.mixer.needs_rows else None
        return table

    def _pending(self, issued: Issued, i: int, context: Context | None = None) -> PendingRound:
        if context is None:
            assert issued.rows is not None
            context = context_of(issued.rows, i, self.panel.roles)
        return pending_round(issued, i, context, len(self.panel.accounts.groups))


def pending_round(issued: Issued, i: int, context: Context, n_groups: int) -> PendingRound:
    forecast, lower, upper = issued.columns["numbers"][i, :3].tolist()
    n_labels, *counts = issued.records["counts"][i, : 1 + n_groups].tolist()
    return PendingRound(forecast, lower, upper, n_labels, context, (issued, i), tuple(counts))
