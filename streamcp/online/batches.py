"""The public round for a whole frame, of pandas, polars or any library that narwhals knows."""

from collections.abc import Hashable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats
from streamcp.data.bounds import LabelRange
from streamcp.data.cells import Row
from streamcp.data.features import naming_row, objects
from streamcp.data.table import Table
from streamcp.forecasting import Context, Outcome, PendingRound
from streamcp.forecasting.panel import repairs
from streamcp.forecasting.panel.gate.columns import require
from streamcp.forecasting.panel.panel import Panel
from streamcp.online.arguments import as_weight
from streamcp.online.conformal import ConformalRegressor
from streamcp.online.frame_tables import read_table, read_taken_back
from streamcp.online.frames import (
    as_frame,
    as_series,
    lined_up,
    read_frame,
    read_ids,
    read_labels,
    read_rows,
    read_weights,
    refuse_labels_column,
)
from streamcp.online.predictions import Predictions
from streamcp.uncertainty import Prediction
from streamcp.uncertainty.batch import PredictionBatch, PredictionList

NO_HISTORY = "only a model with a time or a series keeps a history to take labels back from"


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


class BatchRegressor(ConformalRegressor):
    """Every row of a batch is checked first, so a bad one is named and nothing has changed.

    Attributes:
        panel: what does the work for a model with a time or a series. It takes a frame in columns.
            It is not for programs to use.
    """

    panel: Panel | None = None

    def predict_distribution_many(
        self, X: Any, *, ids: Iterable[Hashable] | None = None
    ) -> Predictions:
        """`predict_distribution` for each row of a frame, with an id for each if they are given."""
        frame = read_frame(X, self.roles.time)
        with self.lock:
            return Predictions(self._issue(frame, read_ids(ids, len(frame))), frame)

    def predict_many(
        self, X: Any, with_interval: bool = False, *, ids: Iterable[Hashable] | None = None
    ) -> Any:
        """The forecasts as a series or, with their intervals, a frame, of the same library as X."""
        frame = read_frame(X, self.roles.time)
        keys = read_ids(ids, len(frame))
        with self.lock:
            if self.panel:
                table = self._issue(frame, keys).table(np.empty(0))
            else:  # Their distributions would cost far more.
                issued = self.open_rounds(read_rows(frame), keys)
                table = np.reshape([(p.forecast, p.lower, p.upper) for p in issued], (-1, 3))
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
        if revise and (frame is None or self.roles.time not in frame.columns):
            raise ValueError("to revise labels, the model needs time=, and the frame their times")
        if frame is not None and self.panel:
            refuse_labels_column(frame, getattr(y, "name", None), labels)
        with self.lock:
            if self.panel:
                table = self.table_of(frame, keys, labels, revise=revise)
                table = replace(table, weights=None if w is None else weights)
                with self._learning():
                    self.panel.learn(table, revise=revise)
            else:
                rows: list[Row] = [{}] * n_rows if frame is None else read_rows(frame)
                self.close_rounds(
                    list(map(Labelled, rows, labels.tolist(), keys, weights.tolist()))
                )

    def forget(self, rows: Any = None, *, series: Hashable = None) -> int:
        """Take labels back, with any open rounds, and return how many. Their scores stay.

        Args:
            rows: a frame with the series' columns and the time's.
            series: or else the key of one whole series.
        """
        table = read_taken_back(rows, series, self.roles)
        if self.panel is None:
            raise ValueError(NO_HISTORY)
        with self.lock:
            return self.panel.forget(repairs.spans_of(table, self.panel.memory, self.panel.known()))

    def open_rounds(self, rows: Sequence[Row], ids: Sequence[Hashable]) -> list[PendingRound]:
        """`open_round` for dict rows that are forecast together."""
        with self.lock:
            contexts = []
            for i, (x, id) in enumerate(zip(rows, ids, strict=True)):
                with naming_row(i):
                    contexts.append(self._timed(self._context(x, id, {})))
            self._rounds.n_held = len(contexts)
            return [self._keep(pending) for pending in self._predict_many(contexts)]

    def predict_rows(self, rows: Sequence[Row], ids: Sequence[Hashable]) -> list[Prediction]:
        """The same, with each row's distribution."""
        with self.lock:
            return self._distributions(self.open_rounds(rows, ids))

    def close_rounds(self, batch: Sequence[Labelled]) -> list[Outcome]:
        """`close_round` for labels that come together."""
        with self.lock:
            return self._close_many(self._match(batch))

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
    def argument_names(self) -> tuple[str, ...]:
        return self._saved_arguments

    @property
    def rounds(self) -> Any:
        """Its table of open rounds. It is not for programs to use."""
        return self._rounds

    def table_of(
        self, frame: Any, ids: list[Hashable], labels: Floats | None = None, *, revise: bool = False
    ) -> Table:
        """The frame's rows, checked, as the model's verbs take them. It is not for programs to use.

        With labels, a row whose round is open under its id needs nothing else.
        """
        panel = self.panel
        if panel is None:
            self.check_rows(rows := read_rows(frame))
            bare = Table.bare([None], np.zeros(len(rows), np.int64), np.full(len(rows), np.nan))
            return replace(bare, ids=objects(ids), rows=objects(rows))
        is_new = np.array(
            [revise or labels is None or (id,) not in panel.forecasts for id in ids], np.bool_
        )
        if labels is not None and frame is None:
            is_new &= ~np.isnan(labels)
        if frame is None:
            for i in np.flatnonzero(is_new)[:1].tolist():
                with naming_row(i):
                    self._timed(self._context({}, ids[i], {}))
            table = Table.bare([None], np.zeros(len(ids), np.int64), np.full(len(ids), np.nan))
        else:
            table = read_table(frame, self.roles, needs_time=is_new)
            if revise:
                require(
                    [*self.roles.key_columns], frame.columns, "a frame of revised labels", "column"
                )
            elif is_new.any() or not len(frame):
                panel.check_columns(frame.columns, is_frame=True)
                self._unseen.check(frame.columns, len(frame))
        table.ids = objects(ids)
        table.labels = table.labels if labels is None else labels
        if panel.mixer.needs_rows:
            table.rows = objects(self._contexts(frame, ids, labels is not None))
        return table

    def _contexts(self, frame: Any, ids: list[Hashable], is_labelled: bool) -> list[Context]:
        """For an expert that takes one row at a time. A label's row adds to that of its round."""
        contexts = []
        for i, (x, id) in enumerate(
            zip([{}] * len(ids) if frame is None else read_rows(frame), ids, strict=True)
        ):
            with naming_row(i):
                found, context = (
                    self._find(x, id, {}) if is_labelled else (None, self._context(x, id, {}))
                )
                if found is None and is_labelled:
                    self._check_new(context)
            contexts.append(context)
        return contexts

    def _issue(self, frame: Any, ids: list[Hashable]) -> PredictionBatch:
        if self.panel is None:
            return PredictionList(self.predict_rows(read_rows(frame), ids))
        predictions = self.panel.forecast(self.table_of(frame, ids)).predictions
        assert predictions is not None
        return predictions

    def _learning(self) -> AbstractContextManager[None]:
        """Around each call in which a model's panel learns."""
        return nullcontext()

    def _close_many(self, batch: list[Matched]) -> list[Outcome]:
        return [self.close_round(c.row, label, id=c.id, w=c.weight) for _, c, label in batch]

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
        matched = []
        taken = set()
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
