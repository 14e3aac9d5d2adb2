"""How the forecasts have fared, beside the baseline's: by series, by horizon, and lately."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from streamcp._fields import Fields, SavedAsArguments, Written
from streamcp._numerics.arrays import Floats
from streamcp.data.times import DAY, HOUR
from streamcp.forecasting.panel.histories import MAX_SERIES
from streamcp.job.baseline import Baseline
from streamcp.job.entries import RECORD, digest
from streamcp.job.scores import Tallies, terms_of
from streamcp.job.settled import SettledRounds

MAX_ALARMS = 100
MAX_UNRECORDED = 2048  # Rounds are measured this many at a time, or when they are looked at.


@dataclass
class SeriesPage(SavedAsArguments):
    """The scorebook's page for one series.

    Attributes:
        n_issued: how many of its rows were forecast.
        alarms: the times of the latest labels at which its alarm rang.
        forgotten: the latest time among its rounds that are no longer remembered.
    """

    series: Hashable = None
    baseline: Baseline = field(default_factory=Baseline)
    n_issued: int = 0
    alarms: list[float] = field(default_factory=list)
    forgotten: float = -math.inf

    saved_arguments = ("series", "baseline", "n_issued", "alarms", "forgotten")


class Scorebook:
    """Call `record` before reading the tallies or the settled rounds.

    Args:
        capacity: how many settled rounds are remembered.

    Attributes:
        pages: one for each series, up to the cap. Those past it have the position -1.
        by_series, by_horizon: tallies, under a page's position and under a rounded horizon.
        latest_number: the greatest `number` among the rounds that have their labels.
    """

    def __init__(self, is_timed: bool, capacity: int) -> None:
        self.is_timed, self.settled = is_timed, SettledRounds(capacity)
        self.pages: list[SeriesPage] = []
        self.positions: dict[Hashable, int] = {}
        self.by_series, self.by_horizon, self.latest_number = Tallies(), Tallies(), -1
        self._unrecorded: list[tuple[int, Any]] = []
        self._unrecorded_by_key: dict[int, Any] = {}

    def position_of(self, series: Hashable) -> int:
        """It starts a page for a new series."""
        if series not in self.positions and len(self.pages) < MAX_SERIES:
            self.positions[series] = len(self.pages)
            self.pages.append(SeriesPage(series))
        return self.positions.get(series, -1)

    def page(self, position: int) -> SeriesPage:
        return self.pages[position] if position >= 0 else SeriesPage()

    def find(self, id: Hashable) -> Any:
        """The record of the settled round with this id, if it is still remembered."""
        found = self._unrecorded_by_key.get(key := digest(id))
        return self.settled.find(key) if found is None else found

    def enter(self, ids: list[Hashable], records: np.ndarray, alarms: list[bool]) -> None:
        """Take in rounds whose labels have been learned."""
        columns = records["series"], records["time"], records["baseline"][:, 0], records["label"]
        for position, time, point, label, alarm in zip(
            *(c.tolist() for c in columns), alarms, strict=True
        ):
            page = self.page(position)
            page.baseline.learn(time, self.is_timed, point, label)
            if alarm:
                page.alarms = [*page.alarms, time][-MAX_ALARMS:]
        self.latest_number = max([self.latest_number, *records["number"].tolist()])
        keyed = list(zip(map(digest, ids), records, strict=True))
        self._unrecorded += keyed
        self._unrecorded_by_key.update(keyed)
        if len(self._unrecorded) >= min(MAX_UNRECORDED, self.settled.capacity):
            self.record()

    def record(self) -> None:
        """Measure the rounds that have been entered since, and add them to the tallies."""
        if not self._unrecorded:
            return
        keys, rounds = zip(*self._unrecorded, strict=True)
        self._unrecorded, self._unrecorded_by_key = [], {}
        records = np.array(list(rounds), RECORD)
        counted = records[records["is_counted"]]
        added = terms_of(counted)
        self.by_series.add(counted["series"], added)
        self.by_horizon.add(self._rounded(counted["horizon"]), added)
        dropped = self.settled.extend(list(keys), records)
        for position, time in dropped[["series", "time"]].tolist() if self.is_timed else ():
            page = self.page(position)
            page.forgotten = max(page.forgotten, time)

    def to_fields(self) -> Written:
        self.record()
        names = "is_timed", "settled", "pages", "by_series", "by_horizon", "latest_number"
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        book = cls(fields.get("is_timed", bool), 1)
        book.settled, book.pages = (
            fields.get("settled", SettledRounds),
            fields.each("pages", SeriesPage),
        )
        book.positions = {page.series: position for position, page in enumerate(book.pages)}
        book.by_series, book.by_horizon = (
            fields.get(f"by_{n}", Tallies) for n in ("series", "horizon")
        )
        book.latest_number = fields.get("latest_number", int)
        return book

    def _rounded(self, horizons: Floats) -> Floats:
        """Up to whole rows, minutes, hours or days, and to two digits. 0 if none is ahead."""
        horizons = np.where((horizons > 0) & (horizons < math.inf), horizons, 0.0)
        units = (
            np.select([horizons > 4 * DAY, horizons > HOUR], [DAY, HOUR], 60)
            if self.is_timed
            else 1.0
        )
        units = units * 10 ** np.floor(np.log10(np.ceil(horizons / units).clip(10)) - 1)
        return np.ceil(horizons / units) * units
