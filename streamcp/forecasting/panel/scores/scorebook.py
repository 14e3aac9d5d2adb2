"""How the forecasts have fared, beside the baseline's: by series, by horizon, and one by one."""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import Floats, records
from streamcp.data.times import DAY, HOUR
from streamcp.forecasting.panel.issued import N_NUMBERS, Issued
from streamcp.forecasting.panel.scores.adjustments import AdjustmentTallies
from streamcp.forecasting.panel.scores.measures import MEASURES, Tallies, measure, terms
from streamcp.forecasting.panel.scores.p_values import p_values

MAX_ALARMS = 100  # Of each series.
MAX_PENDING_PARTS, MAX_PENDING = 256, 2048  # Forecasts are scored so many at a time, or when read.

# A label with its last forecast. Its time is on its series' wall clock, and its horizon is in
# seconds. `key` is what its row is known by, and the baseline keeps only its measures.
SETTLED = records(
    *("time", "horizon", "label", "p_value"),
    key=np.uint64,
    numbers=(np.float64, N_NUMBERS),
    baseline=(np.float32, len(MEASURES)),
    series=np.int32,
    is_counted=np.bool_,
)

BaselineOf = Callable[[np.ndarray], Floats]  # From records to the baseline's numbers.


class _Part(NamedTuple):
    issued: Issued
    labels: Floats
    walls: Floats
    keys: list[int] | None
    is_tallied: bool


class Scorebook:
    """Call `record` before reading the tallies or the settled labels.

    Args:
        unit: what the tallies count horizons in: "steps", "seconds" or "rows".

    Attributes:
        capacity: how many of the latest labels are remembered.
        knows_ids: whether it keeps what each of those was known by, as a job needs.
        n_settled: how many there have been.
        by_series, by_horizon: tallies, under a series' code and under a rounded horizon.
        by_reason: how the forecasts that a planner adjusted have fared.
        alarms: for a series' code, the times of the latest labels at which its alarm rang.
        forgotten: for a series' code, the latest time among the labels that are no longer kept.
    """

    def __init__(self, unit: str, level: float, capacity: int) -> None:
        self.unit = unit
        self.level = level
        self.capacity = capacity
        self.knows_ids = False
        self.n_settled = 0
        self.by_series = Tallies()
        self.by_horizon = Tallies()
        self.by_reason = AdjustmentTallies()
        self.alarms: dict[int, list[float]] = {}
        self.forgotten: dict[int, float] = {}
        self._settled = np.zeros(0, SETTLED)
        self._n_kept = 0
        self._pending: list[_Part] = []
        self._n_pending = 0
        self._numbers: dict[int, int] | None = None  # Of each key's label, once one is looked for.

    @property
    def settled(self) -> np.ndarray:
        """In the order in which they were learned."""
        return self._settled[max(self._n_kept - self.capacity, 0) : self._n_kept]

    @property
    def is_due(self) -> bool:
        return len(self._pending) >= MAX_PENDING_PARTS or self._n_pending >= MAX_PENDING

    @property
    def is_overdue(self) -> bool:
        """Whether so many forecasts wait to be measured that they weigh on the memory."""
        return self._n_pending >= 100 * MAX_PENDING

    def enter(
        self, issued: Issued, labels: Floats, walls: Floats, keys: list[int] | None, tally: bool
    ) -> None:
        """Take in forecasts with their labels. Only those that come with keys are remembered."""
        self._pending.append(_Part(issued.for_scores(), labels, walls, keys, tally))
        self._n_pending += len(issued)
        if tally:
            self.by_reason.add(issued, labels)
        if keys is not None:
            if self._numbers is not None:
                numbers = range(self.n_settled, self.n_settled + len(keys))
                self._numbers.update(zip(keys, numbers, strict=True))
            self.n_settled += len(keys)

    def note_alarm(self, code: int, wall: float) -> None:
        self.alarms[code] = [*self.alarms.get(code, ()), wall][-MAX_ALARMS:]

    def record(self, baseline_of: BaselineOf) -> None:
        """Measure the forecasts that have been entered, and add them to the tallies."""
        if not self._pending:
            return
        parts = self._pending
        self._pending = []
        self._n_pending = 0
        issued = Issued.joined([part.issued for part in parts])
        found = issued.records
        labels = np.concatenate([part.labels for part in parts])
        sizes = [len(part.labels) for part in parts]
        numbers = issued.numbers()
        naive = issued.columns.get("baseline", np.full(numbers.shape, np.nan))
        if len(lacking := np.flatnonzero(np.isnan(naive[:, 0]))):
            naive[lacking] = baseline_of(found.take(lacking))
        naive = measure(naive, labels)
        is_tallied = np.repeat([part.is_tallied for part in parts], sizes) & found["is_counted"]
        added = terms(measure(numbers, labels)[is_tallied], naive[is_tallied])
        self.by_series.add(found["code"][is_tallied], added)
        self.by_horizon.add(self._horizons(found)[is_tallied], added)

        kept = np.flatnonzero(np.repeat([part.keys is not None for part in parts], sizes))
        found = found.take(kept)
        new = np.zeros(len(kept), SETTLED)
        new["time"] = np.concatenate([part.walls for part in parts])[kept]
        new["horizon"] = found["time"] - found["origin"]
        new["label"] = labels[kept]
        new["p_value"] = p_values(issued, labels, self.level)[kept]
        new["key"] = np.array([key for part in parts for key in part.keys or ()], np.uint64)
        new["numbers"] = numbers[kept]
        new["baseline"] = np.minimum(naive[kept], np.finfo(np.float32).max)
        new["series"] = found["code"]
        new["is_counted"] = found["is_counted"]
        self._remember(new)

    def positions(self, keys: Sequence[int], record: Callable[[], None]) -> np.ndarray:
        """Where the label of each key is among the settled ones, or -1."""
        if self._numbers is None:
            record()
            numbers = range(self.n_settled - len(self.settled), self.n_settled)
            self._numbers = dict(zip(self.settled["key"].tolist(), numbers, strict=True))
        found = np.array([self._numbers.get(key, -1) for key in keys], np.int64)
        if found.max(initial=-1) < 0:
            return found
        record()
        return np.where(found < 0, -1, found - (self.n_settled - len(self.settled))).clip(-1)

    def to_fields(self) -> Written:
        assert not self._pending, "record comes first"
        names = "unit", "level", "capacity", "knows_ids", "n_settled", "by_series", "by_horizon"
        written = {
            name: getattr(self, name) for name in (*names, "by_reason", "alarms", "forgotten")
        }
        return written | {"settled": record_fields(self.settled)}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        book = cls(fields.get("unit", str), fields["level"], fields.count("capacity"))
        book.knows_ids = fields.get("knows_ids", bool)
        book.n_settled = fields.count("n_settled")
        book.by_series = fields.get("by_series", Tallies)
        book.by_horizon = fields.get("by_horizon", Tallies)
        book.by_reason = fields.get("by_reason", AdjustmentTallies)
        book.alarms = fields.table("alarms", list)
        book.forgotten = fields.table("forgotten", float)
        book._settled = fields.records("settled", SETTLED)
        book._n_kept = len(book._settled)
        return book

    def _remember(self, new: np.ndarray) -> None:
        first = max(self._n_kept - self.capacity, 0)
        if self._n_kept + len(new) > len(self._settled):
            kept = self.settled
            self._settled = np.zeros((len(kept) + len(new)) * 5 // 4, SETTLED)
            self._settled[: len(kept)] = kept
            self._n_kept = len(kept)
            first = 0
            self._numbers = None if len(self._numbers or ()) > 2 * self.capacity else self._numbers
        self._settled[self._n_kept : self._n_kept + len(new)] = new
        self._n_kept += len(new)
        dropped = self._settled[first : max(self._n_kept - self.capacity, 0)]
        if self.knows_ids and self.unit == "seconds":
            for code, time in dropped[["series", "time"]].tolist():
                self.forgotten[code] = max(self.forgotten.get(code, -math.inf), time)

    def _horizons(self, found: np.ndarray) -> np.ndarray:
        """Steps are kept apart. Others go up to whole rows, minutes, hours or days, and two digits.

        A forecast with no origin has 0.
        """
        if self.unit == "steps":
            return np.rint(np.nan_to_num(found["horizon"])).astype(np.int64)
        spans = np.nan_to_num(found["time"] - found["origin"]).clip(0)
        units = np.select([spans > 4 * DAY, spans > HOUR], [DAY, HOUR], 60)
        if self.unit == "rows":
            spans, units = spans / DAY, np.ones(len(spans))
        units = units * 10 ** np.floor(np.log10(np.ceil(spans / units).clip(10)) - 1)
        return np.ceil(spans / units) * units


def digest(key: object) -> int:
    """64 bits that stay the same from one process to the next."""
    return int.from_bytes(hashlib.blake2b(ascii(key).encode(), digest_size=8).digest())
