"""All that a panel remembers of its series, and how that is put right after a bad day."""

from collections.abc import Hashable
from typing import Self

import numpy as np

from streamcp._fields import Fields, Written
from streamcp._numerics.arrays import Floats, Integers, factorised
from streamcp._text import warn_caller
from streamcp.data.rows import Rows, objects
from streamcp.data.times import DAY
from streamcp.forecasting.experts.effects.regression import Effects
from streamcp.forecasting.panel.clocks import Clocks
from streamcp.forecasting.panel.gate.gate import Gate
from streamcp.forecasting.panel.gate.times import BelievedTimes
from streamcp.forecasting.panel.gate.unusual import N_EXAMPLES
from streamcp.forecasting.panel.histories import BLOCK, Histories
from streamcp.forecasting.panel.kept import KeptFeatures
from streamcp.forecasting.panel.profiles import Profiles
from streamcp.forecasting.panel.summaries import LABEL, MIN_ROBUST, N_LEADING, STABILISED, WALL
from streamcp.forecasting.panel.units import Units
from streamcp.uncertainty.knots import MEDIAN

WILD = 30.0  # A label that lies this many times its series' span away is pointed out.


class Memory:
    """The observations, each series' clock and constant features, and the effects on its labels.

    Attributes:
        past: the features that are known only with the label.
    """

    def __init__(self, histories: Histories, effects: Effects, past: tuple[Hashable, ...]) -> None:
        self.histories = histories
        self.effects = effects
        self.past = past
        self.kept = KeptFeatures()
        self.clocks, self.profiles, self.gate = Clocks(), Profiles(), Gate()

    @property
    def past_slots(self) -> list[int | None]:
        return self.kept.places(self.past)

    def times_of(self, rows: Rows) -> tuple[Floats, Floats]:
        """On the histories' clock, which never changes, and on each series' own wall clock."""
        if not self.clocks and np.isnan(rows.offsets).all():
            return rows.times, rows.times
        whose = factorised(rows.series.tolist())
        walls, offsets = self.clocks.read(*whose, rows.times, rows.offsets)
        return self.clocks.steady(*whose, walls, offsets), walls

    def origins(self, times: Floats, codes: Integers) -> Floats:
        """A row with no time follows its series' last."""
        return self.histories.origins(codes, np.where(np.isnan(times), np.inf, times))

    def timing(
        self, times: Floats, walls: Floats, codes: Integers, origins: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """The two times and the horizons. A row with no time follows its origin."""
        histories = self.histories
        if (is_untimed := np.isnan(times)).any():
            times = walls = np.where(is_untimed, np.nan_to_num(origins + DAY), times)
        horizons = histories.horizons(codes, origins, times)
        if self.clocks:  # A day on which the clock changes is still one day.
            places = histories.places(codes, origins)
            days = np.flatnonzero((histories.steps(codes) > 0.9 * DAY) & (places >= 0))
            starts = histories.table[places[days], WALL]
            horizons[days] = histories.horizons(codes[days], starts, walls[days])
        return times, walls, horizons

    def units(self, codes: Integers, rows: Rows) -> Units:
        """A series with no labels borrows them."""
        units = self.histories.units(codes)
        if (is_new := self.histories.is_empty(codes)).any():
            units.low[is_new], units.span[is_new] = self.lenders(rows[is_new])[..., MEDIAN]
        return units

    def lenders(self, rows: Rows) -> Floats:
        return self.profiles.lenders(self.histories, rows)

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
        """Add observations to the histories. Returns their places, or -1 for those not kept."""
        places = self.histories.add(codes, times, labels, numbers, walls)
        places[places < self.histories.starts(codes)] = -1
        self.kept.learn(numbers)
        # Copies of a first history's millions of rows would raise the peak of memory.
        kept = slice(None) if places.min(initial=0) >= 0 else places >= 0
        self._digest(codes[kept], places[kept])
        return places

    def labels_at(self, codes: Integers, times: Floats, preferred: Floats) -> Floats:
        """NaN where a series has no observation at that time."""
        places, labels = self.places(codes, times, preferred), np.full(len(codes), np.nan)
        labels[places >= 0] = self.histories.table[places[places >= 0], LABEL]
        return labels

    def places(self, codes: Integers, times: Floats, preferred: Floats) -> Integers:
        """Of a series' observations at one time, the one with the preferred label, or the last."""
        histories = self.histories
        places, firsts = histories.places(codes, times), histories.stops(codes, times)
        for i in np.flatnonzero(places > firsts).tolist():
            is_it = histories.table[firsts[i] : places[i], LABEL] == preferred[i]
            places[i] = firsts[i] + is_it.argmax() if is_it.any() else places[i]
        return places

    def latest(self, keys: np.ndarray) -> tuple[Floats, Floats]:
        """The wall clock at each series' last observation, and its label. They are NaN if none."""
        codes, found = self.histories.codes(keys), np.full((len(keys), 2), np.nan)
        is_known = ~self.histories.is_empty(codes)
        found[is_known] = self.histories.table[self.histories.ends(codes[is_known]) - 1][
            :, [WALL, LABEL]
        ]
        return found[:, 0], found[:, 1]

    def revise(self, codes: Integers, times: Floats, labels: Floats, old: Floats) -> np.ndarray:
        """Replace the labels that differ, and say which. `old` tells apart those of one time."""
        before = self.labels_at(codes, times, old)
        is_changed = (self.labels_at(codes, times, labels) != labels) & ~np.isnan(before)
        if is_changed.any():
            codes, places = codes[is_changed], self.places(codes, times, old)[is_changed]
            self.histories.revise(codes, places, labels[is_changed])
            pairs = zip(codes, before[is_changed], labels[is_changed], strict=True)
            examples = (f"{old:g} to {new:g}{self._whose(code)}" for code, old, new in pairs)
            self.gate.unusual.note("revised", len(codes), examples)
            self._digest(codes, places)
        return is_changed

    def restore(self, codes: Integers, times: Floats, walls: Floats, labels: Floats) -> np.ndarray:
        """Put in those labels that the histories lack and are not too old for, and say which."""
        histories = self.histories
        is_old = histories.stops(codes, times) == histories.starts(codes)
        is_lost = (codes >= 0) & (histories.places(codes, times) < 0)
        is_lost &= ~(is_old & histories.is_full(codes))
        if is_lost.any():
            codes, (times, walls, labels) = (
                codes[is_lost],
                np.array([times, walls, labels])[:, is_lost],
            )
            numbers = np.full((len(codes), histories.table.shape[1] - N_LEADING), np.nan)
            self.observe(codes, times, walls, labels, numbers)
            pairs = zip(codes, labels, strict=True)
            self.gate.unusual.note(
                "revised", len(codes), (f"none to {y:g}{self._whose(code)}" for code, y in pairs)
            )
        return is_lost

    def forget(self, key: Hashable, spans: Floats | None, clock: int) -> int:
        """Take back a series' labels within these spans on this clock, or all that is known of it.

        Returns how many labels there were. Call `review_times` after the last series.
        """
        if (code := self.histories.codes(objects([key])).item()) < 0:
            return 0
        if spans is None:
            self.clocks.forget(key)
            self.profiles.forget(key)
        self.effects.doubt()
        return self.histories.remove(code, spans, clock)

    def own_offset(self, key: Hashable, wall: float, offset: float) -> float:
        """That of the series' own clock, at a time that may be written in another zone."""
        return self.clocks.read([key], np.zeros(1, np.int64), *np.array([[wall], [offset]]))[
            1
        ].item()

    def review_times(self) -> None:
        """Believe only the times that the histories have now."""
        self.gate.times = believed = BelievedTimes()
        if len(walls := self.histories.observations(WALL)[1]):
            believed.learn(walls, believed.is_far(walls))

    def to_fields(self) -> Written:
        names = "histories", "effects", "past", "kept", "clocks", "profiles", "gate"
        return {name: getattr(self, name) for name in names}

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        """An upgraded model may lack the clocks, the profiles and the gate."""
        histories = fields.get("histories", Histories)
        memory = cls(histories, fields.get("effects", Effects), fields.get("past", tuple))
        memory.kept = fields.get("kept", KeptFeatures)
        if histories.table.shape[1] != N_LEADING + len(memory.kept):
            raise ValueError("the observations do not have the features that are kept")
        memory.clocks = fields.optional("clocks", Clocks) or Clocks()
        memory.profiles = fields.optional("profiles", Profiles) or Profiles()
        if gate := fields.optional("gate", Gate):
            memory.gate = gate
        else:
            memory.review_times()
        return memory

    def widen(self, columns: list[Hashable]) -> None:
        """Keep the features of these columns of the encoder from now on."""
        self.kept.widen(columns)
        self.histories.widen(len(self.kept))

    def fit_effects(self) -> None:
        """Anew, from all the observations."""
        self.effects.doubt()
        self.effects.learn(self.histories, self.kept, self.past_slots, *np.zeros((2, 0), np.int64))

    def _digest(self, codes: Integers, places: Integers) -> None:
        """Learn the effects from labels that have just come, and point out any that are wild."""
        histories = self.histories
        self.effects.learn(histories, self.kept, self.past_slots, codes, places)
        is_wild = np.empty(len(codes), np.bool_)
        for part in (slice(start, start + BLOCK) for start in range(0, len(codes), BLOCK)):
            units = histories.units(codes[part])
            distances = np.abs(histories.table[places[part], STABILISED] - units.low)
            is_wild[part] = distances > (WILD + 1) * units.span
            is_wild[part] &= histories.lengths[codes[part]] >= MIN_ROBUST
        if len(wild := np.flatnonzero(is_wild)):
            labels = histories.table[places[wild[:N_EXAMPLES]], LABEL]
            examples = [
                f"{y:g}{self._whose(code)}" for y, code in zip(labels, codes[wild], strict=False)
            ]
            self.gate.unusual.note("wild", len(wild), examples)
            others = f", as do {len(wild) - 1:,} more" if len(wild) > 1 else ""
            warn_caller(
                f"the label {examples[0]} lies wildly far from the others{others}. If that is a "
                "mistake, revise it or take it back"
            )

    def _whose(self, code: int) -> str:
        series = self.histories.series[code]
        return f" of the series {series!r:.60}" * (series is not None)
