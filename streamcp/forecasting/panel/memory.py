"""All that a panel remembers of its series, and how that is put right after a bad day."""

from collections.abc import Hashable
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp._text import warn_caller
from streamcp.data.rows import Rows, objects
from streamcp.forecasting.experts.holiday_effects import HolidayEffects
from streamcp.forecasting.panel.clocks import Clocks
from streamcp.forecasting.panel.gate.gate import Gate
from streamcp.forecasting.panel.gate.times import BelievedTimes
from streamcp.forecasting.panel.histories import Histories
from streamcp.forecasting.panel.profiles import Profiles
from streamcp.forecasting.panel.summaries import LABEL, STABILISED, WALL
from streamcp.forecasting.panel.units import Units
from streamcp.uncertainty.knots import MEDIAN


class Memory:
    """The observations, with each series' clock and constant features, and the holidays' effects."""

    def __init__(self, histories: Histories, holidays: HolidayEffects | None) -> None:
        self.histories, self.holidays = histories, holidays
        self.clocks, self.profiles, self.gate = Clocks(), Profiles(), Gate()

    def times_of(self, rows: Rows) -> tuple[Floats, Floats]:
        """On the histories' clock, which never changes, and on each series' own wall clock."""
        if not self.clocks and np.isnan(rows.offsets).all():
            return rows.times, rows.times
        whose = factorised(rows.series.tolist())
        walls, offsets = self.clocks.read(*whose, rows.times, rows.offsets)
        return self.clocks.steady(*whose, walls, offsets), walls

    def units(self, codes: Integers, rows: Rows) -> Units:
        """A series with no labels borrows them."""
        units = self.histories.units(codes)
        if (is_new := self.histories.is_empty(codes)).any():
            units.low[is_new], units.span[is_new] = self.lenders(rows[is_new])[..., MEDIAN]
        return units

    def lenders(self, rows: Rows) -> Floats:
        return self.profiles.lenders(self.histories, rows)

    def effects(self, codes: Integers, origins: Floats, walls: Floats) -> Floats:
        if self.holidays is None:
            return np.zeros(len(codes))
        stops = self.histories.stops(codes, np.nextafter(origins, np.inf))
        return self.holidays.of(self.histories, codes, stops, walls)

    def note(self, rows: Rows) -> None:
        """Learn what rows that have labels show of their columns, their series and their clocks."""
        self.gate.columns.learn(rows)
        self.profiles.learn(rows)
        if not np.isnan(rows.offsets).all():
            whose = factorised(rows.series.tolist())
            self.clocks.learn(*whose, *self.clocks.read(*whose, rows.times, rows.offsets))

    def observe(
        self, codes: Integers, times: Floats, walls: Floats, labels: Floats, numbers: Floats
    ) -> Integers:
        """Add observations to the histories. Returns their places, or -1 for those not to teach."""
        places = self.histories.add(codes, times, labels, numbers, walls)
        is_kept = places >= 0
        is_wild = self._digest(codes[is_kept], places[is_kept])
        places[np.flatnonzero(is_kept)[is_wild]] = -1
        return places

    def labels_at(self, codes: Integers, times: Floats) -> Floats:
        """NaN where a series has no observation at that time."""
        places, labels = self.histories.places(codes, times), np.full(len(codes), np.nan)
        labels[places >= 0] = self.histories.table[places[places >= 0], LABEL]
        return labels

    def revise(self, codes: Integers, times: Floats, labels: Floats) -> np.ndarray:
        """Replace the labels that differ, and say which. What was issued and judged stays."""
        before = self.labels_at(codes, times)
        if (is_changed := np.abs(before - labels) > 0).any():
            codes, places = codes[is_changed], self.histories.places(codes, times)[is_changed]
            self.histories.revise(codes, places, labels[is_changed])
            pairs = zip(codes, before[is_changed], labels[is_changed], strict=True)
            examples = (f"{old:g} to {new:g}{self._whose(code)}" for code, old, new in pairs)
            self.gate.unusual.note("revised", len(codes), examples)
            self._digest(codes, places)
        return is_changed

    def forget(self, key: Hashable, times: Floats | None) -> int:
        """Take back a series' labels at these times, or all. Returns how many there were."""
        if (code := self.histories.codes(objects([key])).item()) < 0:
            return 0
        n_removed = self.histories.remove(code, times)
        if times is None:
            self.clocks.forget(key)
            self.profiles.forget(key)
            if self.holidays:
                self.holidays.forget(code)
        return n_removed

    def review_times(self) -> None:
        """Believe only the times that the histories have now."""
        self.gate.times = believed = BelievedTimes()
        if len(walls := self.histories.observations(WALL)[1]):
            believed.learn(walls, believed.is_far(walls))

    def to_fields(self) -> Written:
        names = "histories", "holidays", "clocks", "profiles", "gate"
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        """An upgraded model has only its histories."""
        memory = cls(
            fields.get("histories", Histories), fields.optional("holidays", HolidayEffects)
        )
        memory.clocks = fields.optional("clocks", Clocks) or Clocks()
        memory.profiles = fields.optional("profiles", Profiles) or Profiles()
        if gate := fields.optional("gate", Gate):
            memory.gate = gate
        else:
            memory.review_times()
        return memory

    def _digest(self, codes: Integers, places: Integers) -> np.ndarray:
        """Learn the holidays from labels that have just come. Returns which of them are wild."""
        table = self.histories.table
        is_wild = is_strange = np.isnan(table[places, STABILISED])
        if self.holidays and len(codes):
            effects = self.holidays.learn(self.histories, codes, places)
            is_strange = is_wild & (np.abs(effects) < self.histories.units(codes).span)
        if len(wild := np.flatnonzero(is_strange)):
            examples = [f"{table[places[i], LABEL]:g}{self._whose(codes[i])}" for i in wild[:5]]
            self.gate.unusual.note("wild", len(wild), examples)
            warn_caller(
                f"the label {examples[0]} lies wildly far from the others, so forecasts ignore it "
                "unless the next bears it out"
                + f". {len(wild):,} labels are like that"
                * (len(wild) > 1)
            )
        return is_wild

    def _whose(self, code: int) -> str:
        series = self.histories.series[code]
        return f" of the series {series!r:.60}" * (series is not None)
