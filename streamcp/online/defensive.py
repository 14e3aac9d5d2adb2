"""The game as a river regressor."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base
from river.utils.dataframe import into_frame, to_native_series

from streamcp._arrays import Floats
from streamcp.data import Bounds
from streamcp.data.cells import Cells, Row, read_cells
from streamcp.game import AnnouncingSceptic, BettingFunction, KernelSceptic, Round
from streamcp.game.referee import legal_stake
from streamcp.online.frames import Batch, read_labels
from streamcp.online.regressor import MAX_OPEN_ROUNDS, BoundedRegressor
from streamcp.online.seats import DefaultSeat, Kept, ScepticSeat

Issued = tuple[float, float, Kept]  # The forecast in [-1, 1], and the stake.


class DefensiveRegressor(BoundedRegressor[Issued], base.MiniBatchRegressor):
    """Forecasts a root of a Sceptic's betting function, so that the Sceptic cannot gain.

    Each row is a round of Algorithm 2. Rows need no preparation: text becomes categories, numbers
    are standardised as they come, and a missing value counts as the mean.

    >>> from river import datasets, evaluate, metrics
    >>> model = DefensiveRegressor(bounds=(0, 100))
    >>> error = evaluate.progressive_val_score(datasets.TrumpApproval(), model, metrics.MAE())
    >>> error.get() < 0.5, model.capital <= 1 + 1e-9
    (True, True)

    Args:
        bounds: the least and the greatest possible label.
        sceptic: any that announces, which is copied and never trained itself. The paper's is
            `KernelSceptic(Poly(1, 3))`. By default, a Newton Sceptic on a rich set of features.
        memory: whether the default Sceptic also looks at the last row and the last labels.
        clip_labels: move a label that is out of bounds to the nearer one, instead of refusing it.
        max_open_rounds: how many forecasts may wait for their labels.
        seed: for the default Sceptic's Fourier features.

    Attributes:
        capital: Sceptic's, from 1, with labels measured on [-1, 1].
        n_rounds: how many labels have been learned.
    """

    def __init__(
        self,
        bounds: tuple[float, float] | Bounds,
        *,
        sceptic: AnnouncingSceptic | None = None,
        memory: bool = True,
        clip_labels: bool = False,
        max_open_rounds: int = MAX_OPEN_ROUNDS,
        seed: int = 0,
    ) -> None:
        super().__init__(bounds, clip_labels, max_open_rounds, seed)
        self.sceptic, self.memory = sceptic, memory
        self.capital, self.n_rounds = 1.0, 0
        self._seat = (
            DefaultSeat(memory=memory, seed=self.seed) if sceptic is None else ScepticSeat(sceptic)
        )

    def predict_one(self, x: Row, *, id: Hashable = None) -> float:
        """The forecast. It opens a round for the label, under the id or else the row's content."""
        cells = read_cells(x)
        issued = self._issue(cells)
        self._rounds.open(id, cells, issued)
        return self._bounds.from_unit(issued[0])

    def learn_one(self, x: Row, y: float, *, id: Hashable = None) -> None:
        """Settle the round that was opened for this row, or one that is played on the spot."""
        label = self._bounds.check(y, clip=self.clip_labels)
        self._learn(read_cells(x), self._bounds.to_unit(label), id)

    def predict_many(self, X: Any) -> Any:
        """`predict_one` on each row of a data frame, as a series of the same library."""
        rows = Batch(X).rows()
        forecasts = np.array([self.predict_one(cells) for cells in rows], np.float64)
        return to_native_series(forecasts, name=None, like=into_frame(X))

    def learn_many(self, X: Any, y: Any) -> None:
        """`learn_one` on each row of a data frame, to the last bit. A bad row refuses them all.

        With a kernel Sceptic, numeric columns and no rounds open for them, it is one compiled loop.
        """
        batch = Batch(X)
        labels = self._bounds.to_unit(read_labels(y, len(batch), self._bounds, self.clip_labels))
        n_single = self._n_single(batch)
        for cells, label in zip(batch.rows(n_single), labels[:n_single].tolist(), strict=True):
            self._learn(cells, label, None)
        if n_single < len(batch):
            self._learn_in_bulk(batch, labels, n_single)

    def betting_function(self, x: Row) -> BettingFunction:
        """Sceptic's stake for this row, as a function of the forecast on [-1, 1]."""
        return self._seat.announce(read_cells(x), self.n_rounds, self.capital)[0]

    @property
    def weights(self) -> dict[str, float]:
        """Sceptic's weights by the name of their term; empty if it keeps the history instead."""
        weights: dict[str, float] = {}
        for name, weight in self._seat.weights():
            while name in weights:  # A feature may be called `y`, as the forecast's term is.
                name += "′"
            weights[name] = weight
        return weights

    def _forecast(self, x: Row) -> float:
        return self._bounds.from_unit(self.betting_function(x).answer())

    def _issue(self, cells: Cells) -> Issued:
        betting, kept = self._seat.announce(cells, self.n_rounds, self.capital)
        forecast = betting.answer()
        return forecast, legal_stake(betting(forecast), self.capital, self.n_rounds + 1), kept

    def _learn(self, cells: Cells, label: float, id: Hashable) -> None:
        found = self._rounds.find(id, cells)
        forecast, stake, kept = found or self._issue(cells)
        number, capital = self.n_rounds + 1, self.capital + stake * (label - forecast)
        self._seat.observe(
            cells, kept, Round(number, kept[0], capital, None, forecast, stake, label)
        )
        self._rounds.close(id, cells, found)
        self.capital, self.n_rounds = capital, number

    def _n_single(self, batch: Batch) -> int:
        """How many rows must be learned one by one before the rest can go in bulk."""
        seat = self._seat
        if not (isinstance(seat, ScepticSeat) and isinstance(seat.sceptic, KernelSceptic)):
            return len(batch)
        return batch.n_before_plain(seat.encoder.columns, self._rounds.contents())

    def _learn_in_bulk(self, batch: Batch, labels: Floats, start: int) -> None:
        assert isinstance(self._seat, ScepticSeat)
        labels = labels[start:]
        forecasts, stakes = self._seat.play_many(batch.encoded(self._seat.encoder, start), labels)
        # Summed in order, as the rounds would.
        self.capital = float(np.cumsum(np.append(self.capital, stakes * (labels - forecasts)))[-1])
        self.n_rounds += len(labels)
        self._rounds.n_unmatched += len(labels)
