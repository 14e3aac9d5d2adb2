"""Forecasts as the panel issues them, and as they wait in the table of open rounds."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, records
from streamcp.data.cells import read_cells
from streamcp.data.roles import Roles
from streamcp.data.rows import Rows
from streamcp.forecasting.expert import Context
from streamcp.forecasting.open_rounds import Columns, OpenRounds, write_column
from streamcp.forecasting.rounds import PendingRound
from streamcp.uncertainty.distributions import N_LEVELS
from streamcp.uncertainty.knots import KnotPredictions

# `low` and `span` are the series' units at the time. `is_new` says that they were borrowed.
# `scale` is the usual size of its changes. `is_past` says that a later label was known already.
ISSUED = records(
    *("origin", "horizon", "forecast", "lower", "upper", "low", "span", "scale"),
    is_new=np.bool_,
    is_past=np.bool_,
)
# Rising quantiles as shares of the way between the outer two, which stay exact, since a label may
# tie with a quantile that sits on a bound. The coarse form is enough to weigh an expert by.
FINE, COARSE = (records("least", "greatest", shares=(n, N_LEVELS)) for n in (np.uint16, np.uint8))
_OWN_COLUMNS = "issued", "counts", "knots", "quantiles"
_ROW_COLUMNS = [field.name for field in fields(Rows)]


@dataclass(slots=True)
class Forecasts:
    """What judging and learning need of each forecast. Its lags are found again from its origin.

    Attributes:
        counts: how many labels there had been, overall and in each of the row's groups.
        knots: the quantiles that were issued, as FINE.
        quantiles: each expert's, before any calibration, as COARSE.
        memos: what each expert wants back with the label, under its position.
        predictions: the whole distributions, which an open forecast does not keep.
    """

    rows: Rows
    issued: np.ndarray
    counts: Integers
    knots: np.ndarray
    quantiles: np.ndarray
    memos: dict[int, np.ndarray]
    predictions: KnotPredictions | None = None

    def __len__(self) -> int:
        return len(self.issued)

    def __getitem__(self, which: Any) -> "Forecasts":
        arrays = self.issued[which], self.counts[which], self.knots[which], self.quantiles[which]
        memos = {position: memos[which] for position, memos in self.memos.items()}
        predictions = None if self.predictions is None else self.predictions.part(which)
        return Forecasts(self.rows[which], *arrays, memos, predictions)

    def columns(self) -> Columns:
        own = {name: getattr(self, name) for name in _OWN_COLUMNS}
        memos = {f"memos {position}": memos for position, memos in self.memos.items()}
        return {name: getattr(self.rows, name) for name in _ROW_COLUMNS} | own | memos

    @classmethod
    def of(cls, columns: Columns) -> "Forecasts":
        rows = Rows(*(columns[name] for name in _ROW_COLUMNS))
        memos = {int(n[6:]): column for n, column in columns.items() if n.startswith("memos ")}
        return cls(rows, **{name: columns[name] for name in _OWN_COLUMNS}, memos=memos)  # type: ignore[arg-type]

    @classmethod
    def interleaved(
        cls, first: "Forecasts", second: "Forecasts", is_first: np.ndarray
    ) -> "Forecasts":
        """One batch, whose rows come from the first where the mask says so, and else the second."""
        columns: Columns = {}
        for part, where in ((first, is_first), (second, ~is_first)):
            for name, values in part.columns().items():
                write_column(columns, name, len(is_first), where, values)
        return cls.of(columns)

    def pending(self, i: int, context: Context) -> PendingRound:
        """One of them as a round, whose memo is the batch of that row alone."""
        forecast, lower, upper = self.issued[["forecast", "lower", "upper"]].item(i)
        n_labels, *group_counts = self.counts[i].tolist()
        memo = self[i : i + 1] if len(self) > 1 else self
        return PendingRound(forecast, lower, upper, n_labels, context, memo, tuple(group_counts))


def pack(quantiles: Floats, form: np.dtype[Any]) -> np.ndarray:
    packed, whole = np.empty(quantiles.shape[:-1], form), 256 ** form["shares"].base.itemsize - 1
    least, greatest = quantiles[..., :1], quantiles[..., -1:]
    packed["least"], packed["greatest"] = least[..., 0], greatest[..., 0]
    with np.errstate(all="ignore"):
        shares = (quantiles - least) * (whole / (greatest - least)) + 0.5
        packed["shares"] = np.fmin(np.fmax(shares, 0), whole)
    return packed


def unpack(packed: np.ndarray) -> Floats:
    least, greatest = packed["least"][..., np.newaxis], packed["greatest"][..., np.newaxis]
    shares = packed["shares"] / (256 ** packed["shares"].itemsize - 1)
    return np.where(shares < 1, least + (greatest - least) * shares, greatest)


class OpenForecasts(OpenRounds):
    """A panel's table of open rounds. A round is an object only if the user asked for one."""

    def __init__(self, capacity: int, roles: Roles) -> None:
        super().__init__(capacity)
        self.roles = roles

    def open_many(self, forecasts: Forecasts, ids: list[Hashable]) -> None:
        self.put_many(self.keys_of(forecasts.rows, ids), forecasts.columns())

    def keys_of(self, rows: Rows, ids: list[Hashable]) -> list[Hashable]:
        return [rows.content(i) if id is None else (id,) for i, id in enumerate(ids)]

    def forecasts(self, slots: Integers) -> Forecasts:
        return Forecasts.of({name: column[slots] for name, column in self.columns.items()})

    def key_of(self, context: Context) -> Hashable:
        if context.id is not None:
            return (context.id,)
        return Rows.of([context.row], [context.cells], self.roles).content(0)

    def round_at(self, slot: int, id: Hashable) -> PendingRound:
        if "round" in self.columns and (kept := self.columns["round"][slot]) is not None:
            return kept
        forecasts = self.forecasts(np.array([slot]))
        row = forecasts.rows.row(0, self.roles)
        return forecasts.pending(0, Context(row, read_cells(row, self.roles.group_by), id, {}))

    def n_labels_at(self, slot: int) -> int:
        return self.columns["counts"].item(slot, 0)

    def to_fields(self) -> Written:
        return self._table_fields() | {"roles": self.roles._asdict()}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        table = cls(fields.count("capacity"), Roles(**fields["roles"]))
        if ids := fields.get("ids", list):
            columns = table._read_columns(fields, len(ids))
            forecasts = Forecasts.of(columns)
            _check(forecasts)
            table.put_many(table.keys_of(forecasts.rows, ids), columns)
        table._read_counts(fields)
        return table

    def _keep(self, slot: int, pending: PendingRound) -> None:
        super()._keep(slot, pending)
        for name, values in pending.memo.columns().items():
            self.write(name, slice(slot, slot + 1), values)


def _check(forecasts: Forecasts) -> None:
    rows = forecasts.rows
    kinds = [
        (forecasts.issued, ISSUED, 1),
        (forecasts.knots, FINE, 1),
        (forecasts.quantiles, COARSE, 2),
        (forecasts.counts, np.int64, 2),
        (rows.values, np.float64, 2),
        (rows.times, np.float64, 1),
        (rows.offsets, np.float64, 1),
    ]
    fits = all(column.dtype == dtype and column.ndim == ndim for column, dtype, ndim in kinds)
    if not fits or rows.keys.shape != rows.values.shape:
        raise ValueError("the open forecasts have a column of the wrong shape or type")
