"""Each series' own clock. Instants put its rows in order, and its wall clock describes them."""

import math
from collections.abc import Hashable, Sequence
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.zones import is_one_clock, offsets_in

STEADY, INSTANT, OFFSET = range(3)
_UNKNOWN = [np.nan] * 3


class Clocks:
    """Remembers each series' latest offset from UTC, with the instant at which it held.

    The methods take rows, whose `codes` say which of the `keys` each one's series is.

    Attributes:
        zone: the name of a zone, which gives the offsets of every series that agrees with it.
        home: the offset of the first row that had one. The steady clock keeps to it.
    """

    def __init__(self) -> None:
        self.zone: str | None = None
        self.home = math.nan
        self._readings: dict[Hashable, list[float]] = {}

    def __len__(self) -> int:
        return len(self._readings)

    def read(
        self, keys: Sequence[Hashable], codes: Integers, walls: Floats, offsets: Floats
    ) -> tuple[Floats, Floats]:
        """The same times on their series' own clocks, and those clocks' offsets.

        An offset that has changed as some place's did is a change of the clock. Any other is a
        way of writing the instant. A time without a zone is on its series' clock already.
        """
        readings = self._of(keys, codes, walls, offsets)
        instants = walls - offsets
        home_offsets = self.offsets_at(
            keys, codes, np.where(offsets == offsets, instants, walls), readings
        )
        doubtful = np.flatnonzero(np.abs(offsets - home_offsets) > 0)
        if len(doubtful := doubtful[np.isnan(self._zone_offsets(readings))[codes[doubtful]]]):
            pairs = np.column_stack([codes, offsets])[doubtful]
            _, firsts, which = np.unique(pairs, axis=0, return_index=True, return_inverse=True)
            is_own = [
                is_one_clock(*readings[codes[i], INSTANT:].tolist(), instants[i], offsets[i])
                for i in doubtful[firsts].tolist()
            ]
            changed = doubtful[np.array(is_own)[which]]
            home_offsets[changed] = offsets[changed]
        return walls + np.nan_to_num(home_offsets - offsets), home_offsets

    def offsets_at(
        self,
        keys: Sequence[Hashable],
        codes: Integers,
        instants: Floats,
        readings: Floats | None = None,
    ) -> Floats:
        """By the zone, or else the latest that the series had. NaN for a series with no clock."""
        readings = self.readings(keys) if readings is None else readings
        offsets = readings[codes, OFFSET]
        is_in_zone = ~np.isnan(self._zone_offsets(readings))
        if (is_in_zone := is_in_zone[codes]).any():
            offsets[is_in_zone] = offsets_in(self.zone, instants[is_in_zone])
        return offsets

    def steady_offsets(
        self, keys: Sequence[Hashable], codes: Integers, walls: Floats, offsets: Floats
    ) -> Floats:
        """For each row, how far the steady clock is ahead of UTC; NaN for a series without one."""
        return self._of(keys, codes, walls, offsets)[codes, STEADY]

    def learn(
        self, keys: Sequence[Hashable], codes: Integers, walls: Floats, offsets: Floats
    ) -> None:
        """From times that `read` gave."""
        readings = self._of(keys, codes, walls, offsets)
        instants = walls - offsets
        if math.isnan(self.home):
            self.home = float(np.fmax.reduce(readings[codes, STEADY], initial=np.nan))
        np.fmax.at(readings[:, INSTANT], codes, instants)
        latest = np.flatnonzero(instants == readings[codes, INSTANT])
        readings[codes[latest], OFFSET] = offsets[latest]
        self._readings.update((keys[k], readings[k].tolist()) for k in codes[latest].tolist())

    def readings(self, keys: Sequence[Hashable]) -> Floats:
        return np.reshape([self._readings.get(key, _UNKNOWN) for key in keys], (-1, 3))

    def forget(self, key: Hashable) -> None:
        self._readings.pop(key, None)

    def to_fields(self) -> Written:
        keys = list(self._readings)
        readings = self.readings(keys)
        return {"zone": self.zone, "home": self.home, "series": keys, "readings": readings}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        clocks = cls()
        clocks.zone = fields.optional("zone", str)
        clocks.home = fields.get("home", float)
        keys = fields.get("series", list)
        readings = fields.array("readings", len(keys), 3)
        clocks._readings = dict(zip(keys, readings.tolist(), strict=True))
        return clocks

    def _of(
        self, keys: Sequence[Hashable], codes: Integers, walls: Floats, offsets: Floats
    ) -> Floats:
        """A series with no clock yet takes that of its earliest row with a zone."""
        readings = self.readings(keys)
        instants = walls - offsets
        new = np.flatnonzero(np.isnan(readings[codes, OFFSET]) & ~np.isnan(instants))
        new = new[np.argsort(instants[new], kind="stable")]
        if len(new):
            home = offsets[new[0]] if math.isnan(self.home) else self.home
            new = new[np.unique(codes[new], return_index=True)[1]]
            readings[codes[new], STEADY] = home
            readings[codes[new], INSTANT] = instants[new]
            readings[codes[new], OFFSET] = offsets[new]
        return readings

    def _zone_offsets(self, readings: Floats) -> Floats:
        """At each series' reading, with NaN for one that is not in the zone."""
        if self.zone is None:
            return np.full(len(readings), np.nan)
        offsets = offsets_in(self.zone, np.nan_to_num(readings[:, INSTANT]))
        return np.where(offsets == readings[:, OFFSET], offsets, np.nan)
