"""The seasons of each series, which are looked for again as it grows."""

from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded
from streamcp._numerics.threads import one_thread
from streamcp.data.times import DAY
from streamcp.forecasting.experts.network.filters.layout import N_SEASONS
from streamcp.forecasting.experts.network.seasons import MAX_SEARCHED, calendar_seasons, seasons_in
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.stretches import StepGrid, in_blocks
from streamcp.forecasting.panel.summaries import WALL

GROWTH = 0.2  # A series is searched again when it has grown by this share.
BLOCK_ROWS = 200_000


class FoundSeasons:
    """A row of N_SEASONS lengths for each series' code.

    Attributes:
        given: the seasons that the user named, if any, which then stand for every series.
    """

    def __init__(self) -> None:
        self.given: list[int] | None = None
        self._seasons = np.zeros((0, N_SEASONS))
        self._n_due = np.zeros(0)  # How many more labels it takes before the next search.

    def of(self, codes: Integers) -> Floats:
        """In rising order, with zeros last for none."""
        found = np.zeros((len(codes), N_SEASONS))
        is_known = codes < len(self._seasons)
        found[is_known] = self._seasons[codes[is_known]]
        return found

    def restart(self) -> None:
        """After the step has changed."""
        self._n_due[:] = 0

    def learn(self, memory: Memory, codes: Integers) -> None:
        """After a new observation of each of these series."""
        histories = memory.histories
        if len(histories) > len(self._seasons):
            self._seasons = padded(self._seasons, len(histories), N_SEASONS)
            self._n_due = padded(self._n_due, len(histories))
        np.subtract.at(self._n_due, codes, 1)
        lengths = histories.lengths
        (due,) = ((self._n_due <= 0) & (lengths > 0)).nonzero()
        if not len(due):
            return
        self._n_due[due] = GROWTH * np.minimum(lengths[due], MAX_SEARCHED)
        if self.given is not None:
            self._seasons[due] = padded(np.array(self.given), N_SEASONS)
            return
        steps = histories.steps(due)
        for step in np.unique(steps).tolist():
            for block in in_blocks(histories, due[steps == step], BLOCK_ROWS):
                with one_thread():
                    self._seasons[block] = self._search(memory, block, step)

    def to_fields(self) -> Written:
        return {"given": self.given, "seasons": self._seasons, "n_due": self._n_due}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        found = cls()
        found.given = fields.optional("given", list)
        found._seasons = fields.array("seasons", None, N_SEASONS)
        found._n_due = fields.array("n_due", len(found._seasons))
        return found

    def _search(self, memory: Memory, codes: Integers, step: float) -> Floats:
        histories = memory.histories
        grid = StepGrid.of(histories, codes)
        n_steps = min(int(grid.spans.max()), MAX_SEARCHED)
        values, _ = memory.effects.left_of(histories, codes.repeat(grid.lengths), grid.places)
        days = None
        if histories.is_dated and step == DAY:
            dates = histories.table[grid.places, WALL].astype("M8[s]").astype("M8[D]")
            days = grid.aligned((dates - dates.astype("M8[M]")).astype(np.int64), n_steps, 0)
        known = calendar_seasons(step) if histories.is_dated else []
        return seasons_in(grid.aligned(values, n_steps), known, days)
