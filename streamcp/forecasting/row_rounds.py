"""The open rounds of a model that plays one row at a time, whose labels may come without ids."""

from collections.abc import Iterator
from typing import Self

from streamcp._fields import Fields, Written
from streamcp._text import warn_caller
from streamcp.forecasting.expert import Context
from streamcp.forecasting.lookalikes import Lookalikes
from streamcp.forecasting.open_rounds import OpenRounds
from streamcp.forecasting.rounds import PendingRound

MAX_OPEN_ROUNDS = 50_000
# A model that only ever forecasts fills its table. So at the default capacity, wide rows get fewer
# places: as many as hold this many cells, and no fewer than this.
MAX_CELLS, MIN_ROOM = 1_000_000, 4096
WIDTH_MEMORY = 256
# So many labels may be in doubt, as while a scaler settles, and this share of all besides.
FREE_DOUBTS, MAX_DOUBT = 100, 0.1
MIN_PATIENCE = 64  # A round that later labels have passed over waits for at least so many.


class RowRounds(OpenRounds):
    """Also finds the round of a row that a transformer has changed, and knows when it cannot.

    A label is in doubt if it finds no round while the table has lost one that may have been its
    own, or while rows go on being forecast and their rounds stay open.
    """

    def __init__(self, capacity: int) -> None:
        super().__init__(capacity)
        self._lookalikes = Lookalikes()
        self._usual_width = 0.0
        self._longest_wait = 0  # Of a round that was found by its likeness.
        self._n_doubted = 0
        self._has_warned = False

    @property
    def is_lost(self) -> bool:
        """Whether so many labels were in doubt that no coverage can be told."""
        return self._n_doubted > FREE_DOUBTS + MAX_DOUBT * self.n_closed

    def find(self, context: Context) -> PendingRound | None:
        found = super().find(context)
        if found is None and context.id is None and self._lookalikes.is_following:
            return self._lookalikes.find(context.cells, self._without_ids())
        return found

    def close(self, found: PendingRound | None, context: Context | None = None) -> None:
        super().close(found)
        if context is None:
            return
        if found is None:
            self._note_unmatched(context)
        elif context.id is None and context.cells != found.context.cells:
            self._lookalikes.note_match(dict(context.cells), found)
            self._drop_passed_over(found)

    def to_fields(self) -> Written:
        return super().to_fields() | {
            "lookalikes": self._lookalikes,
            "usual_width": self._usual_width,
            "longest_wait": self._longest_wait,
            "n_doubted": self._n_doubted,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        table = super().from_fields(fields)
        table._lookalikes = fields.get("lookalikes", Lookalikes)
        table._usual_width = fields.get("usual_width", float)
        table._longest_wait = fields.count("longest_wait")
        table._n_doubted = fields.count("n_doubted")
        return table

    def open(self, pending: PendingRound) -> None:
        if len(self.waiting) >= max(MIN_ROOM, self.n_held) and self.capacity == MAX_OPEN_ROUNDS:
            width = len(pending.context.cells)
            usual = self._usual_width or width
            self._usual_width = usual + (width - usual) / WIDTH_MEMORY
            if len(self.waiting) * self._usual_width >= MAX_CELLS:
                self._evict(len(self.waiting) - 1)
        super().open(pending)

    def _without_ids(self) -> Iterator[PendingRound]:
        return (pending for pending in self if pending.context.id is None)

    def _drop_passed_over(self, found: PendingRound) -> None:
        """Give up on the oldest round if its label is long overdue, so that searches stay short."""
        self._longest_wait = max(self._longest_wait, self.n_closed - found.n_labels)
        oldest = next(self._without_ids(), None)
        if oldest and self.n_closed - oldest.n_labels > 2 * self._longest_wait + MIN_PATIENCE:
            self.drop(oldest)

    def _note_unmatched(self, context: Context) -> None:
        # Each round that has gone without its label can account for one label.
        n_orphans = self.n_evicted
        if context.id is None and self.waiting:
            for pending in self._lookalikes.note_miss(dict(context.cells), self._without_ids()):
                self.drop(pending)
            if self._are_piling_up():
                n_orphans += len(self)
        if self._n_doubted < n_orphans or (context.id is None and self._has_just_opened()):
            self._n_doubted += 1
            if self.warns and not self._has_warned and (self.is_lost or self.n_evicted):
                self._has_warned = True
                warn_caller(self._explanation())

    def _newest(self) -> PendingRound | None:
        return next(reversed(self.waiting.values()), None)

    def _are_piling_up(self) -> bool:
        """Whether rounds without ids were left open both before and after some label."""
        newest = self._newest()
        if newest is None or newest.context.id is not None:
            return False
        return next(self._without_ids()).n_labels < newest.n_labels

    def _has_just_opened(self) -> bool:
        newest = self._newest()
        return newest is not None and newest.n_labels == self.n_closed - 1 and self._are_piling_up()

    def _explanation(self) -> str:
        if not self.n_evicted:
            cause = (
                "labels are finding no open round, while rows are being forecast. If a step before "
                "the model changes the rows, give the same id= to each forecast and its label, or "
                "put that step inside the model"
            )
        else:
            cause = (
                "a label found no open round, after the full table had dropped some of the oldest "
                "(see `n_evicted`). If labels come that late, raise max_open_rounds"
            )
        return (
            f"{cause}. Such labels are forecast on the spot and counted in `n_unmatched`. While "
            "they are many, `coverage` is NaN, since it would not describe the intervals that "
            "you were given"
        )
