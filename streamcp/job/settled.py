"""The latest rounds that have their labels, kept to make reruns safe and to draw the report."""

from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, Written, record_fields
from streamcp._numerics.arrays import records
from streamcp.job.entries import N_NUMBERS, blank_records
from streamcp.job.scores import MEASURES, measure

# A part of each RECORD. `key` is the digest of the id, and the baseline keeps only its measures.
SETTLED = records(
    *("time", "horizon", "label", "p_value"),
    key=np.uint64,
    numbers=(np.float64, N_NUMBERS),
    baseline=(np.float32, len(MEASURES)),
    series=np.int32,
    is_counted=np.bool_,
)
_SHARED = "time", "horizon", "label", "p_value", "numbers", "series", "is_counted"


class SettledRounds:
    """Keeps the latest `capacity`, in the order in which they were learned."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.rounds = capacity, np.zeros(0, SETTLED)
        self._places: dict[int, int] = {}  # Counted from the first round that this object held.
        self._n_dropped = 0

    @property
    def is_full(self) -> bool:
        return len(self.rounds) == self.capacity

    def find(self, key: int) -> Any:
        """The RECORD of the round with this key, as far as it was kept, or None."""
        if key not in self._places:
            return None
        found, (record,) = self.rounds[self._places[key] - self._n_dropped], blank_records(1)
        for name in _SHARED:
            record[name] = found[name]
        return record

    def extend(self, keys: list[int], records: np.ndarray) -> np.ndarray:
        """Take in records under their keys. Returns the rounds that had to make room."""
        rounds = np.zeros(len(records), SETTLED)
        for name in _SHARED:
            rounds[name] = records[name]
        baseline = measure(records["baseline"], records["label"])
        rounds["key"], rounds["baseline"] = (
            np.array(keys, np.uint64),
            np.minimum(baseline, np.finfo(np.float32).max),
        )
        end = self._n_dropped + len(self.rounds)
        self._places.update(zip(keys, range(end, end + len(rounds)), strict=True))
        joined = np.concatenate([self.rounds, rounds])
        dropped, self.rounds = joined[: -self.capacity], joined[-self.capacity :]
        for place, key in enumerate(dropped["key"].tolist(), self._n_dropped):
            if self._places.get(key) == place:
                del self._places[key]
        self._n_dropped += len(dropped)
        return dropped

    def to_fields(self) -> Written:
        return {"capacity": self.capacity, "rounds": record_fields(self.rounds)}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        settled = cls(fields.count("capacity"))
        settled.rounds = fields.records("rounds", SETTLED)
        settled._places = dict(
            zip(settled.rounds["key"].tolist(), range(len(settled.rounds)), strict=True)
        )
        return settled
