"""What every estimator of ours that waits for its labels can tell of its rounds."""

import math
from collections.abc import Hashable

from streamcp.data.cells import Row, read_cells
from streamcp.data.keys import plain_key
from streamcp.forecasting import Context, PendingRound
from streamcp.forecasting.open_rounds import OpenRounds
from streamcp.forecasting.row_rounds import RowRounds
from streamcp.online.arguments import whole_number
from streamcp.online.estimator import Estimator
from streamcp.online.keywords import Keywords


class RoundKeeper(Estimator):
    """Keeps what was issued for each row, under an id or else the row's content, for its label."""

    def _keep_rounds(self, max_open_rounds: int) -> None:
        self.max_open_rounds = whole_number(max_open_rounds, "max_open_rounds", least=1)
        self._rounds: OpenRounds = RowRounds(self.max_open_rounds)
        self._numbered_group: Hashable = None  # A number under this feature is a category too.

    def pending(self, id: Hashable) -> PendingRound | None:
        """The open round with this id, if there is one."""
        with self.lock:
            return None if id is None else self._rounds.find(Context({}, {}, plain_key(id), {}))

    def open_now(self) -> list[PendingRound]:
        """The rounds that are waiting for their labels, oldest first."""
        with self.lock:
            return list(self._rounds)

    def drop_round(self, id: Hashable) -> None:
        """Give up on the open round with this id, whose label will never come."""
        with self.lock:
            if found := self.pending(id):
                self._rounds.drop(found)

    def check_keywords(self, keywords: Keywords) -> None:
        """Refuse any further keyword of a call that no wrapped regressor takes."""
        for name in keywords:
            raise TypeError(f"nothing in this model takes the keyword {name!r}")

    @property
    def is_wrapped(self) -> bool:
        """Whether another model wraps this one, and so gives the warnings about its rounds."""
        return not self._rounds.warns

    @is_wrapped.setter
    def is_wrapped(self, is_wrapped: bool) -> None:
        self._rounds.warns = not is_wrapped

    @property
    def n_labels(self) -> int:
        """How many labels have come."""
        return self._rounds.n_closed

    @property
    def n_open(self) -> int:
        """Forecasts that are waiting for their labels."""
        return len(self._rounds)

    @property
    def n_unmatched(self) -> int:
        """Labels that found no open round, and were forecast on the spot."""
        return self._rounds.n_unmatched

    @property
    def n_evicted(self) -> int:
        """Open rounds that were dropped, oldest first, to stay within `max_open_rounds`."""
        return self._rounds.n_evicted

    @property
    def n_replaced(self) -> int:
        """Open rounds that were forecast again after other labels had come, or by a command."""
        return self._rounds.n_replaced

    def _told(self, coverages: dict[Hashable, float]) -> dict[Hashable, float]:
        """The coverages, or NaN for each while many labels cannot find their rounds."""
        return dict.fromkeys(coverages, math.nan) if self._rounds.is_lost else coverages

    def _context(self, x: Row, id: Hashable, keywords: Keywords) -> Context:
        if keywords:
            self.check_keywords(keywords)
        id = None if id is None else plain_key(id)
        return Context(x, read_cells(x, self._numbered_group), id, keywords)

    def _keep(self, pending: PendingRound) -> PendingRound:
        context = pending.context
        context.row = {**context.row}  # The caller may go on to change its own.
        self._rounds.open(pending)
        return pending

    def _find(self, x: Row, id: Hashable, kwargs: Keywords) -> tuple[PendingRound | None, Context]:
        """The open round, and the row as it is now known."""
        context = self._context(x, id, kwargs)
        found = self._rounds.find(context)
        if found is None:
            return None, context
        before = found.context
        if context.id is not None and not before.row.keys() <= x.keys():
            context = self._context({**before.row, **x}, context.id, kwargs)
        if context.id is None or context.cells == before.cells:
            context.packed = before.packed
        if before.keywords:
            context.keywords = before.keywords | kwargs
        return found, context
