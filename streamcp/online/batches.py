"""The public round for a whole frame, of pandas, polars or any library that narwhals knows."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from river import base

from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row
from streamcp.forecasting import Context, Outcome, PendingRound
from streamcp.online.arguments import as_weight
from streamcp.online.conformal import ConformalRegressor
from streamcp.online.frames import (
    as_frame,
    as_series,
    naming_row,
    read_frame,
    read_ids,
    read_labels,
    read_rows,
    read_weights,
)
from streamcp.online.predictions import Predictions
from streamcp.uncertainty import Prediction


class Labelled(NamedTuple):
    """A row with its label, as `close_round` takes them."""

    x: Row
    y: float
    id: Hashable = None
    w: float = 1.0


class Matched(NamedTuple):
    """A checked label, with its open round if it has one."""

    found: PendingRound | None
    context: Context
    label: float


class BatchRegressor(ConformalRegressor, base.MiniBatchRegressor):
    """Every row of a batch is checked first, so a bad one is named and nothing has changed."""

    def predict_distribution_many(
        self, X: Any, *, ids: Iterable[Hashable] | None = None
    ) -> Predictions:
        """`predict_distribution` for each row of a frame, with an id for each if they are given."""
        frame = self._read(X)
        return Predictions(self.predict_rows(read_rows(frame), read_ids(ids, len(frame))), frame)

    def predict_many(
        self, X: Any, with_interval: bool = False, *, ids: Iterable[Hashable] | None = None
    ) -> Any:
        """The forecasts as a series or, with their intervals, a frame, of the same library as X."""
        frame = self._read(X)
        issued = self.open_rounds(read_rows(frame), read_ids(ids, len(frame)))
        names = ("forecast", "lower", "upper")
        columns = {name: np.array([getattr(pending, name) for pending in issued]) for name in names}
        return as_frame(columns, frame) if with_interval else as_series(columns["forecast"], frame)

    def learn_many(
        self, X: Any, y: Any, *, ids: Iterable[Hashable] | None = None, w: Any = None
    ) -> None:
        """`learn_one` for each row of a frame. With ids, X may lack features, or be None."""
        rows: list[Row] = [{}] * len(y) if X is None else read_rows(self._read(X))
        labels = read_labels(y, len(rows), self._bounds, self.clip_labels).tolist()
        parts = rows, labels, read_ids(ids, len(rows)), read_weights(w, len(rows)).tolist()
        self.close_rounds([Labelled(*row) for row in zip(*parts, strict=True)])

    def open_rounds(self, rows: Sequence[Row], ids: Sequence[Hashable]) -> list[PendingRound]:
        """`open_round` for dict rows that are forecast together."""
        with self.lock:
            contexts = []
            for i, (x, id) in enumerate(zip(rows, ids, strict=True)):
                with naming_row(i):
                    contexts.append(self._checked(self._context(x, id, {})))
            return [self._keep(pending) for pending in self._predict_many(contexts, True)]

    def predict_rows(self, rows: Sequence[Row], ids: Sequence[Hashable]) -> list[Prediction]:
        """The same, with each row's distribution."""
        with self.lock:
            return self._distributions(self.open_rounds(rows, ids))

    def close_rounds(self, batch: Sequence[Labelled]) -> list[Outcome]:
        """`close_round` for labels that come together."""
        with self.lock:
            return self._close_many(self._match(batch))

    def check_rounds(self, batch: Sequence[Labelled]) -> None:
        """Raise what `close_rounds` would. It changes nothing."""
        with self.lock:
            self._match(batch)

    @property
    def label_range(self) -> LabelRange:
        return self._bounds

    def _read(self, X: Any) -> Any:
        return read_frame(X)

    def _checked(self, context: Context) -> Context:
        return context

    def _predict_many(self, contexts: Sequence[Context], opening: bool) -> list[PendingRound]:
        return [self._predict(context, opening) for context in contexts]

    def _distributions(self, issued: list[PendingRound]) -> list[Prediction]:
        return [self._distribution(pending) for pending in issued]

    def _match(self, batch: Sequence[Labelled]) -> list[Matched]:
        matched, taken = [], set()
        for i, row in enumerate(batch):
            with naming_row(i):
                label = self._bounds.check(row.y, clip=self.clip_labels)
                found, context = self._find(row.x, row.id, {})
                context.weight = as_weight(row.w)
                if found is None or id(found) in taken:  # A round ends only once.
                    found, context = None, self._checked(context)
                    if self.regressor is not None and self._wrapped is not None:
                        self._wrapped.peek(context)  # It may be unable to take the row.
            taken.add(id(found))
            matched.append(Matched(found, context, label))
        return matched

    def _close_many(self, batch: list[Matched]) -> list[Outcome]:
        return [self.close_round(c.row, label, id=c.id, w=c.weight) for _, c, label in batch]
