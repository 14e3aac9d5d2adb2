"""Forecasts as they were issued, in the form in which they wait for their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written, column_field, record_fields
from streamcp._numerics.arrays import Floats, records, widened
from streamcp.data.table import Table
from streamcp.uncertainty.batch import PredictionBatch
from streamcp.uncertainty.discrete import WHOLE
from streamcp.uncertainty.distributions import LEVELS, N_LEVELS, interpolate
from streamcp.uncertainty.knots import MEDIAN

# Rising quantiles as shares of the way between the outer two, which stay exact, since a label may
# tie with a quantile that sits on a bound. The coarse form is enough to weigh an expert by.
FINE, COARSE = (records("least", "greatest", shares=(n, N_LEVELS)) for n in (np.uint16, np.uint8))
RECORD = records(
    *("time", "origin", "lower", "upper"),
    code=np.int32,  # Of its series, in the table of forecasts.
    horizon=np.float32,
    knots=FINE,
    counts=(np.uint32, 4),  # How many labels each of its accounts had had, modulo 2³².
    is_whole=np.bool_,  # Whether its quantiles are rounded to whole numbers.
    is_counted=np.bool_,  # False if it counts in no score, as when a later label was known.
)
# What several experts need to be weighed and taught: the series' units at the time, whether those
# were borrowed, and the usual size of its errors.
LESSON = records("low", "span", "scale", is_new=np.bool_)
# A forecast is scored as these numbers: its point, its interval's ends, and these quantiles.
KEPT_LEVELS = 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95
N_NUMBERS = 3 + len(KEPT_LEVELS)
_KEPT = np.array([MEDIAN, *LEVELS.searchsorted(KEPT_LEVELS)])
_BYTES = np.dtype((np.void, RECORD.itemsize))  # numpy joins these far faster than records.


@dataclass(slots=True)
class Issued:
    """Index it by positions.

    Attributes:
        records: a RECORD for each forecast, which is all that judging it needs.
        rows: the rows, for forecasts that are known by their ids or their content.
        columns: whatever else is kept with each. "lesson", "experts" and "memos 1" serve the
            experts. "numbers" and "quantile 0.3" hold exactly what the user was told.
        predictions: the whole distributions, which an open forecast does not keep.
    """

    records: np.ndarray
    rows: Table | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    predictions: PredictionBatch | None = None

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, positions: Any) -> "Issued":
        rows = None if self.rows is None else self.rows[positions]
        columns = {name: column.take(positions, 0) for name, column in self.columns.items()}
        return Issued(self.records.take(positions), rows, columns)

    def where(self, is_kept: np.ndarray) -> "Issued":
        """The forecasts of a mask. It copies nothing if they are all kept."""
        return self if is_kept.all() else self[np.flatnonzero(is_kept)]

    @classmethod
    def joined(cls, parts: Sequence["Issued"]) -> "Issued":
        """A column that some of them lack is blank there."""
        if len(parts) == 1:
            return parts[0]
        if not parts:
            return cls(np.zeros(0, RECORD))
        found = np.concatenate([part.records.view(_BYTES) for part in parts]).view(RECORD)
        tables = [part.rows for part in parts if part.rows is not None]
        columns: dict[str, np.ndarray] = {}
        start = 0
        for part in parts:
            for name, values in part.columns.items():
                _write_column(columns, name, len(found), slice(start, start + len(part)), values)
            start += len(part)
        return cls(found, Table.joined(tables) if tables else None, columns)

    def for_scores(self) -> "Issued":
        """Without the rows and what only the experts need."""
        names = "numbers", "baseline", "p-value", "intervals"
        kept = {name: column for name, column in self.columns.items() if name in names}
        return Issued(self.records, None, kept)

    def numbers(self) -> Floats:
        """A row of N_NUMBERS for each."""
        if "numbers" in self.columns:
            return self.columns["numbers"]
        kept = self._rounded(unpack(self.records["knots"])[:, _KEPT])
        ends = self.records["lower"], self.records["upper"]
        return np.column_stack([kept[:, 0], *ends, kept[:, 1:]])

    def quantiles(self, levels: Sequence[float]) -> Floats:
        """With a column for each level."""
        knots = unpack(self.records["knots"])
        found = self._rounded(interpolate(knots, np.array(levels, np.float64), -np.inf, np.inf))
        for k, level in enumerate(levels):
            told = self.columns.get(f"quantile {level!r}", found[:, k])
            if level in KEPT_LEVELS:
                told = self.numbers()[:, 3 + KEPT_LEVELS.index(level)]
            found[:, k] = np.where(np.isnan(told), found[:, k], told)
        return found

    def to_fields(self) -> Written:
        columns = {name: column_field(self.columns[name]) for name in sorted(self.columns)}
        return {"records": record_fields(self.records), "rows": self.rows, "columns": columns}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        found = fields.records("records", RECORD)
        saved = Fields(fields.get("columns", dict))
        columns = {name: saved.column(name, len(found)) for name in fields["columns"]}
        rows = fields.optional("rows", Table)
        forms = {"lesson": LESSON, "experts": COARSE, "numbers": np.float64}
        fits = all(columns[name].dtype == forms[name] for name in forms.keys() & columns.keys())
        if not fits or (rows is not None and len(rows) != len(found)):
            raise ValueError("the open forecasts have a column of the wrong shape or type")
        return cls(found, rows, columns)

    def _rounded(self, values: Floats) -> Floats:
        return np.where(self.records["is_whole"][:, np.newaxis], WHOLE.nearest_many(values), values)


def pack(quantiles: Floats, form: np.dtype[Any]) -> np.ndarray:
    packed = np.empty(quantiles.shape[:-1], form)
    whole = 256 ** form["shares"].base.itemsize - 1
    least = quantiles[..., :1]
    greatest = quantiles[..., -1:]
    packed["least"] = least[..., 0]
    packed["greatest"] = greatest[..., 0]
    with np.errstate(all="ignore"):
        shares = (quantiles - least) * (whole / (greatest - least)) + 0.5
        packed["shares"] = np.fmin(np.fmax(shares, 0), whole)
    return packed


def unpack(packed: np.ndarray) -> Floats:
    least = packed["least"][..., np.newaxis]
    greatest = packed["greatest"][..., np.newaxis]
    shares = packed["shares"] / (256 ** packed["shares"].itemsize - 1)
    return np.where(shares < 1, least + (greatest - least) * shares, greatest)


def _write_column(
    columns: dict[str, np.ndarray], name: str, length: int, where: Any, values: np.ndarray
) -> None:
    """The column is made if it is new, and is widened, in type or with blanks, to hold them."""
    column = columns.get(name, values[:0])
    if column.dtype != values.dtype:
        kinds = {column.dtype.kind, values.dtype.kind}
        is_alike = len(kinds) == 1 or kinds <= set("biuf")  # numpy would turn numbers into text.
        dtype = np.promote_types(column.dtype, values.dtype) if is_alike else np.dtype(object)
        column = columns[name] = column.astype(dtype, copy=False)
    if name not in columns or column.shape[1:] != values.shape[1:]:
        shape = tuple(map(max, column.shape[1:], values.shape[1:]))
        if name not in columns or column.shape[1:] != shape:
            column = columns[name] = widened(column, (length, *shape))
        values = widened(values, (len(values), *shape))
    column[where] = values
