"""The public round for a whole frame, of pandas, polars or any library that narwhals knows."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row
from streamcp.forecasting import Context, Outcome, PendingRound
from streamcp.online.arguments import as_weight
from streamcp.online.conformal import ConformalRegressor
from streamcp.online.frames import (
    as_frame,
    as_series,
    lined_up,
    naming_row,
    read_frame,
    read_ids,
    read_labels,
    read_weights,
    refuse_labels_column,
)
from streamcp.online.long_frames import read_taken_back
from streamcp.online.predictions import Predictions
from streamcp.online.row_batches import Labelled, Matched, RowBatches
from streamcp.uncertainty import Prediction


class BatchRegressor(ConformalRegressor):
    """Every row of a batch is checked first, so a bad one is named and nothing has changed."""

    def predict_distribution_many(
        self, X: Any, *, ids: Iterable[Hashable] | None = None
    ) -> Predictions:
        """`predict_distribution` for each row of a frame, with an id for each if they are given."""
        frame = read_frame(X, self.roles.time)
        with self.lock:
            batches, keys = self.batches, read_ids(ids, len(frame))
            return Predictions(batches.issue(batches.read(frame), keys), frame)

    def predict_many(
        self, X: Any, with_interval: bool = False, *, ids: Iterable[Hashable] | None = None
    ) -> Any:
        """The forecasts as a series or, with their intervals, a frame, of the same library as X."""
        frame = read_frame(X, self.roles.time)
        with self.lock:
            batches, keys = self.batches, read_ids(ids, len(frame))
            table = batches.issue_intervals(batches.read(frame), keys)
        columns = dict(zip(("forecast", "lower", "upper"), table.T, strict=True))
        return as_frame(columns, frame) if with_interval else as_series(columns["forecast"], frame)

    def learn_many(
        self,
        X: Any,
        y: Any,
        *,
        ids: Iterable[Hashable] | None = None,
        w: Any = None,
        revise: bool = False,
    ) -> None:
        """`learn_one` for each row of a frame. With ids, X may lack features, or be None.

        A model with a time skips a row whose label is missing, and leaves its round open. With
        `revise`, a label replaces the one that was learned for its row's series and time.
        """
        frame = None if X is None else read_frame(X, self.roles.time)
        n_rows = len(y if frame is None else frame)
        may_lack = self.roles.time is not None
        keys = read_ids(ids, n_rows)
        y, w = (lined_up(column, frame, keys) for column in (y, w))
        labels = read_labels(y, n_rows, self._bounds, self.clip_labels, may_lack=may_lack)
        weights = read_weights(w, n_rows)
        if frame is not None and self.batches.panel:
            refuse_labels_column(frame, getattr(y, "name", None), labels)
        with self.lock:
            if len(kept := np.flatnonzero(~np.isnan(labels))) < n_rows:
                if frame is not None and ids is None:
                    self.batches.read(frame)  # So that a bad row is named by its own position.
                frame = None if frame is None else frame[kept]
                labels, keys, weights = labels[kept], [keys[i] for i in kept], weights[kept]
            if revise:
                is_known = self.batches.revise(frame, labels)
                is_open = self._rounds.slots_of([(key,) for key in keys]) >= 0
                rest = np.flatnonzero(is_open | ~is_known)
                frame = None if frame is None else frame[rest]
                labels, keys, weights = labels[rest], [keys[i] for i in rest], weights[rest]
            self.batches.learn(frame, labels, keys, weights)
            self._rounds.n_skipped += n_rows - len(kept)

    def forget(self, rows: Any = None, *, series: Hashable = None) -> int:
        """Take labels back, with any open rounds, and return how many. Their scores stay.

        Args:
            rows: a frame with the series' columns and the time's.
            series: or else the key of one whole series.
        """
        table = read_taken_back(rows, series, self.roles)
        with self.lock:
            return self.batches.forget(table)

    def open_rounds(self, rows: Sequence[Row], ids: Sequence[Hashable]) -> list[PendingRound]:
        """`open_round` for dict rows that are forecast together."""
        with self.lock:
            contexts = []
            for i, (x, id) in enumerate(zip(rows, ids, strict=True)):
                with naming_row(i):
                    contexts.append(self._timed(self._context(x, id, {})))
            return [self._keep(pending) for pending in self._predict_many(contexts)]

    def predict_rows(self, rows: Sequence[Row], ids: Sequence[Hashable]) -> list[Prediction]:
        """The same, with each row's distribution."""
        with self.lock:
            return self._distributions(self.open_rounds(rows, ids))

    def close_rounds(self, batch: Sequence[Labelled]) -> list[Outcome]:
        """`close_round` for labels that come together."""
        with self.lock:
            return self.batches.close(self._match(batch))

    def check_rows(self, rows: Sequence[Row]) -> None:
        """Raise what forecasting these rows would. It changes nothing."""
        with self.lock:
            for i, x in enumerate(rows):
                with naming_row(i):
                    self._check_new(self._context(x, None, {}))

    def check_rounds(self, batch: Sequence[Labelled]) -> None:
        """Raise what `close_rounds` would. It changes nothing."""
        with self.lock:
            self._match(batch)

    @property
    def n_skipped(self) -> int:
        """Rows that came to `learn_many` without a label."""
        return self._rounds.n_skipped

    @property
    def label_range(self) -> LabelRange:
        return self._bounds

    @property
    def batches(self) -> RowBatches:
        """How frames, replays and jobs play this model's rounds. It is not for programs to use."""
        return RowBatches(self, self._rounds)

    def _predict_many(self, contexts: Sequence[Context]) -> list[PendingRound]:
        return [self._predict(context, True) for context in contexts]

    def _timed(self, context: Context) -> Context:
        if self.roles.time is not None:
            self.roles.time_of(context.row)
        return context

    def _check_new(self, context: Context) -> None:
        self._timed(context)
        if self.regressor is not None and self._wrapped is not None:
            self._wrapped.peek(context)  # It may be unable to take the row.

    def _match(self, batch: Sequence[Labelled]) -> list[Matched]:
        matched, taken = [], set()
        for i, row in enumerate(batch):
            with naming_row(i):
                label = self._bounds.check(row.y, clip=self.clip_labels)
                found, context = self._find(row.x, row.id, {})
                context.weight, key = as_weight(row.w), found and self._rounds.key_of(context)
                if found is None or key in taken:  # A round ends only once.
                    found = None
                    self._check_new(context)
            taken.add(key)
            matched.append(Matched(found, context, label))
        return matched
