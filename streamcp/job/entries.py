"""A row as it comes to the ledger, the record of what was issued for it, and the ledger's reply."""

import hashlib
import math
from collections.abc import Hashable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from streamcp._numerics.arrays import Floats, records
from streamcp.data.cells import Row

# A forecast is kept, and scored, as these numbers: its point, its interval's ends, and its
# quantiles at KEPT_LEVELS.
KEPT_LEVELS = 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95
N_NUMBERS = 3 + len(KEPT_LEVELS)
SIGNIFICANCES = 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7

RECORD = records(
    "time",  # In seconds or, for a model without a time, the row's number within its series.
    "horizon",  # How far that lay past the series' last label.
    "label",  # NaN until it is in hand, which may be before it is learned.
    "p_value",
    numbers=(np.float64, N_NUMBERS),
    baseline=(np.float64, N_NUMBERS),
    # The interval at each of SIGNIFICANCES, as offsets from the point, for a later label's p-value.
    intervals=(np.float32, (len(SIGNIFICANCES), 2)),
    row_key=np.uint64,  # The entry's, if it had neither an id nor a label; otherwise 0.
    number=np.int64,  # How many rows had been forecast before.
    series=np.int32,  # The position of the series' page in the scorebook.
    is_counted=np.bool_,  # Whether the model was calibrated, so that the row counts in its scores.
    is_recorded=np.bool_,  # False for a round that a program opened, until the ledger adopts it.
)

Status = Literal[
    "forecast",  # A new round.
    "replaced",  # An open round, forecast again.
    "learned",  # The label of an open round.
    "repeated",  # The id has its label already, and the row brings the same one or none.
    "changed",  # It brings another.
    "unmatched",  # A label with no open round, where forecasting is not asked for.
    "forgotten",  # The ledger no longer remembers whether it has seen a row as old as this.
    "revised",  # Its label has replaced another in the history.
    "set aside",  # Its time is far from all others, so its label is not believed.
]


class Entry(NamedTuple):
    """A row of a table. Without an id, it is known by its features, dates and dropped cells."""

    row: Row
    label: float | None = None
    id: Hashable = None
    dates: tuple[Hashable, ...] = ()
    dropped: tuple[tuple[str, Hashable], ...] = ()

    @property
    def row_key(self) -> int:
        return digest((sorted(self.row.items()), self.dates))

    @property
    def dropped_keys(self) -> tuple[tuple[str, int], ...]:
        return tuple((name, digest(value)) for name, value in self.dropped)


class Issued(NamedTuple):
    """What was said of one row.

    Attributes:
        id: that of the model's round.
        record: a RECORD.
        further: the quantiles at any further levels that were asked for.
    """

    id: Hashable
    record: Any
    further: Mapping[float, float]

    @property
    def label(self) -> float | None:
        return _known(self.record["label"])

    @property
    def ends(self) -> list[float]:
        """The point forecast, and the ends of the interval."""
        return self.record["numbers"][:3].tolist()

    def covers(self, label: float) -> bool:
        _, lower, upper = self.ends
        return lower <= label <= upper

    def quantile(self, level: float) -> float | None:
        """None for a level that was not kept."""
        if level in KEPT_LEVELS:
            return _known(self.record["numbers"][3 + KEPT_LEVELS.index(level)])
        return _known(self.further.get(level, math.nan))

    def p_value(self, label: float, confidence_level: float) -> float | None:
        """That of a later label is rounded up to the first level whose interval left it out."""
        intervals = self.record["intervals"]
        if label == self.label or math.isnan(intervals.item(0)):
            return _known(self.record["p_value"]) if label == self.label else None
        offset = as_offsets(np.array(label), self.record["numbers"][0]).item()
        pairs = zip(SIGNIFICANCES, intervals.tolist(), strict=True)
        is_inside = {level: low <= offset <= high for level, (low, high) in pairs}
        is_inside[round(1 - confidence_level, 12)] = self.covers(label)
        return min((level for level, inside in is_inside.items() if not inside), default=1.0)


class Reply(NamedTuple):
    """`issued` is None for a row that is unmatched, forgotten or set aside."""

    entry: Entry
    status: Status
    issued: Issued | None
    alarm: bool = False

    @property
    def brings_label(self) -> bool:
        """Whether there is a label to learn."""
        return self.entry.label is not None and self.status in ("forecast", "learned")


def blank_records(n_rows: int) -> np.ndarray:
    return np.repeat(_BLANK, n_rows)


def as_offsets(values: Floats, points: Floats) -> np.ndarray:
    """In single floats. A label that ties with an end is rounded as that end is."""
    with np.errstate(over="ignore"):
        return (values - points).astype(np.float32)


def digest(key: object) -> int:
    """64 bits that stay the same from one process to the next."""
    return int.from_bytes(hashlib.blake2b(ascii(key).encode(), digest_size=8).digest())


def _known(value: float) -> float | None:
    return float(value) if value == value else None


_BLANK = np.array([(*[np.nan] * 7, 0, -1, -1, True, True)], RECORD)
