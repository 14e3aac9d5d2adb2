"""The game as a river regressor."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp.data import Bounds
from streamcp.data.cells import Row
from streamcp.forecasting import Context, PendingRound
from streamcp.forecasting.experts.linear import LinearExpert
from streamcp.forecasting.experts.linear.row_keys import RowKeys
from streamcp.forecasting.experts.sceptic import ScepticExpert
from streamcp.game import AnnouncingSceptic, BettingFunction, KernelSceptic, PolynomialBet
from streamcp.online.arguments import as_bounds
from streamcp.online.frame_rows import FrameRows, plain_labels
from streamcp.online.frames import as_series, read_frame, read_labels, read_weights
from streamcp.online.regressor import MAX_OPEN_ROUNDS, RoundRegressor
from streamcp.uncertainty.scorers import BettingScorer, Scorer


class DefensiveRegressor(RoundRegressor):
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
            `KernelSceptic(Poly(1, 3))`. By default, the bet of the adaptive model's linear expert.
        memory: whether the default Sceptic also looks at the last row and the last labels.
        clip_labels: move a label that is out of bounds to the nearer one, instead of refusing it.
        max_open_rounds: how many forecasts may wait for their labels.
        seed: for the default Sceptic's Fourier features.
    """

    _saved_arguments = (*RoundRegressor._saved_arguments, "sceptic", "memory")
    _bounds: Bounds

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
        super().__init__(bounds, as_bounds(bounds, Bounds), clip_labels, max_open_rounds, seed)
        self.sceptic = sceptic
        self.memory = memory
        self._keys = RowKeys()
        self._keys.encoder.warns = sceptic is not None
        self._expert = (
            LinearExpert(self._bounds, memory=memory, seed=self.seed)
            if sceptic is None
            else ScepticExpert(sceptic, self._bounds)
        )

    def predict_one(self, x: Row, *, id: Hashable = None) -> float:
        """The forecast. It opens a round for the label, under the id or else the row's content."""
        with self.lock:
            return self._open(x, id, {}).forecast

    def learn_one(self, x: Row, y: float, *, id: Hashable = None, w: float = 1.0) -> None:  # type: ignore[override]
        """Settle the round that was opened for this row, or one that is played on the spot."""
        # This method takes no further keywords, so that a pipeline knows not to pass any on.
        with self.lock:
            self._close(x, y, id, w, {})

    def predict_many(self, X: Any) -> Any:
        """`predict_one` on each row of a data frame, as a series of the same library."""
        rows = FrameRows(X).rows()
        with self.lock:
            forecasts = np.array([self._open(row, None, {}).forecast for row in rows], np.float64)
        return as_series(forecasts, read_frame(X))

    def learn_many(self, X: Any, y: Any, *, w: Any = None) -> None:
        """`learn_one` on each row of a data frame, to the last bit. A bad row refuses them all.

        With a kernel Sceptic, numeric columns and no rounds open for them, it is one compiled loop.
        """
        batch = FrameRows(X)
        labels = read_labels(plain_labels(y), len(batch), self._bounds, self.clip_labels)
        weights = read_weights(w, len(batch))
        with self.lock:
            n_single = self._n_single(batch) if w is None else len(batch)
            for i, row in enumerate(batch.rows(n_single)):
                self._close(row, labels.item(i), None, weights.item(i), {})
            if n_single < len(batch):
                assert isinstance(self._expert, ScepticExpert)
                self._expert.play_many(
                    batch.encoded(self._keys.encoder, n_single), labels[n_single:]
                )
                self._rounds.count_unmatched(len(batch) - n_single)

    def betting_function(self, x: Row) -> BettingFunction:
        """Sceptic's stake for this row, as a function of the forecast on [-1, 1]."""
        with self.lock:
            if isinstance(self._expert, ScepticExpert):
                context = self._context(x, None, {})
                self._keys.read(context)
                return self._expert.announce(context)[0]
            centre, stake, slope = self._expert.line(self.peek(x).memo)
        at_zero = stake / self._bounds.half_width - slope * self._bounds.to_unit(centre)
        return PolynomialBet([at_zero, slope])

    def scorer(self, x: Row, score: str) -> Scorer:
        """How strange each label would be for this row, by the score "stake" or "change"."""
        if isinstance(self._expert, LinearExpert):
            issued = self.peek(x)
            centre, stake, slope = self._expert.line(issued.memo)
            # The root is found in the user's units, where loose bounds cost no precision.
            if slope:
                root = centre - stake / slope if score == "stake" else issued.forecast
                weight = abs(slope) / self._bounds.half_width
                return Scorer(issued.forecast, self._bounds, root, weight)
        betting = self.betting_function(x)
        forecast = self._bounds.from_unit(betting.answer())
        return BettingScorer(
            forecast, centre=forecast, bounds=self._bounds, name=score, betting=betting
        )

    @property
    def capital(self) -> float:
        """Sceptic's capital, which starts at 1. Labels are measured on [-1, 1]."""
        return self._expert.capital

    @property
    def weights(self) -> dict[str, float]:
        """Sceptic's weights by the name of their term; empty if it keeps the history instead."""
        with self.lock:
            terms = self._expert.weights(self._keys.encoder.names) + self._keys.sparse.weights()
        weights: dict[str, float] = {}
        for name, weight in terms:
            while name in weights:  # A feature may be called `y`, as the forecast's term is.
                name += "′"
            weights[name] = weight
        return weights

    def to_fields(self) -> Written:
        return super().to_fields() | {"keys": self._keys, "expert": self._expert}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        model = super().from_fields(fields)
        model._keys = fields.get("keys", RowKeys)
        model._keys.encoder.warns = model.sceptic is not None
        model._expert = fields.get("expert", type(model._expert))
        return model

    def _predict(self, context: Context, opening: bool) -> PendingRound:
        expert = self._expert
        offset = self._keys.read(context)
        memo: Any
        if isinstance(expert, LinearExpert):
            forecast, memo = expert.predict(context, offset)
        else:
            forecast, memo = expert.predict(context)
        low, high = self._bounds
        return PendingRound(forecast, low, high, self._rounds.n_closed, context, memo)

    def _update(self, issued: PendingRound, context: Context, label: float) -> None:
        expert = self._expert
        keys = self._keys
        if isinstance(expert, LinearExpert):
            offset = keys.admit(context, expert)
            left = expert.update(context, issued.memo, label, offset)
            if keys.sparse.is_in_use:
                keys.learn(context, left)
            return
        # A Sceptic sees the paper's objects, which are columns alone. It learns first, so that
        # nothing else has changed if a user's Sceptic raises.
        expert.update(context, issued.memo, label)
        if context.weight:
            if keys.encoder.learn(context.cells):
                expert.widen(keys.encoder.width)
            if len(context.packed) != 8 * keys.encoder.width:
                keys.read(context)
            expert.track(context.features)

    def _n_single(self, batch: FrameRows) -> int:
        """How many rows must be learned one by one before the rest can go in bulk."""
        if not isinstance(self.sceptic, KernelSceptic):
            return len(batch)
        waiting = [issued.context.cells for issued in self._rounds if issued.context.id is None]
        return batch.n_before_plain(self._keys.encoder.columns, waiting)
