"""The effects of the keys that have no column, such as words. A row costs only the keys it has.

Each key has two terms: its value, and its value's distance from its mean. The first serves counts,
where an absent key is 0, and the second readings, where it is unknown. The fit is normalised least
mean squares, in which a key's step shrinks as it is seen more often. How large the steps are is
learned too: they grow while they keep pointing the same way, and shrink while they undo each other.
"""

import math
from collections.abc import Collection, Hashable, Iterable
from itertools import repeat
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, padded
from streamcp._numerics.compiling import compiled, inlined
from streamcp._text import warn_caller
from streamcp.data.cells import Cells
from streamcp.data.scaler import MAX_DEVIATIONS, MAX_MAGNITUDE, welford

MAX_KEYS = 200_000
MAX_SIZE = 16.0  # A value is cut at so many times its key's root mean square.
FIRST_PACE, LEAST_PACE, GREATEST_PACE = 1.0, 0.003, 100.0
PACE_RATE, SQUARES_RATE = 0.02, 0.02
FADING = 0.5  # Of a key's trace, which sums its latest steps.
# A key's step goes as 1 over its count and these further rows, plus the least share.
PRIOR_ROWS, LEAST_SHARE = 4.0, 0.001

# A row of the table is a key's moments, when it was last seen, and for each of its terms a weight
# and a trace. Row 0 is a key that every row has.
COUNT, MEAN, SQUARES, LAST_SEEN, WEIGHTS, TRACES, N_FIELDS = 0, 1, 2, 3, 4, 6, 8
# For each kind of term: the pace of its steps, and the mean square of the evidence for changing it.
PACE, EVIDENCE = range(2)


class SparseFit:
    """A linear fit to what the linear expert leaves, which that expert takes as an offset.

    Attributes:
        places: the row of the table for each key.
        is_in_use: whether it has ever had a key. Until then its effect is 0.
    """

    def __init__(self) -> None:
        self.places: dict[Hashable, int] = {}
        self.is_in_use = False
        self._table = np.zeros((1, N_FIELDS))
        self._n_rows = 1
        self._paces = np.array([[FIRST_PACE, FIRST_PACE / 10], [0.0, 0.0]])

    def effect(self, cells: Cells) -> float:
        """What the row's keys add to its label. It changes nothing."""
        return _play(self._table, self._paces, *self._read(cells), 0.0, 0.0)

    def learn(self, cells: Cells, error: float, weight: float) -> None:
        """Take a step on the error that is left with today's effect."""
        _play(self._table, self._paces, *self._read(cells), error, weight)

    def add(self, keys: Collection[Hashable]) -> None:
        if self._n_rows + len(keys) > MAX_KEYS:
            self._forget_stalest()
        end = self._n_rows + len(keys)
        if end > len(self._table):
            self._table = padded(self._table, end + end // 4, N_FIELDS)
        self.places.update(zip(keys, range(self._n_rows, end), strict=True))
        self._table[self._n_rows : end, LAST_SEEN] = self._table[0, COUNT]
        self._n_rows = end
        self.is_in_use = True

    def remove(self, keys: Iterable[Hashable]) -> None:
        """Give up keys that nearly every row has. Their usual effect goes to the constant."""
        for key in keys:
            entry = self._table[self.places.pop(key)]
            self._table[0, WEIGHTS] += entry[WEIGHTS] * entry[MEAN]

    def weights(self) -> list[tuple[str, float]]:
        """What each key adds to the label for each unit of its value, near its mean."""
        _, _, slopes = self._moments()
        return list(zip(map(str, self.places), slopes.tolist(), strict=True))

    def variances(self) -> Floats:
        """That of each key's effect, over all rows."""
        entries, deviations, slopes = self._moments()
        shares = entries[:, COUNT] / max(self._table[0, COUNT], 1)
        of_presence = (1 - shares) * (entries[:, WEIGHTS] * entries[:, MEAN]) ** 2
        return shares * (of_presence + (slopes * deviations) ** 2)

    def to_fields(self) -> Written:
        return {
            "keys": list(self.places),
            "table": self._table[[0, *self.places.values()]],
            "paces": self._paces,
        }

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        fit = cls()
        keys = fields.get("keys", list)
        fit._hold(keys, fields.array("table", len(keys) + 1, N_FIELDS))
        fit._paces = fields.array("paces", 2, 2)
        fit.is_in_use = bool(keys or fit._table.any())
        return fit

    def _hold(self, keys: list[Hashable], table: Floats) -> None:
        self.places = dict(zip(keys, range(1, len(table)), strict=True))
        self._table = table
        self._n_rows = len(table)

    def _read(self, cells: Cells) -> tuple[Integers, Floats]:
        """The keys' places in rising order, so that their order in the row changes no sum."""
        places = np.fromiter(map(self.places.get, cells, repeat(0)), np.int64, len(cells))
        values = np.fromiter(cells.values(), np.float64, len(cells))
        order = places.argsort()
        return places[order], values[order]

    def _moments(self) -> tuple[Floats, Floats, Floats]:
        entries = self._table[list(self.places.values())]
        deviations = np.sqrt(entries[:, SQUARES] / np.maximum(entries[:, COUNT], 1))
        spreads = np.where(deviations > 0, deviations, np.inf)
        return entries, deviations, entries[:, WEIGHTS] + entries[:, WEIGHTS + 1] / spreads

    def _forget_stalest(self) -> None:
        keys = list(self.places)
        places = np.array(list(self.places.values()), np.int64)
        latest_first = np.argsort(-self._table[places, LAST_SEEN], kind="stable")
        kept = np.sort(latest_first[: MAX_KEYS * 3 // 4])
        self._hold([keys[k] for k in kept.tolist()], self._table[np.append(0, places[kept])])
        warn_caller(
            f"the rows have had more than {MAX_KEYS:,} keys and categories, so the quarter that "
            "were seen longest ago are forgotten. A FeatureHasher keeps their number down"
        )


@compiled
def _play(
    table: Floats, paces: Floats, places: Integers, values: Floats, error: float, weight: float
) -> float:
    """Return the row's effect. With a weight above 0, also learn from the error."""
    n = len(places) + 1
    terms = np.empty((n, 2))
    steps = np.empty((n, 2))
    effect = 0.0
    for i in range(n):
        place, value = _cell(places, values, i)
        if weight > 0 and (place or not i):
            _count(table, place, value)
        count = max(table[place, COUNT], 1.0)
        deviation = math.sqrt(table[place, SQUARES] / count)
        size = math.sqrt(deviation * deviation + table[place, MEAN] * table[place, MEAN])
        value = min(max(value, -MAX_SIZE * size), MAX_SIZE * size)
        distance = (value - table[place, MEAN]) / deviation if deviation > 1e-9 * size else 0.0
        is_known = place or not i
        terms[i, 0] = value if is_known else 0.0
        terms[i, 1] = min(max(distance, -MAX_DEVIATIONS), MAX_DEVIATIONS) if is_known else 0.0
        share = 1 / (count + PRIOR_ROWS) + LEAST_SHARE
        steps[i, 0] = paces[PACE, 0] * share * terms[i, 0] / size / size if size else 0.0
        steps[i, 1] = paces[PACE, 1] * share * terms[i, 1]
        effect += table[place, WEIGHTS] * terms[i, 0] + table[place, WEIGHTS + 1] * terms[i, 1]
    if weight > 0:
        variance = 1 / weight
        for i in range(n):
            variance += steps[i, 0] * terms[i, 0] + steps[i, 1] * terms[i, 1]
        for kind in range(2):
            trend = 0.0
            for i in range(n):
                trend += table[_cell(places, values, i)[0], TRACES + kind] * terms[i, kind]
            for i in range(n):
                place = _cell(places, values, i)[0]
                table[place, WEIGHTS + kind] += error * steps[i, kind] / variance
                table[place, TRACES + kind] *= FADING
                table[place, TRACES + kind] += (error - trend) * steps[i, kind] / variance
            # The root of the product, which cannot overflow and is tame in its tails.
            _adapt(paces, kind, _root(error) * _root(trend))
    return effect


@inlined
def _cell(places: Integers, values: Floats, i: int) -> tuple[int, float]:
    """The constant, and then the row's cells. One whose key is unknown has the place 0."""
    if i == 0:
        return 0, 1.0
    return places[i - 1], min(max(values[i - 1], -MAX_MAGNITUDE), MAX_MAGNITUDE)


@inlined
def _count(table: Floats, place: int, value: float) -> None:
    count = table[place, COUNT]
    mean = table[place, MEAN]
    squares = table[place, SQUARES]
    reach = MAX_SIZE * math.sqrt(squares / max(count, 1.0) + mean * mean)
    value = min(max(value, -reach), reach) if reach else value
    table[place, COUNT], table[place, MEAN], table[place, SQUARES] = welford(
        count, mean, squares, value
    )
    table[place, LAST_SEEN] = table[0, COUNT]


@inlined
def _root(value: float) -> float:
    return math.copysign(math.sqrt(abs(value)), value)


@inlined
def _adapt(paces: Floats, kind: int, evidence: float) -> None:
    if evidence:
        square = evidence * evidence
        usual = paces[EVIDENCE, kind] or square
        paces[EVIDENCE, kind] = usual = usual + SQUARES_RATE * (square - usual)
        pace = paces[PACE, kind] * math.exp(PACE_RATE * evidence / math.sqrt(usual + 1e-300))
        paces[PACE, kind] = min(max(pace, LEAST_PACE), GREATEST_PACE)
