"""A panel's two verbs for a model that plays one row at a time, so that it can be replayed too."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.cells import Row
from streamcp.data.features import objects
from streamcp.data.roles import Roles
from streamcp.data.table import Table
from streamcp.data.times import DAY
from streamcp.forecasting.panel.forecasts import Forecasts
from streamcp.forecasting.panel.issued import FINE, KEPT_LEVELS, N_NUMBERS, RECORD, Issued, pack
from streamcp.forecasting.panel.judged import Judged
from streamcp.forecasting.panel.scores.baseline import N_CHANGES, normal_numbers
from streamcp.forecasting.panel.scores.keeper import N_REMEMBERED
from streamcp.forecasting.panel.scores.scorebook import Scorebook, digest
from streamcp.online.batches import BatchRegressor
from streamcp.uncertainty.accounts import Accounts
from streamcp.uncertainty.batch import PredictionList
from streamcp.uncertainty.distributions import LEVELS
from streamcp.uncertainty.quantile_accounts import MAX_QUANTILE

_KEPT = [0, 1, 2, *(3 + LEVELS.searchsorted(KEPT_LEVELS))]  # In a table with all the levels.


class RowVerbs:
    """The model keeps its own rounds. This keeps what was told of each, and the scores.

    Its rows count as a day apart, and its baseline is the last label.

    Args:
        is_scored: False for a replay that needs only the predictions.
    """

    memory = None

    def __init__(self, model: BatchRegressor, *, is_scored: bool = True) -> None:
        self.model = model
        self.is_scored = is_scored
        book = Scorebook("rows", model.confidence_level, N_REMEMBERED)
        self.forecasts = Forecasts(model.max_open_rounds, 1, book)
        self._n_issued = 0
        self._origin = self._last_label = self._mean_change = np.nan
        self._n_changes = 0

    @property
    def roles(self) -> Roles:
        return self.model.roles

    @property
    def rounds(self) -> Any:
        return self.model.rounds

    @property
    def accounts(self) -> Accounts:
        return self.model.accounts

    def expert_weights(self) -> dict[str, float]:
        return getattr(self.model, "expert_weights", {})

    def issue(self, table: Table) -> Issued:
        assert table.ids is not None
        predictions = PredictionList(self.model.predict_rows(self._rows(table), table.ids.tolist()))
        issued = Issued(np.zeros(len(table), RECORD), predictions=predictions)
        if self.is_scored:
            self._describe(issued, predictions.table(LEVELS), table.ids)
            pairs = zip(predictions, table.labels.tolist(), strict=True)
            told = [one.p_value(label) if label == label else np.nan for one, label in pairs]
            issued.columns["p-value"] = np.array(told)
        return issued

    def open(self, issued: Issued, rows: Table) -> None:
        if self.is_scored:
            self.forecasts.codes(rows, registers=True)
            self.forecasts.open(issued)

    def learn(self, table: Table, *, revise: bool = False) -> Judged:
        """For the labels of open rounds."""
        assert table.ids is not None
        ids = table.ids.tolist()
        labels = table.labels.tolist()
        pairs = zip(ids, labels, strict=True)
        rang = np.array([self.model.close_round({}, label, id=id).alarm for id, label in pairs])
        if not self.is_scored:
            return Judged.none()
        book = self.forecasts.scorebook
        issued = self.forecasts.find(names := [(id,) for id in ids])
        self.forecasts.drop(names)
        times = issued.records["time"]
        book.enter(issued, table.labels, times + DAY, list(map(digest, ids)), tally=True)
        for time, label, has_rung in zip(times.tolist(), labels, rang.tolist(), strict=True):
            self._note(time, label)
            if has_rung:
                book.note_alarm(0, time + DAY)
        if book.is_due:
            self.record()
        return Judged(issued, np.arange(len(ids)), np.ones(len(ids), np.bool_), rang)

    def drop(self, ids: Sequence[Hashable]) -> None:
        for id in ids:
            self.model.drop_round(id)
        self.forecasts.drop([(id,) for id in ids if (id,) in self.forecasts])

    def would_ring(self, id: Hashable, label: float) -> bool:
        return self.model.judge({}, label, id=id).alarm

    def record(self) -> None:
        self.forecasts.scorebook.record(lambda found: np.full((len(found), N_NUMBERS), np.nan))

    def follow_the_model(self) -> Self:
        """Take in whatever a program has done with the model's rounds since the last run."""
        self.rounds.warns = False  # A run's summary counts the rounds that it replaced.
        pending = {p.context.id: p for p in self.model.open_now() if p.context.id is not None}
        names = list(self.forecasts.oldest_first())
        ends = self.forecasts.find(names).numbers()[:, 1:3].tolist()
        for (id,), told in zip(names, ends, strict=True):
            if id in pending and [pending[id].lower, pending[id].upper] == told:
                del pending[id]
            else:
                self.forecasts.drop([(id,)])
        if pending:
            numbers = np.full((len(pending), 3 + len(LEVELS)), np.nan)
            numbers[:, :3] = [(p.forecast, p.lower, p.upper) for p in pending.values()]
            issued = Issued(np.zeros(len(pending), RECORD))
            self._describe(issued, numbers, objects(pending))
            assert issued.rows is not None
            self.open(issued, issued.rows)
        return self

    def written(self) -> Written:
        """All but the model."""
        self.record()
        naive = self._origin, self._last_label, self._mean_change
        counts = {"n_issued": self._n_issued, "n_changes": self._n_changes}
        return {"forecasts": self.forecasts, "baseline": np.array(naive)} | counts

    @classmethod
    def read(cls, fields: Fields, model: BatchRegressor) -> Self:
        verbs = cls(model)
        verbs.forecasts = fields.get("forecasts", Forecasts)
        verbs._origin, verbs._last_label, verbs._mean_change = fields.array("baseline", 3).tolist()
        verbs._n_issued, verbs._n_changes = fields.count("n_issued"), fields.count("n_changes")
        return verbs

    def _rows(self, table: Table) -> list[Row]:
        if table.rows is not None:
            return table.rows.tolist()
        return [table.row(i, self.roles) for i in range(len(table))]

    def _describe(self, issued: Issued, told: Floats, ids: np.ndarray) -> None:
        """From each forecast's point, interval and quantiles at LEVELS."""
        n_rows = len(ids)
        found = issued.records
        found["time"] = DAY * np.arange(self._n_issued, self._n_issued + n_rows)
        found["origin"] = self._origin
        found["lower"] = told[:, 1]
        found["upper"] = told[:, 2]
        found["knots"] = pack(told[:, 3:].clip(-MAX_QUANTILE, MAX_QUANTILE), FINE)
        found["is_counted"] = self.model.is_calibrated
        self._n_issued += n_rows
        level = self.model.confidence_level
        bounds = self.model.label_range
        naive = np.full(n_rows, self._last_label), np.full(n_rows, self._mean_change)
        issued.columns = {
            "numbers": told[:, _KEPT],
            "baseline": normal_numbers(*naive, level, bounds),
        }
        bare = Table.bare([None], np.zeros(n_rows, np.int64), np.full(n_rows, np.nan))
        issued.rows = replace(bare, ids=ids)

    def _note(self, time: float, label: float) -> None:
        if self._last_label == self._last_label:
            self._n_changes += 1
            mean = self._mean_change if self._n_changes > 1 else 0.0
            gain = 1 / min(self._n_changes, N_CHANGES)
            self._mean_change = mean + gain * (abs(label - self._last_label) - mean)
        if not time < self._origin:
            self._origin = time
            self._last_label = label
