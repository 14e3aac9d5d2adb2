"""The inputs that only tuning can give a meaning: the calendar, the series and the features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from streamcp._fields import SavedAsArguments
from streamcp._numerics.arrays import Floats, Integers
from streamcp.data.steps import BUSINESS_DAY
from streamcp.data.times import DAY, FIRST_MONDAY, WEEK, YEAR
from streamcp.forecasting.experts.network.examples import LARGEST_INPUT
from streamcp.forecasting.features.leads import N_LEADS, WINDOW, leads_of
from streamcp.forecasting.features.readings import FeatureReader
from streamcp.forecasting.panel.memory import Memory
from streamcp.forecasting.panel.stretches import Stretches

MAX_NUMBERS, MAX_INDICATORS, MAX_PAST, MAX_NAMED = 16, 48, 12, 48
N_READINGS = 6  # The inputs that a number has, beside one for each lag.
_NAMED_DAYS = np.array([0, 4, 5, 6])  # Monday, and Friday to Sunday.


@dataclass(frozen=True)
class Further(SavedAsArguments):
    """Which of them a tuned network has.

    Attributes:
        past: the slots of the features that come only with the label.
        step: the series' usual one, in seconds.
        cycles: those of the calendar that the history has seen twice, in seconds.
        n_named: how many series have an input of their own.
    """

    reader: FeatureReader
    past: list[int]
    step: float
    cycles: list[float]
    n_named: int

    saved_arguments = ("reader", "past", "step", "cycles", "n_named")

    @classmethod
    def fitted(cls, memory: Memory, stretches: Stretches, step: float) -> Self:
        past = memory.past_slots
        n_series = len(memory.histories)
        reader = FeatureReader.fitted(memory.kept, stretches.numbers, past, step)
        reader = FeatureReader(
            reader.numeric[:MAX_NUMBERS],
            reader.scales[:MAX_NUMBERS],
            reader.is_occasional[:MAX_NUMBERS],
            reader.categories[:MAX_INDICATORS],
            reader.memory,
        )
        span = (
            stretches.walls - stretches.walls[stretches.firsts]
        ).max() * memory.histories.is_dated
        cycles = [cycle for cycle in (DAY, WEEK, YEAR) if 2 * step <= cycle <= span / 1.9]
        slots = [slot for slot in past if slot is not None][:MAX_PAST]
        return cls(reader, slots, step, cycles, n_series if 1 < n_series <= MAX_NAMED else 0)

    @property
    def n_past(self) -> int:
        """How many observations up to its origin an example needs."""
        n_compared = max(self._lags) if len(self.reader.numeric) else 0
        return max(self.reader.n_past + n_compared, WINDOW if self.past else 1)

    @property
    def n_leads(self) -> int:
        """How many inputs the past features have. They come last."""
        return N_LEADS * len(self.past)

    @property
    def has_features(self) -> bool:
        return bool(self.reader or self.past)

    def of_rows(self, codes: Integers, walls: Floats) -> list[np.ndarray]:
        """Blocks of columns for the series and the calendar of examples' targets."""
        cycles, speeds, phases = self._waves
        times = walls[:, np.newaxis] - FIRST_MONDAY
        columns = [np.sin(times % cycles @ speeds + phases, dtype=np.float32)]
        if WEEK in self.cycles:
            columns.append(times % WEEK // DAY == _NAMED_DAYS)
        if self.n_named:
            columns.append(codes[:, np.newaxis] == np.arange(self.n_named))
        return columns

    def of_features(
        self, stretches: Stretches, origins: Integers, targets: Integers, horizons: Floats
    ) -> list[np.ndarray]:
        """Blocks of columns for examples whose origins and targets are these rows."""
        columns = []
        firsts = stretches.firsts[origins]
        if self.reader:
            scores, quick, slow, is_missing, indicators = self.reader.read(stretches)
            now = scores[targets]
            columns += [indicators[targets], now, slow[targets], is_missing[targets]]
            columns += [now - quick[targets], now - quick[origins], slow[targets] - slow[origins]]
            for lag in self._lags:
                before = np.maximum(origins - (origins - targets) % lag, firsts)
                columns.append(now - scores[before])
        for slot in self.past:
            columns.append(leads_of(stretches.numbers[:, slot], firsts, origins + 1, horizons))
        return columns

    def of_usual(self, usual: Stretches) -> np.ndarray:
        """The columns of `of_features` for series whose features have always been these."""
        rows = np.arange(len(usual))
        columns = np.hstack(self.of_features(usual, rows, rows, np.ones(len(usual))))
        return np.nan_to_num(columns).clip(-LARGEST_INPUT, LARGEST_INPUT).astype(np.float32)

    @cached_property
    def slots(self) -> Integers:
        """The kept feature that each column of `of_features` comes from."""
        numeric = np.tile(self.reader.numeric, N_READINGS + len(self._lags))
        past = np.array(self.past, np.int64).repeat(N_LEADS)
        return np.concatenate([self.reader.categories[:, 0], numeric, past])

    @cached_property
    def _waves(self) -> tuple[Floats, Floats, Floats]:
        """The cycles, how fast each turns each wave, and a phase that makes it a sine or cosine."""
        waves = [
            (k, 2 * np.pi * order / cycle, phase)
            for k, cycle in enumerate(self.cycles)
            for order in range(1, 3 if cycle == YEAR else 4)
            for phase in (0, np.pi / 2)
        ]
        which, speeds, phases = np.reshape(waves, (-1, 3)).T
        is_its = np.arange(len(self.cycles))[:, np.newaxis] == which
        return np.array(self.cycles, np.float64), is_its * speeds, phases

    @property
    def _lags(self) -> list[int]:
        """A feature is compared with what it was at the target's time of day and of the week."""
        cycles = [cycle for cycle in (DAY, WEEK) if self.step <= min(cycle / 2, BUSINESS_DAY)]
        return [round(cycle / self.step) for cycle in cycles] or [1]
